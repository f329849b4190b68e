#include "compiler/jobs/suggest.h"

#include <memory>

#include "tools/cli/options.h"
#include "tools/mxc/command.h"

namespace mxc::cli {

Action define_suggest(Arguments& arguments) {
  const auto job = std::make_shared<SuggestJob>();
  add_model(arguments, job->model);
  arguments.path(
      {.names = "-o,--output", .value = "OUT.mxrules", .help = "Write a rule for each suggestion"},
      job->output);
  add_timing_inputs(arguments, job->inputs);
  add_threads(arguments, job->threads);
  add_compile_options(arguments, job->options);

  return [job](Console& console) {
    console.show(suggest(*job, console.observer()));
    return ExitStatus::kDone;
  };
}

}  // namespace mxc::cli
