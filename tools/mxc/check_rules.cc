#include "compiler/jobs/check_rules.h"

#include <limits>
#include <memory>

#include "tools/cli/options.h"
#include "tools/mxc/command.h"

namespace mxc::cli {

Action define_check_rules(Arguments& arguments) {
  constexpr int kMostInstances = 1'000'000;
  constexpr int kMostSeconds = 86'400;
  const auto job = std::make_shared<CheckRulesJob>();
  arguments.option({.names = "FILE.mxrules",
                    .help = "With no file and no plug-in, the built-in rules are checked",
                    .repeats = true},
                   [job](const std::string& text) { job->options.rule_files.emplace_back(text); });
  arguments.option({.names = "--rule",
                    .value = "NAME",
                    .help = "Check only this rule; may be repeated",
                    .repeats = true},
                   [job](const std::string& text) { job->only.push_back(text); });
  arguments.option({.names = "--seed", .value = "N", .help = "Default: 0"},
                   [job](const std::string& text) {
                     job->seed = parse_integer(text, 0, std::numeric_limits<int>::max());
                   });
  arguments.option(
      {.names = "--instances",
       .value = "N",
       .help = fmt::format("How often each rule should fire; default {}, or {} for a built-in one",
                           kInstancesOfAddedRule, kInstancesOfBuiltInRule)},
      [job](const std::string& text) { job->instances = parse_integer(text, 1, kMostInstances); });
  arguments.option(
      {.names = "--time-limit",
       .value = "SECONDS",
       .help = fmt::format("For each rule; default {}", job->seconds)},
      [job](const std::string& text) { job->seconds = parse_integer(text, 1, kMostSeconds); });
  arguments.path({.names = "-o,--output",
                  .value = "DIR",
                  .help = "Where a failure is written as a lit test; default counter-examples"},
                 job->folder);
  add_extensions(arguments, job->options);
  add_target(arguments, job->options);

  return [job](Console& console) {
    const CheckRulesReport report = check_rules(*job, console.observer());
    console.show(report);
    return report.passed() ? ExitStatus::kDone : ExitStatus::kCheckFailed;
  };
}

}  // namespace mxc::cli
