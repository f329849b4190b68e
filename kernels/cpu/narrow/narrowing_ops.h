// Ops of this back end alone, whose kernels narrow their result while it is in the L1 cache: they
// quantise it or round it to bf16, for the product that reads it.
//
// Each takes the operands and attributes of its producer, and those below. Its results are the
// narrow tensor, a scale and a zero point for each row if the form has them, and the producer's own
// result if that is kept. They round as the separate steps do.
#pragma once

#include <array>
#include <cstdint>
#include <string_view>

#include "ir/graph.h"

namespace mxc::cpu {

enum class NarrowForm : std::uint8_t {
  kNone,     // The floats are the only result.
  kU8,       // quantize(x · factors, scale, zero point)
  kI8,       // Likewise.
  kU8ByRow,  // quantize_dynamic(x · factors), for each row. No product has this form.
  kBFloat,
};

inline constexpr auto kNarrowForms =
    std::to_array<std::string_view>({"none", "u8", "i8", "u8_by_row", "bf16"});
inline constexpr AttributeKey<NarrowForm> kNarrowForm{"narrow_form", kNarrowForms};
inline constexpr AttributeKey<double> kNarrowScale{"narrow_scale"};
inline constexpr AttributeKey<std::int64_t> kNarrowZeroPoint{"narrow_zero_point"};
inline constexpr AttributeKey<bool> kKeepsFloats{"keeps_floats"};
// Optional, for the forms of bytes: a vector along the last axis.
inline constexpr std::size_t kFactorsOperand = 8;

// The producer of this one gives its operand.
extern const Op kNarrow;
extern const Op kNarrowingLayerNorm;
extern const Op kNarrowingRmsNorm;
extern const Op kNarrowingSiluGate;  // Its operands have one shape.
extern const Op kNarrowingQuantizedLinear;
extern const Op kNarrowingQuantizedConv;
// `linear` and `conv` on a bf16 input and a constant bf16 weight. Sums and epilogue are in f32.
extern const Op kBFloatLinear;
extern const Op kBFloatConv;

// The op above that does the work of `producer`, or null.
const Op* narrowing_op(const Op& producer);

}  // namespace mxc::cpu
