#include "frontends/torch/import.h"
#include "test/fuzz/harness.h"

namespace mxc::fuzz {
namespace {

std::optional<Module> read(const std::filesystem::path& path) { return import_torch(path).module; }

}  // namespace

constinit const Format kPt2{.name = "pt2", .read = read, .mutate = mutate_pt2};

}  // namespace mxc::fuzz
