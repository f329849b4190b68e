// Vector norms, which distances share.
#pragma once

#include "ir/formula.h"

namespace mxc::from_torch {

// (Σ |x|^order)^(1 / order), with its limits at 0 and ±∞. The axes stay, with size 1.
Formula vector_norm(Builder& builder, const Formula& x, const Axes& axes, double order);

}  // namespace mxc::from_torch
