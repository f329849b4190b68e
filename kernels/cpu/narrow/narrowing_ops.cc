#include "kernels/cpu/narrow/narrowing_ops.h"

#include <algorithm>
#include <utility>

#include "ir/inference.h"
#include "ir/ops/normalization.h"
#include "ir/ops/quantization.h"

namespace mxc::cpu {
namespace {

Shape operand_shape(Inference& in) { return in.operand(0).shape; }

// These nodes replace ones whose operands have been checked.
template <Shape (*kResultShape)(Inference&)>
Types infer(Inference& in) {
  const Shape shape = kResultShape(in);
  const NarrowForm form = in.get(kNarrowForm);
  Types types;
  if (form == NarrowForm::kBFloat) {
    types.push_back({.dtype = DType::kBF16, .shape = shape});
  } else if (form != NarrowForm::kNone) {
    types.push_back({.dtype = form == NarrowForm::kI8 ? DType::kI8 : DType::kU8, .shape = shape});
  }
  if (form == NarrowForm::kU8ByRow) {
    Shape rows = shape;
    rows.back() = 1;
    types.push_back({.dtype = DType::kF32, .shape = rows});
    types.push_back({.dtype = DType::kU8, .shape = rows});
  }
  if (form == NarrowForm::kNone || in.get(kKeepsFloats)) {
    types.push_back({.dtype = DType::kF32, .shape = shape});
  }
  return types;
}

constexpr std::array kOwnAttributes{optional(kNarrowForm), optional(kNarrowScale),
                                    optional(kNarrowZeroPoint), optional(kKeepsFloats)};

template <std::size_t kCount>
constexpr auto and_own(const std::array<AttributeSpec, kCount>& producers) {
  std::array<AttributeSpec, kCount + kOwnAttributes.size()> all;
  std::ranges::copy(kOwnAttributes, std::ranges::copy(producers, all.begin()).out);
  return all;
}

constexpr auto kNormAttributes = and_own(std::array{required(attr::kEpsilon)});
constexpr auto kLinearAttributes = and_own(ops::kLinearAttributes);
constexpr auto kConvAttributes = and_own(ops::kConvAttributes);

constexpr Op define(std::string_view name, std::span<const AttributeSpec> attributes,
                    Types (*rule)(Inference&)) {
  return {.name = name,
          .arity = {.required = 1, .most = kFactorsOperand + 1},
          .attributes = attributes,
          .infer = rule};
}

}  // namespace

constexpr Op kNarrow = define("narrow", kOwnAttributes, infer<operand_shape>);
constexpr Op kNarrowingLayerNorm =
    define("layer_norm+narrow", kNormAttributes, infer<operand_shape>);
constexpr Op kNarrowingRmsNorm = define("rms_norm+narrow", kNormAttributes, infer<operand_shape>);
constexpr Op kNarrowingSiluGate = define("silu_gate+narrow", kOwnAttributes, infer<operand_shape>);
constexpr Op kNarrowingQuantizedLinear =
    define("quantized_linear+narrow", kLinearAttributes, infer<ops::linear_shape>);
constexpr Op kNarrowingQuantizedConv =
    define("quantized_conv+narrow", kConvAttributes, infer<ops::convolution_shape>);
constexpr Op kBFloatLinear = define("bf16_linear", kLinearAttributes, infer<ops::linear_shape>);
constexpr Op kBFloatConv = define("bf16_conv", kConvAttributes, infer<ops::convolution_shape>);

const Op* narrowing_op(const Op& producer) {
  using Entry = std::pair<const Op*, const Op*>;
  static constexpr auto kOps = std::to_array<Entry>({
      {&ops::kLayerNorm, &kNarrowingLayerNorm},
      {&ops::kRmsNorm, &kNarrowingRmsNorm},
      {&ops::kSiluGate, &kNarrowingSiluGate},
      {&ops::kQuantizedLinear, &kNarrowingQuantizedLinear},
      {&ops::kQuantizedConv, &kNarrowingQuantizedConv},
      {&kBFloatLinear, &kBFloatLinear},
      {&kBFloatConv, &kBFloatConv},
  });
  const auto* entry = std::ranges::find(kOps, &producer, &Entry::first);
  return entry != kOps.end() ? entry->second : nullptr;
}

}  // namespace mxc::cpu
