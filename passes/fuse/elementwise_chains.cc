#include <algorithm>

#include "ir/folding.h"
#include "ir/ops/control.h"
#include "ir/ops/elementwise.h"
#include "ir/ops/quantization.h"
#include "ir/outline.h"
#include "passes/fuse/rules.h"

namespace mxc {
namespace {

// Bounds the values that a kernel must keep at hand.
constexpr std::size_t kMaxChainLength = 24;
constexpr std::string_view kElementwiseChain = "elementwise-chain";

using Chain = std::vector<Node*>;

bool contains(const Chain& chain, const Node* node) {
  return std::ranges::find(chain, node) != chain.end();
}

// Quantisation stays in sight of back ends and writers, and so does a weight's conversion.
bool is_chainable(const Node& node) {
  const bool converts_weight = node.is(ops::kCast) && constant_of(node.operand(0)) != nullptr;
  return node.op().traits.elementwise && !converts_weight &&
         !node.is_any({&ops::kQuantize, &ops::kDequantize});
}

// A smaller value would be computed again for each element that it is broadcast to.
bool can_join(const Chain& chain, const Value* value) {
  const Node* node = value->producer();
  return node != nullptr && is_chainable(*node) && !contains(chain, node) &&
         &node->graph() == &chain.front()->graph() &&
         value->shape() == chain.front()->result()->shape() &&
         std::ranges::all_of(value->uses(),
                             [&](const Use& use) { return contains(chain, use.user); });
}

// A node joins after all of its users, so the reverse of the chain is an order to compute it in.
Chain grow_chain(Node& last) {
  Chain chain{&last};
  for (std::size_t i = 0; i < chain.size(); ++i) {
    for (const Value* operand : chain[i]->operands()) {
      if (chain.size() < kMaxChainLength && can_join(chain, operand)) {
        chain.push_back(operand->producer());
      }
    }
  }
  return chain;
}

// Returns the new node.
Node* replace_by_fused(const Chain& chain) {
  Node& last = *chain.front();
  Value* result = outline(Builder::before(last), chain);
  last.result()->replace_uses_with(result);
  for (Node* node : chain) {
    node->graph().erase(*node);
  }
  return result->producer();
}

}  // namespace

void fuse_elementwise_chains(Graph& graph, RewriteLog& log) {
  for (Node* node = graph.last(); node != nullptr; node = node->previous()) {
    if (is_chainable(*node)) {
      const Chain chain = grow_chain(*node);
      if (chain.size() > 1 && log.allows(kElementwiseChain, chain)) {
        node = replace_by_fused(chain);
        log.count(kElementwiseChain);
      }
    } else if (!ops::is_fusion(node->op()) || is_mixed_fusion(*node)) {
      for (const std::unique_ptr<Graph>& region : node->regions()) {
        fuse_elementwise_chains(*region, log);
      }
    }
  }
  erase_dead_nodes(graph);
}

}  // namespace mxc
