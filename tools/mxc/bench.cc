#include <memory>

#include "tools/cli/options.h"
#include "tools/mxc/command.h"

namespace mxc::cli {

Action define_bench(Arguments& arguments) {
  constexpr int kMaxRuns = 10'000'000;
  const auto job = std::make_shared<BenchJob>();
  add_model(arguments, job->model);
  add_timing_inputs(arguments, job->inputs);
  arguments.option(
      {.names = "--runs", .value = "N", .help = "Default: as many as take two seconds"},
      [job](const std::string& text) { job->runs = parse_integer(text, 1, kMaxRuns); });
  arguments.option(
      {.names = "--warm-up", .value = "N", .help = "Untimed runs; default as many as take 0.2 s"},
      [job](const std::string& text) { job->warm_up_runs = parse_integer(text, 0, kMaxRuns); });
  arguments.flag("--profile", "Show each kernel's time, its rate and its share of the peak",
                 [job] { job->profile = true; });
  arguments.path({.names = "--stream",
                  .value = "CASES.npz",
                  .help = "Then time these requests one after another, against each run warm"},
                 job->stream);
  arguments.path({.names = "--trace",
                  .value = "OUT.json",
                  .help = "Write a Chrome trace of the stages, the runs and the kernels"},
                 job->trace);
  add_threads(arguments, job->threads);
  add_compile_options(arguments, job->options);

  const auto second = std::make_shared<SecondPipeline>();
  const auto compares = std::make_shared<bool>();
  Arguments changes = arguments.section(
      "--compare",
      "Time a second pipeline in turns: a model and compile's options after this replace the "
      "first's. With none, the second is the first without its --rules and --plugin",
      [compares] { *compares = true; });
  changes.path({.names = "MODEL2"}, second->model);
  add_compile_options(changes, second->options);
  arguments.option({.names = "--tol",
                    .value = "X",
                    .help = "The largest difference of outputs that --compare allows"},
                   [job](const std::string& text) { job->tolerance = parse_tolerance(text); });

  return [job, second, compares](Console& console) {
    if (*compares) {
      job->second = *second;
    }
    console.show(bench(*job, console.observer()));
    return ExitStatus::kDone;
  };
}

}  // namespace mxc::cli
