// Division as Python has it.
#pragma once

#include "ir/formula.h"

namespace mxc::from_torch {

// ⌊a / b⌋, on integers or floats.
Formula floor_quotient(Builder& builder, const Formula& a, const Formula& b);

}  // namespace mxc::from_torch
