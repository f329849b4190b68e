// Resize, and Upsample before it.
#include "frontends/onnx/ops/resize.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <utility>

#include "frontends/common/axes.h"
#include "frontends/common/grid_sample.h"
#include "frontends/onnx/ops/table.h"
#include "ir/ops/elementwise.h"
#include "ir/ops/layout.h"
#include "ir/ops/resize.h"
#include "ir/ops/source.h"

namespace mxc::from_onnx {
namespace {

// The result's shape, and a scale for each axis unless the shape implies them.
struct Target {
  Shape shape;
  Reals scales;
};

Target from_scales(const Value* x, const Axes& axes, const Reals& scales) {
  require(scales.size() == axes.size(), "there are {} scales for {} axes", scales.size(),
          axes.size());
  Target target{.shape = x->shape(), .scales = Reals(x->rank(), 1)};
  for (std::size_t i = 0; i < axes.size(); ++i) {
    target.shape[axes[i]] = scaled_length(x->dim(axes[i]), scales[i]);
    target.scales[axes[i]] = scales[i];
  }
  return target;
}

enum class AspectPolicy : std::uint8_t { kStretch, kNotLarger, kNotSmaller };

// One scale for all the axes: the least or the greatest of those that the sizes ask for.
Target keep_aspect(const Value* x, const Axes& axes, const Shape& sizes, AspectPolicy policy) {
  constexpr std::string_view kWhat = "with keep_aspect_ratio_policy, each size";
  const Integers from = to_integers(permute(x->shape(), axes), kWhat);
  const Integers to = to_integers(sizes, kWhat);
  Reals ratios;
  for (std::size_t i = 0; i < axes.size(); ++i) {
    require(from[i] > 0 && to[i] > 0, "{} must be positive", kWhat);
    ratios.push_back(static_cast<double>(to[i]) / static_cast<double>(from[i]));
  }
  const auto chosen = (policy == AspectPolicy::kNotLarger ? std::ranges::min_element(ratios)
                                                          : std::ranges::max_element(ratios)) -
                      ratios.begin();
  Target target{.shape = x->shape(), .scales = Reals(x->rank(), 1)};
  for (const std::int64_t axis : axes) {
    // Halves round up.
    target.shape[axis] =
        floor_div((x->dim(axis) * to[chosen] * 2) + from[chosen], Dim(from[chosen]) * 2);
    target.scales[axis] = ratios[chosen];
  }
  return target;
}

Target from_sizes(const Value* x, const Axes& axes, const Shape& sizes, AspectPolicy policy) {
  require(sizes.size() == axes.size(), "there are {} sizes for {} axes", sizes.size(), axes.size());
  if (policy != AspectPolicy::kStretch) {
    return keep_aspect(x, axes, sizes, policy);
  }
  Target target{.shape = x->shape()};
  for (std::size_t i = 0; i < axes.size(); ++i) {
    target.shape[axes[i]] = sizes[i];
  }
  return target;
}

Axes axes_of(Call& call) {
  const std::int64_t rank = call.input(0)->rank();
  return normalize_axes(call.find<Integers>("axes").value_or(axis_range(0, rank)), rank);
}

Target target_of(Call& call) {
  const Value* x = call.input(0);
  const Axes axes = axes_of(call);
  const auto policy = call.get_choice<AspectPolicy>("keep_aspect_ratio_policy",
                                                    {{"stretch", AspectPolicy::kStretch},
                                                     {"not_larger", AspectPolicy::kNotLarger},
                                                     {"not_smaller", AspectPolicy::kNotSmaller}});
  const Reals scales = call.has_input(2) ? call.reals(2) : Reals{};
  const Shape sizes = call.has_input(3) ? call.dims(3) : Shape{};
  require(scales.empty() != sizes.empty(), "it needs either scales or sizes");
  return sizes.empty() ? from_scales(x, axes, scales) : from_sizes(x, axes, sizes, policy);
}

Values resize_to(Call& call, const Target& target, Attributes attributes) {
  attributes.push_back(attr::kShape(target.shape));
  attributes.push_back(attr::kScales(target.scales));
  return {call.builder().create(ops::kResize, {call.input(0)}, attributes)};
}

// Upsample, and Resize in opset 10, have no choice of coordinates or rounding.
Values upsample(Call& call) {
  const Value* x = call.input(0);
  const Reals scales = call.opset() < 9 ? call.get<Reals>("scales") : call.reals(1);
  const Target target = from_scales(x, axis_range(0, x->rank()), scales);
  const auto mode = call.get_choice<Interpolation>(
      "mode", {{"nearest", Interpolation::kNearest}, {"linear", Interpolation::kLinear}});
  require(mode != Interpolation::kNearest ||
              std::ranges::all_of(scales, [](double scale) { return scale >= 1; }),
          "the rounding of a nearest scale below 1 is not specified before opset 11");
  return resize_to(call, target,
                   {attr::kInterpolation(mode), attr::kCoordinates(Coordinates::kAsymmetric),
                    attr::kRounding(Rounding::kFloor)});
}

Formula round_place(const Formula& place, Rounding rounding) {
  if (rounding == Rounding::kFloor || rounding == Rounding::kHalfUp) {
    return (place + (rounding == Rounding::kHalfUp ? 0.5 : 0)).apply(ops::kFloor);
  }
  return (place - (rounding == Rounding::kHalfDown ? 0.5 : 0)).apply(ops::kCeil);
}

// Along each axis, the samples run from one end of the region to the other, where 0 and 1 are the
// first and the last element. Those beyond the input are the extrapolation value.
Value* crop_and_resize(Call& call, Interpolation mode, Rounding rounding, double coefficient) {
  Builder& builder = call.builder();
  const Formula input = call.input(0);
  const Target target = target_of(call);
  require(target.scales.empty(), "tf_crop_and_resize by scales is not supported");
  call.require_default("antialias", 0);
  call.require_default("exclude_outside", 0);
  require(mode != Interpolation::kCubic || coefficient == -0.75,
          "tf_crop_and_resize with cubic_coeff_a={} is not supported", coefficient);
  const Axes axes = axes_of(call);
  const Reals region = call.reals(1);
  require(region.size() == 2 * axes.size(), "the region must have {} entries, not {}",
          2 * axes.size(), region.size());

  Formula x = input.widened();
  Formula is_inside = size_as(builder, 1, DType::kBool);
  for (std::size_t i = 0; i < axes.size(); ++i) {
    const std::int64_t axis = axes[i];
    const Dim& size = target.shape[axis];
    const double start = region[i];
    const double extent = region[axes.size() + i] - start;
    if (start == 0 && extent == 1 && size == x->dim(axis)) {
      continue;
    }
    // A single sample is in the middle.
    const Formula last = size_as(builder, x->dim(axis) - 1, DType::kF64);
    const Formula steps = last.lift(ops::iota(builder, size)).cast(DType::kF64);
    const Formula middle = size_as(builder, max(2 - size, 0), DType::kF64) * 0.5;
    const Formula fraction = (steps + middle) / size_as(builder, max(size - 1, 1), DType::kF64);
    const Formula place = ((fraction * extent) + start) * last;
    const Formula fits = place.number(0)
                             .apply(ops::kLessEqual, place)
                             .apply(ops::kAnd, place.apply(ops::kLessEqual, last));
    is_inside = is_inside.apply(ops::kAnd, along_axis(builder, fits, axis, x->rank()));

    Axes order = axis_range(0, x->rank());
    std::swap(order[axis], order.back());
    Value* lines = ops::transpose(builder, x, order);
    const Shape others = dims_between(lines, 0, x->rank() - 1);
    lines = ops::reshape(builder, lines, {1, element_count(others), x->dim(axis)});
    Value* places = unsqueeze(
        builder, mode == Interpolation::kNearest ? round_place(place, rounding) : place, {0, 1});
    lines = sample_image(builder, lines, {places},
                         {.mode = mode, .surroundings = Surroundings::kBorder});
    x = x.lift(ops::transpose(builder, replace_axes(builder, lines, 0, 2, others), order));
  }
  Value* outside = x.number(call.get_real("extrapolation_value", 0));
  return x.lift(builder.create(ops::kSelect, {is_inside, x, outside})).cast(input->dtype());
}

Values resize(Call& call) {
  if (call.opset() < 11) {
    return upsample(call);
  }
  const auto mode = call.get_choice<Interpolation>("mode", {{"nearest", Interpolation::kNearest},
                                                            {"linear", Interpolation::kLinear},
                                                            {"cubic", Interpolation::kCubic}});
  const auto rounding =
      call.get_choice<Rounding>("nearest_mode", {{"round_prefer_floor", Rounding::kHalfDown},
                                                 {"round_prefer_ceil", Rounding::kHalfUp},
                                                 {"floor", Rounding::kFloor},
                                                 {"ceil", Rounding::kCeil}});
  const double coefficient = call.get_real("cubic_coeff_a", -0.75);
  if (call.find<std::string>("coordinate_transformation_mode") == "tf_crop_and_resize") {
    return {crop_and_resize(call, mode, rounding, coefficient)};
  }
  const auto coordinates = call.get_choice<Coordinates>(
      "coordinate_transformation_mode", {{"half_pixel", Coordinates::kHalfPixel},
                                         {"half_pixel_symmetric", Coordinates::kHalfPixelSymmetric},
                                         {"pytorch_half_pixel", Coordinates::kPytorchHalfPixel},
                                         {"align_corners", Coordinates::kAlignCorners},
                                         {"asymmetric", Coordinates::kAsymmetric},
                                         {"tf_half_pixel_for_nn", Coordinates::kTfHalfPixel}});
  // The region of interest and this value concern tf_crop_and_resize only.
  call.optional_input(1);
  call.ignore("extrapolation_value");
  return resize_to(
      call, target_of(call),
      {attr::kInterpolation(mode), attr::kCoordinates(coordinates), attr::kRounding(rounding),
       attr::kCubicCoefficient(mode == Interpolation::kCubic ? coefficient : 0),
       attr::kExcludeOutside(call.get_flag("exclude_outside")),
       attr::kAntialias(call.get_flag("antialias"))});
}

constexpr auto kConverters = std::to_array<Converter>({
    {"Resize", resize},
    {"Upsample", upsample},
});

}  // namespace

Dim scaled_length(const Dim& length, double scale) {
  require(scale >= 0x1p-24 && scale <= 0x1p24, "a scale of {} is not supported", scale);
  // The convergents of the continued fraction, each with the one before it.
  std::pair<std::int64_t, std::int64_t> numerators{1, 0};
  std::pair<std::int64_t, std::int64_t> denominators{0, 1};
  for (double rest = scale;; rest = 1 / (rest - std::floor(rest))) {
    const auto whole = static_cast<std::int64_t>(rest);
    numerators = {(whole * numerators.first) + numerators.second, numerators.first};
    denominators = {(whole * denominators.first) + denominators.second, denominators.first};
    const double ratio =
        static_cast<double>(numerators.first) / static_cast<double>(denominators.first);
    if (static_cast<float>(ratio) == static_cast<float>(scale)) {
      return floor_div(length * numerators.first, denominators.first);
    }
  }
}

Converters resize_converters() { return kConverters; }

}  // namespace mxc::from_onnx
