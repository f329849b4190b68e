// Comparing elements with a number, and choosing between them.
#pragma once

#include "ir/formula.h"

namespace mxc::decompose {

// A `select` under NumPy's broadcasting.
Formula choose(Builder& builder, Value* condition, Value* if_true, Value* if_false);
Formula is_below(const Formula& x, double limit);
Formula is_above(const Formula& x, double limit);
Formula is_exactly(const Formula& x, double value);
Formula clamped(const Formula& x, double low, double high);

}  // namespace mxc::decompose
