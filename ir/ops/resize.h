// Resampling, along any axes. The modes have the meanings of ONNX's Resize.
#pragma once

#include <array>
#include <string_view>
#include <vector>

#include "ir/builder.h"
#include "ir/ops/attributes.h"

namespace mxc {
enum class Interpolation : std::uint8_t { kNearest, kLinear, kCubic };
enum class Coordinates : std::uint8_t {
  kHalfPixel,
  kHalfPixelSymmetric,
  kPytorchHalfPixel,
  kAlignCorners,
  kAsymmetric,
  kTfHalfPixel,
};
enum class Rounding : std::uint8_t { kHalfDown, kHalfUp, kFloor, kCeil };
}  // namespace mxc

namespace mxc::attr {
inline constexpr auto kInterpolations =
    std::to_array<std::string_view>({"nearest", "linear", "cubic"});
inline constexpr AttributeKey<Interpolation> kInterpolation{"mode", kInterpolations};
inline constexpr auto kCoordinateModes =
    std::to_array<std::string_view>({"half_pixel", "half_pixel_symmetric", "pytorch_half_pixel",
                                     "align_corners", "asymmetric", "tf_half_pixel"});
inline constexpr AttributeKey<Coordinates> kCoordinates{"coordinates", kCoordinateModes};
inline constexpr auto kRoundings =
    std::to_array<std::string_view>({"half_down", "half_up", "floor", "ceil"});
inline constexpr AttributeKey<Rounding> kRounding{"rounding", kRoundings};
inline constexpr AttributeKey<std::vector<double>> kScales{"scales"};
inline constexpr AttributeKey<double> kCubicCoefficient{"cubic_coefficient"};
inline constexpr AttributeKey<bool> kExcludeOutside{"exclude_outside"};
inline constexpr AttributeKey<bool> kAntialias{"antialias"};
}  // namespace mxc::attr

namespace mxc::ops {

// resize x {shape, scales, mode, coordinates, rounding, cubic_coefficient, exclude_outside,
//           antialias}
// `scales` has an entry for each axis, or is empty for "output length / input length". Only the
// shape is required. Modes other than nearest need floats.
extern const Op kResize;

// Resizing is separable. Along one axis, output element i is the sum over t < count of
// weights[i · count + t] · x[sources[i · count + t]].
struct ResizeTaps {
  bool is_identity(std::int64_t input_length) const;

  std::int64_t count = 1;
  std::vector<std::int64_t> sources;
  std::vector<double> weights;
};
ResizeTaps resize_taps(const Node& node, std::int64_t axis, std::int64_t input_length,
                       std::int64_t output_length);

// The sources of a nearest resize without scales.
Extents nearest_sources(Coordinates coordinates, Rounding rounding, std::int64_t input_length,
                        std::int64_t output_length);

// Whether a `resize` is nearest, and leaves the first and the last axis as they are.
bool picks_pixels(const Node& node);

}  // namespace mxc::ops
