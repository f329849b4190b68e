// Functions that the IR has no primitive for. Each is computed in the type of x, f32 or f64, by a
// formula that neither cancels near 0 nor overflows before its result does.
#pragma once

#include <cstdint>

#include "ir/formula.h"

namespace mxc::decompose {

Formula expm1(Builder& builder, const Formula& x);
Formula log1p(Builder& builder, const Formula& x);
Formula tan(Builder& builder, const Formula& x);
Formula asin(Builder& builder, const Formula& x);
Formula acos(Builder& builder, const Formula& x);
Formula atan(Builder& builder, const Formula& x);
Formula sinh(Builder& builder, const Formula& x);
Formula cosh(Builder& builder, const Formula& x);
Formula asinh(Builder& builder, const Formula& x);
Formula acosh(Builder& builder, const Formula& x);
Formula atanh(Builder& builder, const Formula& x);

// On floats of any width.
Value* log_softmax(Builder& builder, Value* input, std::int64_t axis);

}  // namespace mxc::decompose
