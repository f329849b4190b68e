#include "kernels/cuda/adapt/activations.h"

#include "ir/ops/matmul.h"
#include "runtime/replace_nodes.h"

namespace mxc::cuda {

void split_linear_activations(Graph& graph) {
  replace_nodes(graph, [](Builder& builder, const Node& node) -> Value* {
    if (!node.is(ops::kLinear) || node.get(attr::kActivation) == Activation::kNone) {
      return nullptr;
    }
    Value* sum = builder.create(ops::kLinear, node.operands(),
                                {attr::kTransposedWeight(node.get(attr::kTransposedWeight))});
    return ops::activate(builder, sum, node.get(attr::kActivation));
  });
}

}  // namespace mxc::cuda
