#include "kernels/cpu/adapt/widen.h"

#include <utility>

#include "ir/clone.h"
#include "ir/folding.h"
#include "ir/ops/control.h"
#include "ir/ops/convolution.h"
#include "ir/ops/elementwise.h"
#include "ir/ops/matmul.h"
#include "kernels/cpu/attention/bfloat_attention.h"
#include "kernels/cpu/narrow/narrowing_ops.h"
#include "kernels/cpu/window/geometry.h"

namespace mxc::cpu {
namespace {

bool is_half(DType dtype) { return dtype == DType::kF16 || dtype == DType::kBF16; }
DType widened(DType dtype) { return is_half(dtype) ? DType::kF32 : dtype; }
Value* widened(Builder& builder, Value* x) { return ops::cast(builder, x, widened(x->dtype())); }

// A value that was widened from bf16 needs no second cast.
Value* as_bfloat(Builder& builder, Value* x) {
  const Node* cast = x->defined_by(ops::kCast);
  return cast != nullptr && cast->operand(0)->dtype() == DType::kBF16
             ? cast->operand(0)
             : ops::cast(builder, x, DType::kBF16);
}

// The op that computes the node on the dot products of bf16, or null.
const Op* bfloat_product(const Node& node) {
  if (!node.is_any({&ops::kLinear, &ops::kMatmul, &ops::kConv})) {
    return nullptr;
  }
  const Value* weight = node.operand(ops::kWeightOperand);
  if (weight->dtype() != DType::kBF16 || constant_of(weight) == nullptr) {
    return nullptr;
  }
  if (!node.is(ops::kConv)) {
    return weight->rank() == 2 ? &kBFloatLinear : nullptr;
  }
  const bool is_plain = node.get(attr::kGroups) == 1 && !node.get(attr::kTransposed) &&
                        weight->rank() <= kSpatialRank + 2;
  // Winograd's algorithm saves more than bf16 does.
  const bool takes_winograd = node.get(attr::kWinograd) && ops::suits_winograd(node);
  return is_plain && !takes_winograd ? &kBFloatConv : nullptr;
}

class Widening {
 public:
  explicit Widening(const Simd& simd)
      : has_bfloat_products_(simd.multiplier(Arithmetic::kBFloatPairs) != nullptr) {}

  // Only the outermost graph keeps the types of its arguments and results.
  void copy_graph(Graph& target, const Graph& source) {
    const bool outermost = source.parent() == nullptr;
    Builder builder(target);
    for (const Value* argument : source.arguments()) {
      const DType dtype = outermost ? argument->dtype() : widened(argument->dtype());
      copies_.map(
          argument,
          widened(builder, target.add_argument({.dtype = dtype, .shape = argument->shape()})));
    }
    for (const Guard& guard : source.guards()) {
      target.assume(guard);
    }
    for (const Node& node : source) {
      if (!node.is(ops::kYield)) {
        builder.set_origin(node.origin());
        copy_node(builder, node);
      }
    }
    Values results;
    for (Value* result : source.results()) {
      builder.set_origin(result->producer() != nullptr ? result->producer()->origin() : Origin());
      results.push_back(outermost ? ops::cast(builder, copies_[result], result->dtype())
                                  : copies_[result]);
    }
    ops::yield(builder, results);
  }

 private:
  void copy_node(Builder& builder, const Node& node) {
    if (node.is(ops::kCast)) {
      const DType dtype = node.result()->dtype();
      Value* wide = ops::cast(builder, copies_[node.operand(0)], widened(dtype));
      copies_.map(node.result(), widened(builder, ops::cast(builder, wide, dtype)));
      return;
    }
    // A fusion's body is for the interpreter too, which knows no op of a back end.
    const bool had_bfloat_products = has_bfloat_products_;
    has_bfloat_products_ = had_bfloat_products && !ops::is_fusion(node.op());
    Regions regions;
    for (const std::unique_ptr<Graph>& region : node.regions()) {
      copy_graph(*regions.emplace_back(std::make_unique<Graph>(&builder.graph())), *region);
    }
    has_bfloat_products_ = had_bfloat_products;
    Values operands = copies_[node.operands()];
    const Op* product = has_bfloat_products_ ? bfloat_product(node) : nullptr;
    if (product != nullptr) {
      for (const std::size_t index : {ops::kInputOperand, ops::kWeightOperand}) {
        operands[index] = as_bfloat(builder, operands[index]);
      }
    }
    const Op& other = has_bfloat_products_ ? bfloat_attention_for(node) : node.op();
    const Node& copy = builder.create_node(product != nullptr ? *product : other, operands,
                                           node.attributes(), std::move(regions));
    for (const Value* result : node.results()) {
      copies_.map(result, widened(builder, copy.results()[result->index()]));
    }
  }

  bool has_bfloat_products_;
  Cloner copies_;
};

}  // namespace

Module widen(const Module& module, const Simd& simd) {
  Module wide{.input_names = module.input_names,
              .output_names = module.output_names,
              .frozen_inputs = module.frozen_inputs};
  Widening(simd).copy_graph(*wide.graph, *module.graph);
  return wide;
}

}  // namespace mxc::cpu
