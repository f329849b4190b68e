// Applies rules to a graph.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "passes/rewrite/log.h"
#include "passes/rewrite/rule.h"

namespace mxc {

// Sweeps the graph and its regions in order until no rule applies, and erases the nodes that this
// leaves unused. At a node, the first rule that applies wins. The body of a fusion is left as it
// is. Returns the number of rewrites. Raises EndlessRewriting if the rules loop; see lineage.h.
std::int64_t apply_rules(Graph& graph, const Rules& rules, RewriteLog& log);

// What a rule would do at a node.
struct Trial {
  bool matches() const { return !nodes.empty(); }

  std::vector<const Node*> nodes;  // Those of the match, its root first; none if there is no match.
  bool applies = false;
  std::string refusal;  // Why not, if the rule or the driver says.
};

// Leaves the graph as it was. `root` has one result.
Trial try_rule(const Rule& rule, Node& root);

}  // namespace mxc
