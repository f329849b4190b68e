#include "compiler/data/npz.h"

#include "test/fuzz/harness.h"

namespace mxc::fuzz {
namespace {

std::optional<Module> read(const std::filesystem::path& path) {
  for (const auto& [name, tensor] : read_npz(path)) {
    // So that the sanitizers see each element read as its type.
    tensor.cast(DType::kF64);
  }
  return std::nullopt;
}

}  // namespace

constinit const Format kNpz{.name = "npz", .read = read, .mutate = mutate_npz};

}  // namespace mxc::fuzz
