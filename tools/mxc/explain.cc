#include "compiler/blame/explain.h"

#include <memory>

#include "tools/cli/options.h"
#include "tools/mxc/command.h"

namespace mxc::cli {

Action define_explain(Arguments& arguments) {
  const auto job = std::make_shared<ExplainJob>();
  add_model(arguments, job->model);
  arguments.option({.names = "--rule",
                    .value = "NAME",
                    .help = "Show only this rule or pass, and in full; may be repeated",
                    .repeats = true},
                   [job](const std::string& text) { job->rules.push_back(text); });
  arguments.path({.names = "--inputs",
                  .value = "IN.npz",
                  .help = "For a model whose graph depends on the values of its inputs"},
                 job->inputs);
  add_compile_options(arguments, job->options);

  return [job](Console& console) {
    console.show(explain(*job, console.observer()));
    return ExitStatus::kDone;
  };
}

}  // namespace mxc::cli
