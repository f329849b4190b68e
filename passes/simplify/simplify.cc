#include "passes/simplify/simplify.h"

#include "ir/clone.h"
#include "ir/folding.h"
#include "ir/ops/control.h"
#include "ir/ops/dynamic.h"
#include "passes/rewrite/driver.h"
#include "passes/simplify/rules.h"

namespace mxc {

std::int64_t inline_decided_branches(Graph& graph, const RewriteLog& log) {
  std::int64_t inlined = 0;
  for (Node* next = graph.first(); next != nullptr;) {
    Node& node = *next;
    next = node.next();
    for (const std::unique_ptr<Graph>& region : node.regions()) {
      inlined += inline_decided_branches(*region, log);
    }
    if (node.is(ops::kAssert) && splat_of(node.operand(0)) == 1 &&
        log.allows(kInlineBranch, node)) {
      graph.erase(node);
      ++inlined;
      continue;
    }
    const std::optional<double> condition =
        node.is(ops::kIf) ? splat_of(node.operand(0)) : std::nullopt;
    if (!condition || !log.allows(kInlineBranch, node)) {
      continue;
    }
    Builder builder = Builder::before(node);
    builder.set_origin({});
    const Values taken = Cloner().inline_graph(builder, node.region(*condition != 0 ? 0 : 1), {});
    for (Value* result : node.results()) {
      result->replace_uses_with(taken[result->index()]);
    }
    graph.erase(node);
    ++inlined;
  }
  return inlined;
}

void decompose(Graph& graph, bool (*wanted)(const Node&)) {
  for (Node* node = graph.first(); node != nullptr;) {
    if (node->op().is_composite() && wanted(*node)) {
      node = decompose_in_place(*node);
      continue;
    }
    for (const std::unique_ptr<Graph>& region : node->regions()) {
      decompose(*region, wanted);
    }
    node = node->next();
  }
}

Rules simplification_rules() {
  return join({shape_folding_rules(), constant_folding_rules(), arithmetic_rules(), layout_rules(),
               broadcast_rules(), position_rules(), transpose_rules()});
}

void simplify(Graph& graph, const Rules& more, RewriteLog& log) {
  // Each round finds only what the merges of the one before exposed, so a few are enough.
  constexpr int kMaxRounds = 16;
  const Rules rules = join({simplification_rules(), more});
  eliminate_common_subexpressions(graph, log);
  for (int round = 0; round < kMaxRounds; ++round) {
    apply_rules(graph, rules, log);
    if (inline_decided_branches(graph, log) + eliminate_common_subexpressions(graph, log) == 0) {
      break;
    }
  }
}

}  // namespace mxc
