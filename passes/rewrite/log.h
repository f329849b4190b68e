// A record of what the rewrites did, and the gate that each of them passes.
#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <set>
#include <span>
#include <string>
#include <string_view>

namespace mxc {

class Node;

struct RewriteLog {
  // A fusion whose pattern matched, but which was not applied.
  struct Refusal {
    auto operator<=>(const Refusal&) const = default;

    std::string rule;
    std::string node;  // As `describe` gives it.
    std::string reason;
  };

  // What a rewrite replaces or looks at, its root first. Empty for one that changes everything.
  using Nodes = std::span<const Node* const>;
  using Gate = std::function<bool(std::string_view rule, Nodes nodes)>;

  // A pass asks this just before each rewrite, and leaves the rewrite out if the answer is no. That
  // is how `explain` sees them all, and how `verify --bisect` stops them after any number.
  bool allows(std::string_view rule, Nodes nodes = {}) const { return !gate || gate(rule, nodes); }
  bool allows(std::string_view rule, const Node& node) const {
    const Node* const only = &node;
    return allows(rule, Nodes(&only, 1));
  }

  void count(std::string_view rule) { ++fired[std::string(rule)]; }
  void merge(const RewriteLog& other) {
    for (const auto& [rule, times] : other.fired) {
      fired[rule] += times;
    }
    refusals.insert(other.refusals.begin(), other.refusals.end());
  }

  std::map<std::string, std::int64_t, std::less<>> fired;  // Counts by the rule's name.
  std::set<Refusal> refusals;
  Gate gate;
};

}  // namespace mxc
