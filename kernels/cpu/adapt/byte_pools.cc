#include "kernels/cpu/adapt/byte_pools.h"

#include "ir/ops/elementwise.h"
#include "ir/ops/pooling.h"
#include "runtime/replace_nodes.h"

namespace mxc::cpu {

void widen_byte_pools(Graph& graph) {
  replace_nodes(graph, [](Builder& builder, const Node& node) -> Value* {
    if (!node.is(ops::kPool) || node.get(attr::kPooling) != Pooling::kMax ||
        byte_width(node.result()->dtype()) != 1) {
      return nullptr;
    }
    Value* wide = ops::cast(builder, node.operand(0), DType::kF32);
    return ops::cast(builder, builder.create(ops::kPool, {wide}, node.attributes()),
                     node.result()->dtype());
  });
}

}  // namespace mxc::cpu
