#include "runtime/expansions.h"

#include <algorithm>
#include <vector>

#include "ir/folding.h"
#include "ir/ops/elementwise.h"
#include "ir/ops/gather.h"
#include "ir/ops/layout.h"
#include "ir/ops/quantization.h"
#include "ir/ops/source.h"
#include "runtime/replace_nodes.h"

namespace mxc {
namespace {

Value* defer(Builder& builder, const Node& node, const Expansion& expansion) {
  std::vector<Constant> constants;
  for (const Value* operand : node.operands()) {
    constants.push_back(*constant_of(operand));
  }
  const auto recipe = [=] {
    Tensors operands;
    for (const Constant& constant : constants) {
      operands.push_back(constant.load());
    }
    Tensor result = expansion(operands);
    std::ranges::for_each(operands, &Tensor::release_pages);
    return result;
  };
  const Value* result = node.result();
  return ops::constant(builder,
                       Constant::deferred(result->dtype(), evaluate(result->shape()), recipe));
}

Value* gather_then_expand(Builder& builder, const Node& gather, const Node& expansion) {
  Values rows;
  for (Value* operand : expansion.operands()) {
    Value* table = ops::broadcast(builder, operand, expansion.result()->shape());
    rows.push_back(operand->rank() == 0
                       ? operand
                       : ops::gather(builder, table, gather.operand(1), gather.get(attr::kAxis)));
  }
  return builder.create(expansion.op(), rows, expansion.attributes());
}

}  // namespace

void defer_expansions(Graph& graph, const ExpansionOf& expansion_of) {
  const auto expands = [&](const Node* node) {
    return node != nullptr && node->is_any({&ops::kCast, &ops::kDequantize}) &&
           std::ranges::all_of(node->operands(), constant_of) && expansion_of(*node);
  };
  const auto defer_if = [&](const auto& wanted) {
    replace_nodes(graph, [&](Builder& builder, const Node& node) {
      return expands(&node) && wanted(node) ? defer(builder, node, expansion_of(node)) : nullptr;
    });
  };
  // First the scales and the like, so that what they help to expand has constant operands.
  defer_if([](const Node& node) {
    return std::ranges::none_of(node.result()->uses(),
                                [](const Use& use) { return use.user->is(ops::kGather); });
  });
  replace_nodes(graph, [&](Builder& builder, const Node& node) -> Value* {
    const Node* table = node.is(ops::kGather) ? node.operand(0)->producer() : nullptr;
    return expands(table) ? gather_then_expand(builder, node, *table) : nullptr;
  });
  defer_if([](const Node& node) { return !node.is_unused(); });
  erase_dead_nodes(graph);
}

}  // namespace mxc
