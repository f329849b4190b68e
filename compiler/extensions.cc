#include "compiler/extensions.h"

#include <string>

#include "passes/pipeline.h"

namespace mxc {

std::shared_ptr<const PassSet> load_extensions(const CompileOptions& options) {
  const auto passes = std::make_shared<PassSet>(builtin_passes());
  for (const std::string& name : options.disabled_passes) {
    with_context([] { return "--disable-pass"; }, [&] { passes->find(name); });
  }
  return passes;
}

}  // namespace mxc
