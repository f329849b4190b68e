// The `mxc-opt` command.
#include <ranges>

#include "compiler/blame/pass_list.h"
#include "compiler/jobs/opt.h"
#include "passes/pipeline.h"
#include "tools/cli/arguments.h"
#include "tools/cli/console.h"
#include "tools/cli/options.h"
#include "tools/cli/program.h"

namespace mxc::cli {
namespace {

std::string pass_list() {
  std::string text = "Passes:";
  for (const Pass& pass : builtin_passes().all()) {
    text += fmt::format("\n  {:<22}{}", pass.name, pass.summary);
  }
  return text;
}

void define(Arguments& arguments, OptJob& job) {
  arguments.path({.names = "MODEL", .help = "An .onnx, .pt2, .mxir or .mxc file"}, job.model);
  arguments.option({.names = "--pass",
                    .value = "NAME[,NAME]...",
                    .help = "Run these, in order",
                    .repeats = true},
                   [&](const std::string& names) {
                     for (const auto name : std::views::split(names, ',')) {
                       job.passes.emplace_back(name.begin(), name.end());
                     }
                   });
  arguments.option({.names = "--rule",
                    .value = "NAME",
                    .help = "Apply this rule alone, at its first place only"},
                   [&](const std::string& name) { job.rule = name; });
  arguments.option({.names = "-O", .value = "0|1|2|3", .help = "Then run this level's passes"},
                   [&](const std::string& text) {
                     job.options.level = parse_integer(text, 0, kMaxOptimizationLevel);
                   });
  add_pass_options(arguments, job.options);
  arguments.option({.names = "--tol",
                    .value = "X",
                    .help = "For --check, as a share of an output's magnitude. Default: 1e-5"},
                   [&](const std::string& text) { job.tolerance = parse_tolerance(text); });
  const auto flag = [&](const char* name, const char* help, bool& target) {
    arguments.flag(name, help, [&target] { target = true; });
  };
  flag("--print-after-all", "Print the IR after each pass", job.print_after_all);
  flag("--verify-each", "Run the verifier after each pass", job.verify_each);
  flag("--check", "Compare the numbers before and after, on the interpreter", job.check);
  flag("--remarks", "Say which rules fired, and why near matches did not", job.remarks);
  flag("--weights", "Print large constants, so that the text can be read back", job.weights);
  flag("--split-input-file", "Take each module between `// -----` lines alone", job.split);
}

ExitStatus run_passes_command(int count, const char* const* words) {
  CommandLine line("mxc-opt", "Runs passes on a model, and prints its IR.", pass_list());
  OptJob job;
  bool json = false;
  bool lists = false;
  Arguments arguments = line.arguments();
  define(arguments, job);
  arguments.flag("--list-passes", "List the passes, with those of --rules and --plugin",
                 [&] { lists = true; });
  add_json(arguments, json);
  if (const std::string answer = line.parse(count, words).answer; !answer.empty()) {
    print_result(answer);
    return ExitStatus::kDone;
  }
  Console console(json);
  if (lists) {
    console.show(list_passes(job.options));
    return ExitStatus::kDone;
  }
  require(!job.model.empty(), "MODEL is required; see `mxc-opt --help`");
  console.show(opt(job, console.observer()));
  return ExitStatus::kDone;
}

}  // namespace
}  // namespace mxc::cli

int main(int argc, char** argv) {
  return mxc::cli::run_program([&] { return mxc::cli::run_passes_command(argc, argv); });
}
