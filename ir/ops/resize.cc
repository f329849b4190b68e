#include "ir/ops/resize.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "ir/evaluation.h"
#include "ir/inference.h"

namespace mxc::ops {
namespace {

// The scale is a fraction, so that a position that is exactly whole is computed as whole.
struct AxisMap {
  double scale() const { return numerator / denominator; }
  double unscale(double position) const { return position * denominator / numerator; }

  double input_length = 0;
  double output_length = 0;
  double numerator = 1;
  double denominator = 1;
};

double input_position(Coordinates coordinates, const AxisMap& map, double position) {
  const double half_pixel = map.unscale(position + 0.5) - 0.5;
  switch (coordinates) {
    case Coordinates::kHalfPixel:
      break;
    case Coordinates::kHalfPixelSymmetric:
      return half_pixel + ((map.input_length - map.unscale(map.output_length)) / 2);
    case Coordinates::kPytorchHalfPixel:
      return map.output_length > 1 ? half_pixel : 0;
    case Coordinates::kAlignCorners:
      return map.output_length > 1 ? position * (map.input_length - 1) / (map.output_length - 1)
                                   : 0;
    case Coordinates::kAsymmetric:
      return map.unscale(position);
    case Coordinates::kTfHalfPixel:
      return map.unscale(position + 0.5);
  }
  return half_pixel;
}

double nearest(Rounding rounding, double position) {
  switch (rounding) {
    case Rounding::kHalfDown:
      return std::ceil(position - 0.5);
    case Rounding::kHalfUp:
      return std::floor(position + 0.5);
    case Rounding::kCeil:
      return std::ceil(position);
    case Rounding::kFloor:
      break;
  }
  return std::floor(position);
}

std::int64_t nearest_source(Rounding rounding, const AxisMap& map, double position) {
  return std::llround(std::clamp(nearest(rounding, position), 0.0, map.input_length - 1));
}

// The triangle filter, or Keys's cubic one, at a distance.
double filter(const Node& node, double distance) {
  if (node.get(attr::kInterpolation) == Interpolation::kLinear) {
    return std::max(1 - distance, 0.0);
  }
  const double a = node.get(attr::kCubicCoefficient);
  if (distance <= 1) {
    return ((((a + 2) * distance) - (a + 3)) * distance * distance) + 1;
  }
  return distance < 2 ? a * (distance - 1) * (distance - 2) * (distance - 2) : 0;
}

// `sharpness` is below 1 where antialiasing widens the filter.
void add_filter_taps(const Node& node, double position, double sharpness, std::int64_t length,
                     ResizeTaps& taps) {
  const bool exclude_outside = node.get(attr::kExcludeOutside);
  const std::int64_t first = static_cast<std::int64_t>(std::floor(position)) - (taps.count / 2) + 1;
  for (std::int64_t source = first; source < first + taps.count; ++source) {
    const bool excluded = exclude_outside && (source < 0 || source >= length);
    const double distance = std::abs(static_cast<double>(source) - position) * sharpness;
    taps.sources.push_back(std::clamp<std::int64_t>(source, 0, length - 1));
    taps.weights.push_back(excluded ? 0 : filter(node, distance));
  }
  const std::span<double> weights = std::span(taps.weights).last(taps.count);
  const double total = std::accumulate(weights.begin(), weights.end(), 0.0);
  for (double& weight : weights) {
    weight /= total;
  }
}

Types infer_resize(Inference& in) {
  const TensorType& x = in.operand(0);
  const TensorType result{.dtype = x.dtype, .shape = in.get(attr::kShape)};
  const std::vector<double>& scales = in.get(attr::kScales);
  require(result.rank() == x.rank(), "cannot turn {} into {}", x, result);
  require(scales.empty() || scales.size() == x.shape.size(), "needs a scale for each axis of {}",
          x);
  require(std::ranges::all_of(scales, [](double s) { return s >= 0x1p-24 && s <= 0x1p24; }),
          "needs scales from 2^-24 to 2^24");
  if (in.get(attr::kInterpolation) != Interpolation::kNearest) {
    in.float_dtype();
  }
  in.need_sizes(result.shape);
  for (std::int64_t axis = 0; axis < x.rank(); ++axis) {
    if (x.dim(axis) != result.dim(axis)) {
      in.need(at_least(x.dim(axis), 1), "an image that is not empty");
    }
  }
  return {result};
}

template <Wide T>
std::vector<T> resample(const std::vector<T>& values, AxisSplit split, const ResizeTaps& taps) {
  std::vector<T> result;
  for (std::int64_t outer = 0; outer < split.outer; ++outer) {
    for (std::int64_t first = 0; first < std::ssize(taps.sources); first += taps.count) {
      for (std::int64_t inner = 0; inner < split.inner; ++inner) {
        T sum = 0;
        for (std::int64_t tap = first; tap < first + taps.count; ++tap) {
          sum += static_cast<T>(taps.weights[tap]) *
                 values[(((outer * split.length) + taps.sources[tap]) * split.inner) + inner];
        }
        result.push_back(sum);
      }
    }
  }
  return result;
}

Tensors evaluate_resize(const Evaluation& run) {
  const Tensor& x = run.operand(0);
  const Extents target = run.result_shape();
  return visit_wide(x.dtype(), [&]<typename T>() {
    std::vector<T> values = x.values<T>();
    Extents shape = x.shape();
    for (std::int64_t axis = 0; axis < x.rank(); ++axis) {
      const ResizeTaps taps = resize_taps(run.node(), axis, shape[axis], target[axis]);
      if (!taps.is_identity(shape[axis])) {
        values = resample(values, split_at(shape, axis), taps);
        shape[axis] = target[axis];
      }
    }
    return run.result(values);
  });
}

constexpr std::array kAttributes{required(attr::kShape),          optional(attr::kScales),
                                 optional(attr::kInterpolation),  optional(attr::kCoordinates),
                                 optional(attr::kRounding),       optional(attr::kCubicCoefficient),
                                 optional(attr::kExcludeOutside), optional(attr::kAntialias)};

}  // namespace

constexpr Op kResize{.name = "resize",
                     .arity = {.required = 1},
                     .attributes = kAttributes,
                     .infer = infer_resize,
                     .evaluate = evaluate_resize};

bool ResizeTaps::is_identity(std::int64_t input_length) const {
  return count == 1 && sources == identity_permutation(input_length);
}

ResizeTaps resize_taps(const Node& node, std::int64_t axis, std::int64_t input_length,
                       std::int64_t output_length) {
  const std::vector<double>& scales = node.get(attr::kScales);
  AxisMap map{.input_length = static_cast<double>(input_length),
              .output_length = static_cast<double>(output_length)};
  map.numerator = scales.empty() ? map.output_length : scales[axis];
  map.denominator = scales.empty() ? map.input_length : 1;
  if (output_length == 0 || (input_length == output_length && map.scale() == 1)) {
    return {.sources = identity_permutation(output_length),
            .weights = std::vector(output_length, 1.0)};
  }

  const Interpolation mode = node.get(attr::kInterpolation);
  const double sharpness = node.get(attr::kAntialias) ? std::min(map.scale(), 1.0) : 1;
  const double radius = (mode == Interpolation::kCubic ? 2 : 1) / sharpness;
  // The filters are as wide as the scale says, so that must be about the ratio of the lengths.
  require(sharpness == 1 || map.output_length <= 4 * sharpness * map.input_length,
          "cannot antialias from {} to {} elements with the scale {}", input_length, output_length,
          sharpness);
  ResizeTaps taps;
  taps.count = mode == Interpolation::kNearest ? 1 : 2 * std::llround(std::ceil(radius));
  for (std::int64_t i = 0; i < output_length; ++i) {
    const double position =
        input_position(node.get(attr::kCoordinates), map, static_cast<double>(i));
    if (mode == Interpolation::kNearest) {
      taps.sources.push_back(nearest_source(node.get(attr::kRounding), map, position));
      taps.weights.push_back(1);
    } else {
      add_filter_taps(node, position, sharpness, input_length, taps);
    }
  }
  return taps;
}

Extents nearest_sources(Coordinates coordinates, Rounding rounding, std::int64_t input_length,
                        std::int64_t output_length) {
  Extents sources = identity_permutation(output_length);
  if (input_length != output_length) {
    const auto input = static_cast<double>(input_length);
    const auto output = static_cast<double>(output_length);
    const AxisMap map{
        .input_length = input, .output_length = output, .numerator = output, .denominator = input};
    for (std::int64_t& source : sources) {
      source = nearest_source(rounding, map,
                              input_position(coordinates, map, static_cast<double>(source)));
    }
  }
  return sources;
}

bool picks_pixels(const Node& node) {
  const Value* x = node.operand(0);
  const std::vector<double>& scales = node.get(attr::kScales);
  return node.get(attr::kInterpolation) == Interpolation::kNearest && x->rank() >= 3 &&
         x->dim(0) == node.result()->dim(0) && x->dim(-1) == node.result()->dim(-1) &&
         (scales.empty() || (scales.front() == 1 && scales.back() == 1));
}

}  // namespace mxc::ops
