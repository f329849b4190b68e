#include "kernels/cuda/adapt/quantize_chains.h"

#include <memory>
#include <ranges>
#include <utility>
#include <vector>

#include "ir/clone.h"
#include "ir/ops/control.h"
#include "ir/ops/quantization.h"
#include "kernels/cuda/elementwise/elementwise.h"
#include "runtime/replace_nodes.h"

namespace mxc::cuda {
namespace {

constexpr std::size_t kMostNodes = 8;

// Each node comes after its user.
using Chain = std::vector<const Node*>;

// Only f32 values join, since a program does not round the others as memory would. A smaller one
// would be computed again for each element that it is broadcast to.
bool can_join(const Value* value, const Node& quantize) {
  const Node* node = value->producer();
  return node != nullptr && (node->op().traits.elementwise || node->is(ops::kFused)) &&
         node->results().size() == 1 && &node->graph() == &quantize.graph() &&
         value->has_one_use() && value->dtype() == DType::kF32 &&
         value->shape() == quantize.result()->shape();
}

Chain chain_of(const Node& quantize) {
  Chain chain{&quantize};
  for (std::size_t i = 0; i < chain.size(); ++i) {
    for (const Value* operand : chain[i]->operands()) {
      if (chain.size() < kMostNodes && can_join(operand, quantize)) {
        chain.push_back(operand->producer());
      }
    }
  }
  return chain;
}

Value* as_region(Builder builder, const Chain& chain) {
  auto body = std::make_unique<Graph>(&builder.graph());
  Builder inside(*body);
  Cloner copies;
  Values operands;
  Origin origin;
  for (const Node* node : std::views::reverse(chain)) {
    for (Value* operand : node->operands()) {
      if (copies[operand] == operand) {
        copies.map(operand, body->add_argument(operand->type()));
        operands.push_back(operand);
      }
    }
    if (node->is(ops::kFused)) {
      copies.map(node->result(),
                 Cloner().inline_graph(inside, node->region(0), copies[node->operands()]).front());
    } else {
      copies.clone(inside, *node);
    }
    origin.merge(node->origin());
  }
  ops::yield(inside, {copies[chain.front()->result()]});
  builder.set_origin(origin);
  return ops::fused(builder, operands, std::move(body)).front();
}

Value* fuse_chain(Builder& builder, const Node& node) {
  if (!node.is(ops::kQuantize)) {
    return nullptr;
  }
  for (Chain chain = chain_of(node); chain.size() > 1; chain.pop_back()) {
    Value* result = as_region(builder, chain);
    if (!kElementwiseKernel.refusal(*result->producer())) {
      return result;
    }
    builder.graph().erase(*result->producer());
  }
  return nullptr;
}

}  // namespace

void fuse_quantize_chains(Graph& graph) {
  replace_nodes(graph, fuse_chain);
  erase_dead_nodes(graph);
}

}  // namespace mxc::cuda
