// What `interpolate` and `grid_sample` call.
#include "ir/ops/resize.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <optional>
#include <vector>

#include "frontends/common/grid_sample.h"
#include "frontends/torch/ops/operands.h"
#include "frontends/torch/ops/table.h"
#include "ir/convert.h"
#include "ir/ops/elementwise.h"
#include "ir/ops/gather.h"
#include "ir/ops/layout.h"
#include "ir/ops/source.h"

namespace mxc::from_torch {
namespace {

constexpr std::int64_t kFirstSpatialAxis = 2;

// ⌊length · scale⌋, with the product rounded to f64.
Dim scaled_length(Call& call, const Dim& length, double scale) {
  constexpr std::int64_t kDenominator = 1024;
  require(scale >= 0x1p-24 && scale <= 0x1p24, "the scale {} is out of range", scale);
  const double numerator = scale * kDenominator;
  if (numerator == std::floor(numerator)) {
    return floor_div(length * static_cast<std::int64_t>(numerator), kDenominator);
  }
  if (length.is_constant()) {
    return convert<std::int64_t>(static_cast<double>(length.value()) * scale);
  }
  const Formula product = size_value(call.builder(), length, DType::kF64) * scale;
  return call.site().bind_size(product.cast(DType::kI64),
                               length * static_cast<std::int64_t>(std::ceil(scale)));
}

// Both have an entry for each axis of x. Without scales, the sizes' ratios are the scales.
struct Target {
  Formula x;
  Shape shape;
  Reals scales;
};

Target read_target(Call& call) {
  const Formula x = call.tensor(call.has("input") ? "input" : "self");
  require_rank_at_least(x, kFirstSpatialAxis + 1, "the input");
  const std::int64_t rank = x->rank() - kFirstSpatialAxis;
  auto scales = call.get<Reals>("scale_factors", {});
  for (const std::string_view name : {"scales", "scales_d", "scales_h", "scales_w"}) {
    if (const auto scale = call.get<double>(name, 0); scale > 0) {
      scales.push_back(scale);
    }
  }
  require(scales.empty() ? call.has("output_size") : std::ssize(scales) == rank,
          "it needs an output size, or a scale for each spatial axis");
  Shape sizes = call.has("output_size") ? read_list<Shape>(call, "output_size", rank) : Shape();
  for (std::int64_t axis = std::ssize(sizes); axis < rank; ++axis) {
    sizes.push_back(scaled_length(call, x->dim(kFirstSpatialAxis + axis), scales[axis]));
  }
  sizes.insert(sizes.begin(), {x->dim(0), x->dim(1)});
  scales.insert(scales.begin(), scales.empty() ? 0 : kFirstSpatialAxis, 1.0);
  return {.x = x, .shape = sizes, .scales = scales};
}

// Whether the scale along an axis is a power of two, with which f32 arithmetic is exact.
bool is_exact(const Target& target, std::int64_t axis) {
  const auto is_power = [](double scale) { return std::exp2(std::ilogb(scale)) == scale; };
  if (!target.scales.empty()) {
    return is_power(target.scales[axis]);
  }
  const Dim& length = target.x->dim(axis);
  const auto ratio = length == 0 ? std::nullopt : divide_exactly(target.shape[axis], length);
  return ratio && ratio->is_constant() && is_power(static_cast<double>(ratio->value()));
}

// Element i reads ⌊i / scale⌋, or ⌊(i + ½) / scale⌋ if kCentred. PyTorch computes that in f32,
// which decides between two neighbours where the quotient is whole.
template <bool kCentred>
Values nearest(Call& call) {
  Builder& builder = call.builder();
  const Target target = read_target(call);
  const Axes axes = axis_range(kFirstSpatialAxis, target.x->rank());
  if (std::ranges::all_of(axes, [&](std::int64_t axis) { return is_exact(target, axis); })) {
    return {builder.create(
        ops::kResize, {target.x},
        {attr::kShape(target.shape), attr::kScales(target.scales),
         attr::kRounding(Rounding::kFloor),
         attr::kCoordinates(kCentred ? Coordinates::kTfHalfPixel : Coordinates::kAsymmetric)})};
  }
  Formula x = target.x;
  for (const std::int64_t axis : axes) {
    builder.assume(at_least(x->dim(axis), 1), "an image that is not empty");
    const Formula index = x.lift(ops::iota(builder, target.shape[axis])).cast(DType::kF32);
    const Formula step = target.scales.empty()
                             ? size_value(builder, x->dim(axis), DType::kF32) /
                                   size_value(builder, target.shape[axis], DType::kF32)
                             : index.number(1 / target.scales[axis]);
    const Formula source = ((kCentred ? index + 0.5 : index) * step).cast(DType::kI64);
    Value* within = source.apply(ops::kMin, size_value(builder, x->dim(axis) - 1));
    x = x.lift(ops::gather(builder, x, within, axis));
  }
  return {x};
}

// With antialiasing, align_corners changes only the scale, to (output - 1) / (input - 1).
Reals corner_scales(const Target& target) {
  Reals scales(target.x->rank(), 1);
  for (std::int64_t axis = kFirstSpatialAxis; axis < target.x->rank(); ++axis) {
    const Shape ends{target.x->dim(axis) - 1, target.shape[axis] - 1};
    require(is_static(ends) && ends[0].value() > 0 && ends[1].value() > 0,
            "antialias with align_corners needs fixed sizes above 1");
    scales[axis] = static_cast<double>(ends[1].value()) / static_cast<double>(ends[0].value());
  }
  return scales;
}

template <Interpolation kMode, bool kAntialias = false>
Values interpolate(Call& call) {
  Target target = read_target(call);
  const bool aligns_corners = call.get<bool>("align_corners");
  if (aligns_corners) {
    target.scales = kAntialias ? corner_scales(target) : Reals();
  }
  // A linear filter copies an axis whose size stays, whatever its scale.
  for (std::int64_t axis = 0; axis < std::ssize(target.scales); ++axis) {
    if ((kAntialias || kMode == Interpolation::kLinear) &&
        target.shape[axis] == target.x->dim(axis)) {
      target.scales[axis] = 1;
    }
  }
  const double cubic_coefficient = kAntialias ? -0.5 : -0.75;
  return {call.builder().create(
      ops::kResize, {target.x},
      {attr::kShape(target.shape), attr::kScales(target.scales), attr::kInterpolation(kMode),
       attr::kCoordinates(aligns_corners && !kAntialias ? Coordinates::kAlignCorners
                                                        : Coordinates::kHalfPixel),
       attr::kCubicCoefficient(cubic_coefficient), attr::kExcludeOutside(kAntialias),
       attr::kAntialias(kAntialias)})};
}

Values sample_grid(Call& call) {
  constexpr std::array kModes{Interpolation::kLinear, Interpolation::kNearest,
                              Interpolation::kCubic};
  const auto mode = call.get<std::int64_t>("interpolation_mode");
  const auto padding = call.get<std::int64_t>("padding_mode");
  require(mode >= 0 && mode <= 2 && padding >= 0 && padding <= 2, "a mode is unknown");
  return {grid_sample(call.builder(), call.tensor("input"), call.tensor("grid"),
                      {.mode = kModes.at(mode),
                       .surroundings = static_cast<Surroundings>(padding),
                       .aligns_corners = call.get<bool>("align_corners")})};
}

// theta · (x, y, 1) or theta · (x, y, z, 1), at the centre of each pixel. A lone pixel is at 0.
Values affine_grid(Call& call) {
  Builder& builder = call.builder();
  const Formula theta = call.tensor("theta");
  const auto shape = call.get<Shape>("size");
  const bool aligns_corners = call.get<bool>("align_corners");
  const std::int64_t rank = std::ssize(shape) - kFirstSpatialAxis;
  require(rank == 2 || rank == 3, "size must have 4 or 5 entries");
  require_rank(theta, 3, "theta");
  const auto column = [&](std::int64_t index) {
    Value* entries = squeeze(builder, ops::slice(builder, theta, 2, index, 1), {2});
    return theta.lift(unsqueeze(builder, entries, axis_range(1, rank + 1))).widened();
  };
  Formula grid = column(rank);
  for (std::int64_t axis = 0; axis < rank; ++axis) {
    const Dim& length = shape[kFirstSpatialAxis + axis];
    const Formula index = grid.lift(positions(builder, length, axis, rank + 1)).cast(grid->dtype());
    const Formula centred = (index * 2.0) - size_value(builder, length - 1, grid->dtype());
    const Formula span =
        size_value(builder, aligns_corners ? max(length - 1, 1) : length, grid->dtype());
    grid = grid + (column(rank - 1 - axis) * (centred / span));
  }
  return {grid.cast(theta->dtype())};
}

constexpr auto kConverters = std::to_array<Converter>({
    {"_upsample_bicubic2d_aa", interpolate<Interpolation::kCubic, true>},
    {"_upsample_bilinear2d_aa", interpolate<Interpolation::kLinear, true>},
    {"_upsample_nearest_exact1d", nearest<true>},
    {"_upsample_nearest_exact2d", nearest<true>},
    {"_upsample_nearest_exact3d", nearest<true>},
    {"affine_grid_generator", affine_grid},
    {"grid_sampler", sample_grid},
    {"grid_sampler_2d", sample_grid},
    {"grid_sampler_3d", sample_grid},
    {"upsample_bicubic2d", interpolate<Interpolation::kCubic>},
    {"upsample_bilinear2d", interpolate<Interpolation::kLinear>},
    {"upsample_linear1d", interpolate<Interpolation::kLinear>},
    {"upsample_nearest1d", nearest<false>},
    {"upsample_nearest2d", nearest<false>},
    {"upsample_nearest3d", nearest<false>},
    {"upsample_trilinear3d", interpolate<Interpolation::kLinear>},
});

}  // namespace

Converters resize_converters() { return kConverters; }

}  // namespace mxc::from_torch
