#include "passes/precision/half_hazards.h"

#include <ranges>
#include <vector>

#include "ir/folding.h"
#include "ir/ops/control.h"
#include "ir/ops/convolution.h"
#include "ir/ops/elementwise.h"
#include "ir/ops/loops.h"
#include "ir/ops/matmul.h"
#include "ir/ops/normalization.h"
#include "ir/ops/packed_attention.h"
#include "ir/ops/reduction.h"
#include "ir/ops/relative_attention.h"
#include "passes/precision/precision.h"

namespace mxc {
namespace {

using namespace ops;

constexpr double kLargestF16 = 65504;
constexpr double kLargestBF16 = 0x1.fep127;
// Other inputs may give larger values than the samples did.
constexpr double kObservedHeadroom = 8;
// Below this an f16 has lost digits. A bf16 has the range of an f32.
constexpr double kLeastNormalF16 = 0x1p-14;

// Whether a small error in the operand can be a large one in the result.
bool amplifies(const Node& node, std::size_t operand) {
  if (node.is(kDiv)) {
    return operand == 1 && constant_of(node.operand(1)) == nullptr;
  }
  return node.is_any({&kSin, &kCos, &kFloor, &kCeil, &kRound, &kRem, &kSqrt, &kLog, &kPow}) ||
         (node.is(kCast) && is_integer(node.result()->dtype()));
}

// A trace ends at a layer or a norm: what they give is a measurement, not a count or an angle.
bool is_measurement(const Value& value) {
  const Node* source = value.producer();
  return source != nullptr && (is_layer(*source) || source->is_any({&kLayerNorm, &kRmsNorm}));
}

bool is_sum(const Node& node) {
  return node.is(kScan) ||
         (node.is(kReduce) && (node.get(attr::kReduction) == Reduction::kSum ||
                               node.get(attr::kReduction) == Reduction::kProduct));
}

// The value that this operand goes into; null for an output of the model.
const Value* result_of_use(const Node& node, std::size_t operand) {
  const Node* owner = node.is(kYield) ? node.graph().owner() : &node;
  if (owner == nullptr) {
    return nullptr;
  }
  const std::size_t place = node.is_any({&kYield, &kFor, &kWhile}) ? operand : 0;
  // The first operand of a `while`, and of its yield, is the condition.
  return owner->results().at(owner->is(kWhile) ? place - 1 : place);
}

bool is_carried(const Node& node, std::size_t operand) {
  const Node* owner = node.is(kYield) ? node.graph().owner() : &node;
  return owner != nullptr && owner->is_any({&kFor, &kWhile}) && operand < owner->operands().size();
}

}  // namespace

HalfHazards::HalfHazards(const Graph& graph, DType dtype,
                         const std::unordered_map<const Value*, double>& observed)
    : dtype_(dtype), limit_(dtype == DType::kF16 ? kLargestF16 : kLargestBF16), magnitudes_(graph) {
  for (const auto& [value, largest] : observed) {
    if (!(largest * kObservedHeadroom < limit_)) {
      observed_large_.insert(value);
    }
  }
  std::vector<const Node*> nodes;
  walk(graph, [&](const Node& node) { nodes.push_back(&node); });
  for (const Node* node : std::views::reverse(nodes)) {
    trace_needs(*node);
    const Node* owner = node->graph().owner();
    if (node->previous() == nullptr && owner != nullptr && is_fusion(owner->op())) {
      for (const Value* argument : node->graph().arguments()) {
        inherit_needs(*argument, *owner->operand(argument->index()));
      }
    }
  }
}

// What a fusion's body needs of an argument, the fusion needs of that operand.
void HalfHazards::inherit_needs(const Value& argument, const Value& operand) {
  if (exact_.contains(&argument) && !is_measurement(operand)) {
    exact_.insert(&operand);
  }
  if (unchecked_.contains(&argument)) {
    unchecked_.insert(&operand);
  }
}

// Passes what the node's result needs on to its operands.
void HalfHazards::trace_needs(const Node& node) {
  const bool is_norm = node.is_any({&kLayerNorm, &kRmsNorm});
  const bool adds =
      node.op().traits.moves_data || node.is_any({&kAdd, &kSub, &kMul, &kSelect, &kYield});
  const bool has_residual = node.is_any({&kLinear, &kConv});
  for (std::size_t i = 0; i < node.operands().size(); ++i) {
    const Value* operand = node.operand(i);
    if (operand == nullptr || operand->dtype() != DType::kF32) {
      continue;
    }
    const Value* result = result_of_use(node, i);
    if (!is_measurement(*operand) && (amplifies(node, i) || exact_.contains(result))) {
      exact_.insert(operand);
    }
    if (!is_measurement(*operand) && (is_carried(node, i) || carried_.contains(result))) {
      carried_.insert(operand);
    }
    const bool is_summed = adds || (has_residual && i == kResidualOperand);
    if (is_norm ? i == 0 || i == kNormResidualOperand : is_summed && unchecked_.contains(result)) {
      unchecked_.insert(operand);
    }
  }
}

std::string_view HalfHazards::of_constant(const Value* value) const {
  const double largest = magnitudes_.of(value).bound;
  if (largest > limit_) {
    return "a constant is too large for the type";
  }
  const bool vanishes = dtype_ == DType::kF16 && largest > 0 && largest < kLeastNormalF16;
  return vanishes ? "a constant is too small for the type" : "";
}

std::string_view HalfHazards::of(const Value* value) const {
  if (value == nullptr || value->dtype() != DType::kF32) {
    return "";
  }
  if (exact_.contains(value)) {
    return "it leads to an angle, a root, a divisor or an integer";
  }
  if (carried_.contains(value)) {
    return "it leads to the state of a loop, where roundings would add up";
  }
  if (constant_of(value) != nullptr) {
    return of_constant(value);
  }
  const Magnitude magnitude = magnitudes_.of(value);
  if (magnitude.bound > limit_) {
    return "the weights and constants allow values that would overflow";
  }
  if (observed_large_.contains(value)) {
    return "sample inputs gave values near the type's limit";
  }
  if (magnitude.proved || dtype_ == DType::kBF16) {
    return "";
  }
  if (unchecked_.contains(value)) {
    return "a value of unknown size reaches a norm";
  }
  const Node* source = value->producer();
  const bool is_open_ended =
      source != nullptr && (is_sum(*source) || source->is_any({&kExp, &kPow, &kCast}));
  return is_open_ended ? "a sum, a power or an integer has no known limit" : "";
}

std::string_view HalfHazards::of(const Node& node) const {
  for (std::size_t i = 0; i < node.operands().size(); ++i) {
    const std::string_view hazard = of(node.operand(i));
    const bool may_stay_wide =
        (is_attention(node) && (i == kAttentionBiasOperand || i == kDistanceBiasOperand)) ||
        (node.is(kPackedAttention) && i == kPackedBiasOperand);
    if (!hazard.empty() && !may_stay_wide) {
      return hazard;
    }
  }
  return of(node.result());
}

bool HalfHazards::is_product_safe(const Node& layer) const {
  const Magnitude product = magnitudes_.of_product(layer);
  return product.proved && product.bound <= limit_ && of(layer.operand(kInputOperand)).empty() &&
         of(layer.operand(kWeightOperand)).empty() && of(layer.operand(kBiasOperand)).empty();
}

}  // namespace mxc
