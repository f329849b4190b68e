#include <algorithm>
#include <memory>

#include "compiler/blame/bisect.h"
#include "tools/cli/options.h"
#include "tools/mxc/command.h"

namespace mxc::cli {
namespace {

struct BisectOptions {
  bool is_wanted = false;
  std::filesystem::path output;
};

}  // namespace

Action define_verify(Arguments& arguments) {
  const auto job = std::make_shared<VerifyJob>();
  arguments.paths(
      {.names = "MODEL", .help = "One or more .onnx, .pt2, .mxir or .mxc files", .required = true},
      job->models);
  arguments.paths({.names = "--reference",
                   .value = "REF.npz|DIR",
                   .help = "Inputs and outputs under the keys NAME or CASE_NAME, or an ONNX "
                           "test-data folder; one for all models, or one for each. Default: the "
                           "model's graph on the reference interpreter"},
                  job->references);
  arguments.path(
      {.names = "--inputs", .value = "IN.npz", .help = "Inputs that the reference does not give"},
      job->inputs);
  arguments.option(
      {.names = "--tol", .value = "X", .help = "The largest absolute difference; default 1e-3"},
      [job](const std::string& text) { job->absolute_tolerance = parse_tolerance(text); });
  arguments.option(
      {.names = "--rtol", .value = "X", .help = "Adds X times the expected value to the tolerance"},
      [job](const std::string& text) { job->relative_tolerance = parse_tolerance(text); });
  arguments.flag("--per-node", "Show where the error arises and grows, by the model's node names",
                 [job] { job->per_node = true; });
  const auto bisection = std::make_shared<BisectOptions>();
  arguments.flag("--bisect", "Find the rewrite that breaks the model, and write a reproducer",
                 [bisection] { bisection->is_wanted = true; });
  arguments.path({.names = "-o,--output",
                  .value = "OUT.mxir",
                  .help = "The reproducer; default NAME.repro.mxir in the current folder"},
                 bisection->output);
  add_engine_options(arguments, job->engine);
  add_compile_options(arguments, job->options);

  return [job, bisection](Console& console) {
    if (bisection->is_wanted) {
      const BisectReport report = bisect(*job, bisection->output, console.observer());
      console.show(report);
      return report.compiled.passed() ? ExitStatus::kDone : ExitStatus::kCheckFailed;
    }
    require(bisection->output.empty(), "-o is for the reproducer that --bisect writes");
    const VerifyReport report = verify(*job, console.observer());
    console.show(report);
    ExitStatus status = report.passed() ? ExitStatus::kDone : ExitStatus::kCheckFailed;
    for (const VerifyReport::Entry& entry : report.models) {
      if (entry.error) {
        print_error(entry.error->what());
        status = std::max(status, status_of(*entry.error));
      }
    }
    return status;
  };
}

}  // namespace mxc::cli
