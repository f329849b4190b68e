#include "runtime/file/model_file.h"
#include "test/fuzz/harness.h"

namespace mxc::fuzz {
namespace {

std::optional<Module> read(const std::filesystem::path& path) {
  const std::shared_ptr<const MappedFile> file = MappedFile::open(path);
  // The size is as good as a coin, and keeps the outcome a function of the file.
  const bool checks_weights = file->bytes().size() % 16 == 0;
  return read_model_file(file, {.accept_outline = true, .check_weights = checks_weights}).module;
}

}  // namespace

constinit const Format kMxc{.name = "mxc", .read = read, .mutate = mutate_mxc};

}  // namespace mxc::fuzz
