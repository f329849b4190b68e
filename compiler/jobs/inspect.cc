#include "compiler/jobs/inspect.h"

#include <utility>

#include "compiler/engine.h"
#include "compiler/optimization.h"

namespace mxc {
namespace {

InspectReport inspect_outline(const Source& source, const InspectJob& job,
                              const Observer& observer) {
  const std::string& reason = source.outline.value().reason;
  require(!job.plan, "--plan: {}; `mxc bench --profile --inputs` lists the steps", reason);
  observer.warn(reason + "; only its inputs are known");
  Contract contract = contract_of(source.module);
  contract.outputs.clear();
  return {.model = job.model,
          .format = source.format,
          .manifest = source.manifest,
          .target = source.target,
          .metadata = source.module.metadata,
          .contract = std::move(contract)};
}

}  // namespace

InspectReport inspect(const InspectJob& job, const Observer& observer) {
  const Source source = load_source(job.model, job.options, observer);
  if (source.outline) {
    return inspect_outline(source, job, observer);
  }
  return inspect_module(job, source, runnable_module(source, job.options, {}, observer), observer);
}

InspectReport inspect_module(const InspectJob& job, const Source& source, Module module,
                             const Observer& observer) {
  InspectReport report{.model = job.model,
                       .format = source.format,
                       .manifest = source.manifest,
                       .target = source.target,
                       .metadata = module.metadata,
                       .contract = contract_of(module),
                       .source_ops = source.source_ops,
                       .census = take_census(module),
                       .fallback_ops = fallback_ops(module, source.target),
                       .plugins = plugin_uses(module, source.target)};
  if (source.format == ModelFormat::kTorch) {
    report.decomposed_ops = take_census(source.module).ops;
  }
  if (job.plan) {
    report.plan = plan_text(std::move(module), source.target, observer);
  }
  return report;
}

}  // namespace mxc
