#include "compiler/check/pass_check.h"

#include "compiler/check/self_check.h"
#include "compiler/rule_check/counter_example.h"

namespace mxc {

PassCheck check_passes(const Source& source, const Module& module, double tolerance,
                       const Observer& observer) {
  try {
    if (rule_check::has_inputs(source.module)) {
      rule_check::check_on_own_inputs(source.module, module);
      return {};
    }
    const SelfCheck check = check_against_source(
        source, module,
        {.tolerance = tolerance_for(source.module, tolerance), .engine = {.interpret = true}},
        observer);
    for (const Comparison::Output& output : check.comparison.outputs) {
      if (!output.difference.passed()) {
        return {.failure = fmt::format("the passes change the output {}: {}", quote(output.name),
                                       output.difference.failure)};
      }
    }
    return {.unchecked = check.unchecked};
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::kCheck) {
      throw;
    }
    return {.failure = error.what()};
  }
}

}  // namespace mxc
