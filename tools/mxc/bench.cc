#include <memory>

#include "tools/cli/options.h"
#include "tools/mxc/command.h"

namespace mxc::cli {

Action define_bench(Arguments& arguments) {
  constexpr int kMaxRuns = 10'000'000;
  const auto job = std::make_shared<BenchJob>();
  add_model(arguments, job->model);
  arguments.path({.names = "--inputs",
                  .value = "IN.npz",
                  .help = "Default: generated, with a batch of 1 and 128 for other dimensions, "
                          "unless --dim gives sizes"},
                 job->inputs);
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
  add_threads(arguments, job->threads);
  add_compile_options(arguments, job->options);

  return [job](Console& console) {
    console.show(bench(*job, console.observer()));
    return ExitStatus::kDone;
  };
}

}  // namespace mxc::cli
