// Reading images at points between their pixels, as gathers from the flattened image.
#pragma once

#include <cstdint>

#include "ir/formula.h"
#include "ir/ops/resize.h"

namespace mxc::decompose {

// What lies around an image.
enum class Surroundings : std::uint8_t { kZeros, kBorder, kReflection };

struct Sampling {
  Interpolation mode = Interpolation::kLinear;
  Surroundings surroundings = Surroundings::kZeros;
  // Whether -1 and 1 are the centres of the outer pixels, and not their outer edges.
  bool aligns_corners = false;
};

// x is [batch, channels, sizes...]. The grid is [batch, output sizes..., coordinates], with the
// innermost axis's coordinate first.
Value* grid_sample(Builder& builder, const Formula& x, const Formula& grid,
                   const Sampling& sampling);

}  // namespace mxc::decompose
