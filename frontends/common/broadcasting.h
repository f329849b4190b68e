// NumPy's broadcasting, in which any dimension stretches if it turns out to be 1.
//
// The IR stretches only a constant 1. A symbolic dimension that meets a constant gets an explicit
// `broadcast`, which keeps NumPy's meaning. Two different symbolic dimensions are left to the op,
// which guards that they are equal: stretching either would hide their equality from every pass.
#pragma once

#include <cstdint>

#include "ir/formula.h"

namespace mxc::decompose {

// Prepares operands for an op that broadcasts all but their last `kept_axes` axes.
Values stretch(Builder& builder, Values operands, std::int64_t kept_axes = 0);

// An elementwise op under NumPy's rule.
Formula elementwise(Builder& builder, const Op& op, Values operands);

// Stretches `x`, and never `target`, so that the two can meet in an elementwise op.
Value* stretch_towards(Builder& builder, Value* x, const Shape& target);

}  // namespace mxc::decompose
