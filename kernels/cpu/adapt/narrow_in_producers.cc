#include "kernels/cpu/adapt/narrow_in_producers.h"

#include <optional>
#include <utility>

#include "ir/folding.h"
#include "ir/ops/elementwise.h"
#include "ir/ops/normalization.h"
#include "ir/ops/quantization.h"
#include "ir/ops/source.h"
#include "kernels/cpu/narrow/narrowing_ops.h"

namespace mxc::cpu {
namespace {

// The elementwise kernel, which ignores where rows end, is faster on shorter ones.
constexpr std::int64_t kLeastChannels = 8;

bool has_long_float_rows(const Value& x) {
  return x.dtype() == DType::kF32 && x.rank() > 0 && x.dim(-1).is_constant() &&
         x.dim(-1).value() >= kLeastChannels;
}

// What a narrowing op needs to do the node's work, if it can.
std::optional<Attributes> narrowing_attributes(const Node& node) {
  if (node.is(ops::kCast) && node.result()->dtype() == DType::kBF16) {
    return Attributes{kNarrowForm(NarrowForm::kBFloat)};
  }
  if (node.is(ops::kQuantizeDynamic) && node.get(attr::kGranularity) == Granularity::kRow) {
    return Attributes{kNarrowForm(NarrowForm::kU8ByRow)};
  }
  if (!node.is(ops::kQuantize) || byte_width(node.result()->dtype()) != 1) {
    return std::nullopt;
  }
  const std::optional<double> scale = splat_of(node.operand(1));
  const std::optional<double> zero_point =
      node.operand(2) != nullptr ? splat_of(node.operand(2)) : 0;
  if (!scale || !zero_point) {
    return std::nullopt;
  }
  return Attributes{
      kNarrowForm(node.result()->dtype() == DType::kI8 ? NarrowForm::kI8 : NarrowForm::kU8),
      kNarrowScale(*scale), kNarrowZeroPoint(static_cast<std::int64_t>(*zero_point))};
}

struct Factored {
  Value* x = nullptr;
  Node* multiplication = nullptr;
  const Constant* factors = nullptr;
};

// Splits the operand of a quantisation into x and a constant factor for each channel, or none.
Factored factor_operand(const Node& node) {
  Value* operand = node.operand(0);
  Node* mul = operand->defined_by(ops::kMul);
  if (mul == nullptr || !operand->has_one_use() || node.is(ops::kCast)) {
    return {.x = operand};
  }
  for (const std::size_t side : {0, 1}) {
    Value* x = mul->operand(side);
    const Constant* factors = constant_of(mul->operand(1 - side));
    if (factors != nullptr && factors->shape() == Extents{operand->dim(-1).value()} &&
        x->shape() == operand->shape()) {
      return {.x = x, .multiplication = mul, .factors = factors};
    }
  }
  return {.x = operand};
}

bool can_narrow(const Node& producer, const Node& node) {
  if (narrowing_op(producer.op()) == nullptr || &producer.graph() != &node.graph()) {
    return false;
  }
  if (producer.is(ops::kSiluGate)) {
    return producer.operand(0)->shape() == producer.operand(1)->shape();
  }
  if (producer.is_any({&ops::kLayerNorm, &ops::kRmsNorm})) {
    return true;
  }
  // A product, whose threads each hold only a part of a row. It may narrow for another already.
  return !node.is(ops::kQuantizeDynamic) && producer.results().size() == 1;
}

void merge(Node& node, Attributes attributes) {
  const auto [x, multiplication, factors] = factor_operand(node);
  Node* producer = x->producer();
  if (producer != nullptr && !can_narrow(*producer, node)) {
    producer = nullptr;
  }
  if (producer == nullptr && factors == nullptr) {
    return;
  }
  Builder builder = Builder::before(producer != nullptr ? *producer : node);
  Values operands = producer != nullptr ? producer->operands() : Values{x};
  operands.resize(kFactorsOperand);
  operands.push_back(factors != nullptr ? ops::constant(builder, *factors) : nullptr);
  if (producer != nullptr) {
    for (const NamedAttribute& attribute : std::exchange(attributes, producer->attributes())) {
      attributes = with(std::move(attributes), attribute);
    }
    attributes = with(std::move(attributes), kKeepsFloats(!x->has_one_use()));
  }
  const Node& merged = builder.create_node(
      producer != nullptr ? *narrowing_op(producer->op()) : kNarrow, operands, attributes);

  for (Value* result : node.results()) {
    result->replace_uses_with(merged.results()[result->index()]);
  }
  node.graph().erase(node);
  if (multiplication != nullptr) {
    multiplication->graph().erase(*multiplication);
  }
  if (producer != nullptr) {
    if (merged.get(kKeepsFloats)) {
      x->replace_uses_with(merged.results().back());
    }
    producer->graph().erase(*producer);
  }
}

}  // namespace

void narrow_in_producers(Graph& graph) {
  for (Node* node = graph.first(); node != nullptr;) {
    // The body of a chain holds elementwise ops only.
    if (!node->op().traits.isolated) {
      for (const std::unique_ptr<Graph>& region : node->regions()) {
        narrow_in_producers(*region);
      }
    }
    Node* next = node->next();
    std::optional<Attributes> attributes = narrowing_attributes(*node);
    if (attributes && has_long_float_rows(*node->operand(0))) {
      merge(*node, std::move(*attributes));
    }
    node = next;
  }
}

}  // namespace mxc::cpu
