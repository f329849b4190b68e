#include "passes/precision/lowering.h"

#include <utility>

#include "ir/ops/control.h"
#include "ir/ops/source.h"
#include "ir/verifier.h"
#include "passes/fuse/rules.h"
#include "passes/simplify/simplify.h"

namespace mxc {
namespace {

void collect(Graph& graph, std::vector<Node*>& nodes) {
  for (Node& node : graph) {
    for (const std::unique_ptr<Graph>& region : node.regions()) {
      if (!ops::is_fusion(node.op())) {
        collect(*region, nodes);
      }
    }
    nodes.push_back(&node);
  }
}

}  // namespace

WorkingCopy::WorkingCopy(const Module& source) : result_{.module = cloner_.clone_module(source)} {
  walk(graph(),
       [&](const Node& node) { had_fused_nodes_ = had_fused_nodes_ || node.is(ops::kFused); });
}

std::vector<Node*> WorkingCopy::nodes() const {
  std::vector<Node*> found;
  collect(graph(), found);
  return found;
}

const Node* WorkingCopy::copy_of(const Node* node) const {
  return node->results().empty() ? nullptr : cloner_[node->results().front()]->producer();
}

void WorkingCopy::report_kept(const Node& node, std::string_view reason) {
  result_.kept.push_back({.node = describe(node), .reason = std::string(reason)});
}

Lowered WorkingCopy::finish() && {
  erase_dead_nodes(graph());
  eliminate_common_subexpressions(graph());
  if (had_fused_nodes_) {
    RewriteLog log;
    fuse_elementwise_chains(graph(), log);
  }
  verify(result_.module);
  return std::move(result_);
}

Value* add_constant(const Builder& builder, const Constant& value) {
  Builder unnamed = builder;
  unnamed.set_origin({});
  return ops::constant(unnamed, value);
}

}  // namespace mxc
