// write_seeds FOLDER: writes FOLDER/FORMAT/seeds/* and FOLDER/FORMAT/dictionary for each format.
#include <fstream>
#include <span>

#include "test/fuzz/seeds.h"

namespace mxc::fuzz {
namespace {

void write_seeds(const Format& format, const std::filesystem::path& folder) {
  std::filesystem::create_directories(folder / "seeds");
  const Files seeds = seeds_of(format);
  for (std::size_t index = 0; index < seeds.size(); ++index) {
    std::ofstream(folder / "seeds" / std::to_string(index), std::ios::binary) << seeds[index];
  }
  std::ofstream dictionary(folder / "dictionary");
  for (const std::string& word : dictionary_of(seeds)) {
    dictionary << quote(word) << '\n';
  }
}

}  // namespace
}  // namespace mxc::fuzz

// NOLINTNEXTLINE(bugprone-exception-escape): the message of an uncaught one is all that is needed.
int main(int count, char** words) {
  const std::span arguments(words, count);
  mxc::require(arguments.size() == 2, "usage: write_seeds FOLDER");
  for (const mxc::fuzz::Format* format : mxc::fuzz::kFormats) {
    mxc::fuzz::write_seeds(*format, std::filesystem::path(arguments[1]) / format->name);
  }
}
