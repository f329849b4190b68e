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

// `places` has, for each spatial axis, coordinates [batch, 1, points] in which pixel i is at i.
// Gives the weighted pixels [batch, channels, points] whose sum is the image there.
Values weighted_pixels(Builder& builder, Value* image, const Values& places,
                       const Sampling& sampling);
// That sum. Both compute 16-bit floats as f32, and leave them so.
Formula sample_image(Builder& builder, Value* image, const Values& places,
                     const Sampling& sampling);

// The image is [batch, channels, sizes...]. The grid is [batch, output sizes..., coordinates], with
// the innermost axis's coordinate first.
Value* grid_sample(Builder& builder, const Formula& image, const Formula& grid,
                   const Sampling& sampling);
// The grid that theta [batch, rank, rank + 1] makes of the pixels of an image of these sizes.
Value* affine_grid(Builder& builder, Value* theta, const Shape& sizes, bool aligns_corners);

// A size as a scalar of any type.
Formula size_as(Builder& builder, const Dim& size, DType dtype);

}  // namespace mxc::decompose
