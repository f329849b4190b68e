#include "compiler/blame/near_misses.h"

#include <algorithm>
#include <array>
#include <optional>

#include "ir/ops/control.h"
#include "passes/rewrite/driver.h"
#include "passes/rewrite/search.h"

namespace mxc {
namespace {

// Fewer nodes than this look like a part of some pattern in any model.
constexpr std::size_t kTellingNodes = 4;

// The nodes at which the driver would try the rule.
void collect_roots(const Rule& rule, Graph& graph, std::vector<Node*>& roots) {
  for (Node& node : graph) {
    if (!ops::is_fusion(node.op())) {
      for (const std::unique_ptr<Graph>& region : node.regions()) {
        collect_roots(rule, *region, roots);
      }
    }
    if (node.results().size() == 1 && rule.pattern.may_match(node.op())) {
      roots.push_back(&node);
    }
  }
}

std::vector<Node*> roots_for(const Rule& rule, Graph& graph) {
  std::vector<Node*> roots;
  collect_roots(rule, graph, roots);
  return roots;
}

std::optional<NearMiss> miss_at(const Rule& rule, Node& root) {
  const Trial trial = try_rule(rule, root);
  if (trial.applies) {
    return std::nullopt;
  }
  if (trial.matches()) {
    const bool says_why = !trial.refusal.empty();
    return NearMiss{.kind = says_why ? NearMiss::Kind::kRefused : NearMiss::Kind::kPartial,
                    .matched_nodes = trial.nodes.size(),
                    .site = site_of(trial.nodes),
                    .reason = says_why ? trial.refusal : "the rule matches, but changes nothing"};
  }
  const std::optional<Miss> miss = nearest_miss(rule.pattern, root);
  if (!miss || miss->matched_nodes == 0) {
    return std::nullopt;
  }
  return NearMiss{
      .kind = miss->is_only_fault ? NearMiss::Kind::kOneFault : NearMiss::Kind::kPartial,
      .matched_nodes = miss->matched_nodes,
      .site = site_of(std::array{&root}),
      .reason = miss->reason};
}

}  // namespace

bool is_telling(const NearMiss& miss) {
  return miss.kind == NearMiss::Kind::kRefused ||
         (miss.kind == NearMiss::Kind::kOneFault && miss.matched_nodes >= kTellingNodes);
}

std::vector<NearMiss> misses_of(const Rule& rule, Graph& graph) {
  std::vector<NearMiss> misses;
  for (Node* root : roots_for(rule, graph)) {
    if (std::optional<NearMiss> miss = miss_at(rule, *root)) {
      misses.push_back(std::move(*miss));
    }
  }
  return misses;
}

bool applies_somewhere(const Rule& rule, Graph& graph) {
  return std::ranges::any_of(roots_for(rule, graph),
                             [&](Node* root) { return try_rule(rule, *root).applies; });
}

}  // namespace mxc
