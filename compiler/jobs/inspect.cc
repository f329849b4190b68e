#include "compiler/jobs/inspect.h"

#include <utility>

#include "compiler/engine.h"
#include "compiler/optimization.h"

namespace mxc {

InspectReport inspect(const InspectJob& job, const Observer& observer) {
  const Source source = load_source(job.model, job.options, observer);
  Module module = runnable_module(source, job.options, {}, observer);
  InspectReport report{.model = job.model,
                       .format = source.format,
                       .manifest = source.manifest,
                       .target = source.target,
                       .metadata = module.metadata,
                       .contract = contract_of(module),
                       .census = take_census(module),
                       .fallback_ops = fallback_ops(module, source.target)};
  if (job.plan) {
    report.plan = plan_text(std::move(module), source.target, observer);
  }
  return report;
}

}  // namespace mxc
