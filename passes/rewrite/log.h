// A record of what the rules did.
#pragma once

#include <cstdint>
#include <map>
#include <set>
#include <string>
#include <string_view>

namespace mxc {

struct RewriteLog {
  // A fusion whose pattern matched, but which was not applied.
  struct Refusal {
    auto operator<=>(const Refusal&) const = default;

    std::string rule;
    std::string node;  // As `describe` gives it.
    std::string reason;
  };

  void count(std::string_view rule) { ++fired[std::string(rule)]; }
  void merge(const RewriteLog& other) {
    for (const auto& [rule, times] : other.fired) {
      fired[rule] += times;
    }
    refusals.insert(other.refusals.begin(), other.refusals.end());
  }

  std::map<std::string, std::int64_t, std::less<>> fired;  // Counts by the rule's name.
  std::set<Refusal> refusals;
};

}  // namespace mxc
