// Looks for instances on which a rule fires, and among them for one that it breaks.
#pragma once

#include <chrono>
#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <string_view>

#include "compiler/rule_check/subject.h"

namespace mxc::rule_check {

using Deadline = std::chrono::steady_clock::time_point;

struct Failure {
  Instance instance;
  Plan plan = Plan::kOrdinary;
  Run run;
};

struct Survey {
  std::int64_t tried = 0;
  std::int64_t fired = 0;
  std::int64_t compared = 0;      // Runs.
  std::int64_t out_of_range = 0;  // Of those; see Verdict.
  std::int64_t kernel_runs = 0;
  bool kernel_declined = false;
  std::set<DType> types;
  std::set<std::string_view> shapes;  // The kinds that the inputs had.
  std::string refusal;                // The commonest obstacle of the instances that got furthest.
  bool out_of_time = false;
  std::optional<Failure> failure;  // The survey ends at the first.
};

// Goes on until the rule has fired on `instances` graphs, of which a large one counts as several.
Survey survey(const Subject& subject, std::int64_t instances, std::uint64_t seed,
              Deadline deadline);

}  // namespace mxc::rule_check
