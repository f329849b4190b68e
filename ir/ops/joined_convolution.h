// A convolution that reads its image from the pieces of which it is put together.
#pragma once

#include "ir/ops/convolution.h"
#include "ir/ops/resize.h"

namespace mxc::attr {
inline constexpr AttributeKey<Extents> kResized{"resized"};
}  // namespace mxc::attr

namespace mxc::ops {

// joined_conv part, weight, bias?, residual?, parts...
//             {shape, resized, coordinates, rounding, and the attributes of conv}
//   = conv(concat(parts, along the channels), weight, bias, residual)
// `shape` is that of the joined image. The parts whose numbers are in `resized` first get its
// spatial sizes from a nearest `resize` without scales.
extern const Op kJoinedConv;

inline constexpr std::size_t kMostImageParts = 16;

// For these two, a `conv` or a `convolve` has one part.
std::size_t part_count(const Node& node);
constexpr std::size_t part_operand(std::size_t part) {
  return part == 0 ? kInputOperand : kResidualOperand + part;
}

}  // namespace mxc::ops
