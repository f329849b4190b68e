#include "frontends/onnx/import.h"
#include "ir/support/mapped_file.h"
#include "test/fuzz/harness.h"

namespace mxc::fuzz {
namespace {

// A model that depends on the values of its inputs is specialised, as `mxc run` would have it.
std::optional<Module> read(const std::filesystem::path& path) {
  constexpr std::int64_t kSize = 2;
  constexpr std::int64_t kMostElements = 1 << 14;
  try {
    return import_onnx(path);
  } catch (const NeedsInputValues& needs) {
    const std::optional<Tensors> inputs = small_inputs(needs.outline(), kSize, kMostElements);
    if (!inputs) {
      throw;
    }
    return specialize_onnx(MappedFile::open(path), needs.outline(), *inputs).module;
  }
}

}  // namespace

constinit const Format kOnnx{.name = "onnx", .read = read, .mutate = mutate_onnx};

}  // namespace mxc::fuzz
