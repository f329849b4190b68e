// The `mxc` command.
#include <array>
#include <map>

#include "tools/cli/options.h"
#include "tools/cli/program.h"
#include "tools/mxc/command.h"

namespace mxc::cli {
namespace {

struct Command {
  const char* name;
  const char* summary;
  Action (*define)(Arguments&);
};

constexpr auto kCommands = std::to_array<Command>({
    {.name = "compile",
     .summary = "Optimise a model, check it, and write an .mxc or .onnx",
     .define = define_compile},
    {.name = "run", .summary = "Run a model on the arrays of an .npz", .define = define_run},
    {.name = "verify",
     .summary = "Compare models' outputs with a reference",
     .define = define_verify},
    {.name = "bench", .summary = "Time a model", .define = define_bench},
    {.name = "inspect",
     .summary = "Show a model's inputs, outputs, guards and ops",
     .define = define_inspect},
    {.name = "explain",
     .summary = "Say where each rule fired, and why near misses did not",
     .define = define_explain},
    {.name = "passes", .summary = "List the passes, in their order", .define = define_passes},
    {.name = "suggest",
     .summary = "Rank the fusions that a model lacks, and write rules for them",
     .define = define_suggest},
    {.name = "check-rules",
     .summary = "Test rewrite rules with no model, and shrink what breaks them",
     .define = define_check_rules},
});

ExitStatus dispatch(int count, const char* const* words) {
  CommandLine line("mxc", "Compiles neural networks, and runs them.",
                   "Exit status: 0 done, 1 a numerical check failed, 2 bad usage or input, 3 the "
                   "machine cannot do it.");
  bool json = false;
  std::map<std::string, Action> actions;
  for (const Command& command : kCommands) {
    Arguments arguments = line.add_command(command.name, command.summary);
    actions[command.name] = command.define(arguments);
    add_json(arguments, json);
  }
  const CommandLine::Request request = line.parse(count, words);
  if (request.command.empty()) {
    print_result(request.answer);
    return ExitStatus::kDone;
  }
  Console console(json);
  return actions.at(request.command)(console);
}

}  // namespace
}  // namespace mxc::cli

int main(int argc, char** argv) {
  return mxc::cli::run_program([&] { return mxc::cli::dispatch(argc, argv); });
}
