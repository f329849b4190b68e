#include "kernels/cuda/adapt/quantize_chains.h"

#include <vector>

#include "ir/ops/control.h"
#include "ir/ops/quantization.h"
#include "ir/outline.h"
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

Value* fuse_chain(Builder& builder, const Node& node) {
  if (!node.is(ops::kQuantize)) {
    return nullptr;
  }
  for (Chain chain = chain_of(node); chain.size() > 1; chain.pop_back()) {
    Value* result = outline(builder, chain);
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
