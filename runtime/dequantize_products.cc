#include "runtime/dequantize_products.h"

#include "ir/folding.h"
#include "ir/ops/quantization.h"
#include "ir/ops/source.h"
#include "runtime/replace_nodes.h"

namespace mxc {
namespace {

// These two leave a constant one.

Value* reshaped(Builder& builder, Value* x, const Shape& shape) {
  const Constant* constant = constant_of(x);
  return constant != nullptr ? ops::constant(builder, constant->load().reshaped(evaluate(shape)))
                             : ops::reshape(builder, x, shape);
}

Value* repeated(Builder& builder, Value* x, const Shape& shape) {
  const Constant* constant = constant_of(x);
  return constant != nullptr && shape[1].is_constant()
             ? ops::constant(builder, constant->load().broadcast_to(evaluate(shape)))
             : ops::broadcast(builder, x, shape);
}

// A scale or zero point for each output channel, turned to broadcast to the node's weight.
Value* along_weight(Builder& builder, const Node& node, Value* parameter) {
  if (parameter == nullptr || parameter->rank() == 0) {
    return parameter;
  }
  const bool linear = node.is(ops::kQuantizedLinear);
  const Value* weight = node.operand(ops::kWeightOperand);
  Shape shape(weight->rank(), 1);
  if (linear ? node.get(attr::kTransposedWeight) : !node.get(attr::kTransposed)) {
    shape[0] = parameter->dim(0);
  } else if (linear || node.get(attr::kGroups) == 1) {
    shape[1] = parameter->dim(0);
  } else {
    // The weight is [groups · inputs of a group, outputs of a group, taps...].
    const Dim groups = node.get(attr::kGroups);
    shape[0] = weight->dim(0);
    shape[1] = weight->dim(1);
    parameter = repeated(builder, reshaped(builder, parameter, {groups, 1, shape[1]}),
                         {groups, floor_div(shape[0], groups), shape[1]});
  }
  return reshaped(builder, parameter, shape);
}

Value* as_float_product(Builder& builder, const Node& node) {
  const auto parameter = [&](std::size_t index) {
    return along_weight(builder, node, node.operand(index));
  };
  const Values operands{
      ops::dequantize(builder, node.operand(ops::kInputOperand),
                      node.operand(ops::kInputScaleOperand),
                      node.operand(ops::kInputZeroPointOperand)),
      ops::dequantize(builder, node.operand(ops::kWeightOperand),
                      parameter(ops::kWeightScaleOperand), parameter(ops::kWeightZeroPointOperand)),
      node.operand(ops::kBiasOperand), node.operand(ops::kResidualOperand)};
  return builder.create(node.is(ops::kQuantizedLinear) ? ops::kLinear : ops::kConv, operands,
                        node.attributes());
}

}  // namespace

void dequantize_refused_products(Graph& graph, std::optional<std::string> (*refusal)(const Node&)) {
  replace_nodes(graph, [&](Builder& builder, const Node& node) {
    const bool refused =
        node.is_any({&ops::kQuantizedLinear, &ops::kQuantizedConv}) && refusal(node);
    return refused ? as_float_product(builder, node) : nullptr;
  });
}

}  // namespace mxc
