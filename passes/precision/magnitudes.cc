#include "passes/precision/magnitudes.h"

#include <algorithm>
#include <cmath>

#include "ir/folding.h"
#include "ir/ops/control.h"
#include "ir/ops/convolution.h"
#include "ir/ops/dynamic.h"
#include "ir/ops/elementwise.h"
#include "ir/ops/loops.h"
#include "ir/ops/matmul.h"
#include "ir/ops/normalization.h"
#include "ir/ops/packed_attention.h"
#include "ir/ops/pooling.h"
#include "ir/ops/reduction.h"
#include "ir/ops/relative_attention.h"
#include "ir/ops/source.h"
#include "passes/precision/weights.h"

namespace mxc {
namespace {

constexpr Magnitude exactly(double bound) { return {.bound = bound, .proved = true}; }

Magnitude operator+(Magnitude a, Magnitude b) {
  return {.bound = a.bound + b.bound, .proved = a.proved && b.proved};
}

// An unknown factor counts as at least 1, so that it does not hide a huge constant.
Magnitude operator*(Magnitude a, Magnitude b) {
  const auto size = [](Magnitude x) { return x.proved ? x.bound : std::max(x.bound, 1.0); };
  return {.bound = size(a) == 0 || size(b) == 0 ? 0 : size(a) * size(b),
          .proved = a.proved && b.proved};
}

Magnitude count_of(const Dim& length) {
  return length.is_constant() ? exactly(static_cast<double>(length.value())) : Magnitude();
}

Magnitude root_of(Magnitude x) { return {.bound = std::sqrt(x.bound), .proved = x.proved}; }

bool is_norm(const Node& node) { return node.is_any({&ops::kLayerNorm, &ops::kRmsNorm}); }

// A norm's scale or shift as numbers; nothing if it is computed.
std::optional<std::vector<double>> norm_vector(const Node& norm, std::size_t index, double absent) {
  const Value* operand = norm.operand(index);
  if (operand == nullptr) {
    return std::vector(norm.result()->dim(-1).value(), absent);
  }
  const Constant* constant = constant_of(operand);
  return constant != nullptr ? std::optional(constant->load().values<double>()) : std::nullopt;
}

// A row of a norm is scale · u + shift with ‖u‖ ≤ √width, so by Cauchy and Schwarz
// |row · w| ≤ √width · ‖scale · w‖ + |shift · w|. That is far below the bound by elements.
std::optional<double> bound_after_norm(const Node& linear, const Constant& weight) {
  const Node* norm = linear.operand(ops::kInputOperand)->producer();
  if (!linear.is(ops::kLinear) || norm == nullptr || !is_norm(*norm) ||
      !norm->result()->dim(-1).is_constant()) {
    return std::nullopt;
  }
  const auto scale = norm_vector(*norm, ops::kNormScaleOperand, 1);
  const auto shift = norm_vector(*norm, ops::kNormShiftOperand, 0);
  if (!scale || !shift) {
    return std::nullopt;
  }
  const WeightLayout layout = WeightLayout::of(linear);
  std::vector<double> squares(layout.outputs);
  std::vector<double> offsets(layout.outputs);
  for_each_weight(weight.load(), layout, [&](std::int64_t output, std::int64_t input, double w) {
    squares[output] += w * w * (*scale)[input] * (*scale)[input];
    offsets[output] += w * (*shift)[input];
  });
  double bound = 0;
  for (std::int64_t i = 0; i < layout.outputs; ++i) {
    bound = std::max(
        bound, std::sqrt(squares[i] * static_cast<double>(layout.channels)) + std::abs(offsets[i]));
  }
  return bound;
}

// The largest sum of an output channel's absolute weights.
double gain(const Node& layer, const Constant& weight) {
  const WeightLayout layout = WeightLayout::of(layer);
  std::vector<double> sums(layout.outputs);
  for_each_weight(weight.load(), layout, [&](std::int64_t output, std::int64_t, double w) {
    sums[output] += std::abs(w);
  });
  return sums.empty() ? 0 : std::ranges::max(sums);
}

}  // namespace

Magnitudes::Magnitudes(const Graph& graph) {
  walk(graph, [&](const Node& node) {
    for (const Value* result : node.results()) {
      if (result->dtype() != DType::kF32) {
        continue;
      }
      if (node.is(ops::kIf)) {
        const std::size_t i = result->index();
        values_[result] =
            largest_of(Values{node.region(0).results()[i], node.region(1).results()[i]});
      } else if (node.is(ops::kBind)) {
        values_[result] = of(node.region(0).results()[result->index()]);
      } else if (node.is_any({&ops::kFor, &ops::kWhile})) {
        const Value* yielded =
            node.region(0).results()[result->index() + (node.is(ops::kWhile) ? 1 : 0)];
        values_[result] = {.bound = std::max(of(yielded).bound, largest_of(node.operands()).bound)};
      } else if (node.is_any({&ops::kLinear, &ops::kConv})) {
        products_[&node] = infer_product(node) + of(node.operand(ops::kBiasOperand));
        const Activation activation = node.get(attr::kActivation);
        const bool saturates =
            activation == Activation::kSigmoid || activation == Activation::kTanh;
        values_[result] =
            saturates ? exactly(1) : of_product(node) + of(node.operand(ops::kResidualOperand));
      } else {
        values_[result] = infer(node);
      }
    }
  });
}

Magnitude Magnitudes::of(const Value* value) const {
  if (value == nullptr || value->dtype() == DType::kBool) {
    return exactly(value == nullptr ? 0 : 1);
  }
  // The state of a loop starts at its operands, and may grow from there.
  if (const Node* owner = value->producer() == nullptr ? value->graph().owner() : nullptr) {
    return {.bound = largest_of(owner->operands()).bound};
  }
  const auto found = values_.find(value);
  return found != values_.end() ? found->second : Magnitude();
}

Magnitude Magnitudes::of_product(const Node& layer) const { return products_.at(&layer); }

Magnitude Magnitudes::largest_of(std::span<Value* const> values) const {
  Magnitude largest = exactly(0);
  for (const Value* value : values) {
    if (value != nullptr && is_float(value->dtype())) {
      largest = {.bound = std::max(largest.bound, of(value).bound),
                 .proved = largest.proved && of(value).proved};
    }
  }
  return largest;
}

Magnitude Magnitudes::infer_product(const Node& layer) const {
  const Magnitude input = of(layer.operand(ops::kInputOperand));
  const Constant* weight = constant_of(layer.operand(ops::kWeightOperand));
  if (weight == nullptr || !input.proved ||
      (layer.is(ops::kConv) && layer.get(attr::kTransposed))) {
    return {};
  }
  const std::optional<double> bound = bound_after_norm(layer, *weight);
  return bound ? exactly(*bound) : input * exactly(gain(layer, *weight));
}

Magnitude Magnitudes::infer(const Node& node) const {
  using namespace ops;
  const auto operand = [&](std::size_t index) { return of(node.operand(index)); };
  if (node.is(kConstant)) {
    return exactly(largest_magnitude(node.get(attr::kValue)));
  }
  if (node.is_any({&kTanh, &kSigmoid, &kErf, &kSin, &kCos, &kSign, &kSoftmax})) {
    return exactly(1);
  }
  if (is_norm(node)) {
    const Magnitude scale =
        node.operand(kNormScaleOperand) != nullptr ? operand(kNormScaleOperand) : exactly(1);
    return (root_of(count_of(node.result()->dim(-1))) * scale) + operand(kNormShiftOperand);
  }
  if (node.is_any({&kAdd, &kSub})) {
    return operand(0) + operand(1);
  }
  if (node.is_any({&kMul, &kSiluGate})) {
    return operand(0) * operand(1);
  }
  if (const std::optional<double> divisor =
          node.is(kDiv) ? splat_of(node.operand(1)) : std::nullopt) {
    return operand(0) * exactly(1 / std::abs(*divisor));
  }
  if (node.is(kMatmul)) {
    return operand(0) * operand(1) * count_of(node.operand(0)->dim(-1));
  }
  if (node.is(kRope)) {
    return operand(0) * (operand(1) + operand(2));
  }
  if (is_attention(node) || node.is_any({&kPackedAttention, &kCast})) {
    return operand(node.is(kCast) ? 0 : 2);
  }
  Magnitude largest = largest_of(node.operands());
  const bool accumulates = node.is(kReduce) && (node.get(attr::kReduction) == Reduction::kSum ||
                                                node.get(attr::kReduction) == Reduction::kProduct);
  const bool never_grows =
      node.op().traits.moves_data ||
      node.is_any({&kNeg, &kAbs, &kMin, &kMax, &kSelect, &kRelu, &kGelu, &kSilu, &kPool, &kReduce});
  largest.proved = largest.proved && never_grows && !accumulates;
  return largest;
}

}  // namespace mxc
