// The statistics that norms give beside their result.
#pragma once

#include "ir/formula.h"
#include "ir/ops/reduction.h"

namespace mxc::decompose {

// The axes stay, with size 1.
struct Moments {
  Formula mean;
  Formula variance;  // Without Bessel's correction.
};

inline Moments moments_of(Builder& builder, const Formula& x, const Axes& axes) {
  const Formula mean = x.lift(ops::reduce(builder, x, Reduction::kMean, axes));
  const Formula centred = x - mean;
  return {.mean = mean,
          .variance = x.lift(ops::reduce(builder, centred * centred, Reduction::kMean, axes))};
}

}  // namespace mxc::decompose
