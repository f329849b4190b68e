// Tests rules with no model.
#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "compiler/observer.h"
#include "compiler/options.h"
#include "ir/dtype.h"

namespace mxc {

inline constexpr int kInstancesOfBuiltInRule = 200;
inline constexpr int kInstancesOfAddedRule = 2000;

struct CheckRulesJob {
  // The rules of its files and plug-ins are checked; with neither, the built-in ones.
  CompileOptions options;
  std::vector<std::string> only;  // If not empty, the names of the rules to check.
  int seed = 0;
  std::optional<int> instances;  // For each rule.
  int seconds = 30;              // For each rule's search, and as many to shrink a failure.
  std::filesystem::path folder = "counter-examples";
};

struct CheckRulesReport {
  enum class Status : std::uint8_t { kPassed, kUnchecked, kUnsound };

  struct CounterExample {
    std::string difference;
    std::string before;  // The graphs, as text.
    std::string after;
    std::vector<std::pair<std::string, std::string>> inputs;  // Names, and tensors as text.
    std::string expected;
    std::string actual;  // Empty if the rewritten graph fails.
    std::filesystem::path test;
  };

  struct Entry {
    std::string rule;
    std::string pass;
    Status status = Status::kPassed;
    bool keeps_body = false;  // It has no replacement, so only a kernel could be wrong.
    std::int64_t tried = 0;
    std::int64_t fired = 0;
    std::int64_t compared = 0;
    std::int64_t out_of_range = 0;
    std::int64_t kernel_runs = 0;
    std::set<DType> types;
    std::set<std::string_view> shapes;
    bool out_of_time = false;
    std::string refusal;  // Why it is unchecked.
    std::optional<CounterExample> counter_example;
  };

  bool passed() const;

  int seed = 0;
  std::vector<Entry> rules;
  std::vector<std::string> passes_without_rules;  // No pattern describes them.
};

// Writes a lit test for each unsound rule.
CheckRulesReport check_rules(const CheckRulesJob& job, const Observer& observer);

std::string report_text(const CheckRulesReport& report);
std::string report_json(const CheckRulesReport& report);

}  // namespace mxc
