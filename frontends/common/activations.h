// The activation functions that ONNX and PyTorch define alike.
#pragma once

#include "ir/formula.h"

namespace mxc::decompose {

inline constexpr double kSeluAlpha = 1.6732632423543772;
inline constexpr double kSeluScale = 1.0507009873554805;

// Of floats or integers.
Formula relu(const Formula& x);
// x where it is not negative or is NaN, and otherwise `negative_part`.
Formula rectify(Builder& builder, const Formula& x, Value* negative_part);

// These take f32 or f64, and keep their relative accuracy where the result is near 0.
Formula elu(Builder& builder, const Formula& x, double alpha);
Formula celu(Builder& builder, const Formula& x, double alpha);
Formula softplus(Builder& builder, const Formula& x);
Formula mish(Builder& builder, const Formula& x);

}  // namespace mxc::decompose
