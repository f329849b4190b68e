#include "compiler/target.h"

#include <algorithm>
#include <string>
#include <vector>

#include "compiler/data/names.h"

namespace mxc {
namespace {

std::string entry_of(const Manifest& manifest, const std::string& key) {
  const auto entry = manifest.find(key);
  return entry != manifest.end() ? entry->second : "";
}

}  // namespace

Manifest manifest_of(const Target& target) {
  Manifest manifest = {{"target", std::string(format_as(target.processor))}};
  if (target.tf32) {
    manifest["tf32"] = "on";
  }
  return manifest;
}

Target target_in(const Manifest& manifest) {
  const std::string name = entry_of(manifest, "target");
  const auto* known = std::ranges::find(kProcessorNames, name);
  require(known != kProcessorNames.end(), "this mxc has no back end for the target {}; it has {}",
          quote(name),
          quote_all(std::vector<std::string>(kProcessorNames.begin(), kProcessorNames.end())));
  return {.processor = static_cast<Processor>(known - kProcessorNames.begin()),
          .tf32 = entry_of(manifest, "tf32") == "on"};
}

Target choose_target(const Target& own, const CompileOptions& options) {
  Target target{.processor = options.target.value_or(own.processor)};
  require(!options.tf32 || target.is_gpu(), "--tf32 needs --target=cuda");
  target.tf32 = target.is_gpu() && (options.tf32 || own.tf32);
  return target;
}

}  // namespace mxc
