#include "frontends/common/grid_sample.h"

#include <vector>

#include "frontends/common/axes.h"
#include "ir/ops/elementwise.h"
#include "ir/ops/gather.h"
#include "ir/ops/layout.h"
#include "ir/ops/source.h"

namespace mxc::decompose {
namespace {

// For each output point, one pixel that contributes to it. All are [batch, 1, points].
struct Tap {
  Formula position;
  Formula weight;
  Formula is_inside;
};

Formula clamp(const Formula& x, Value* high) {
  return x.apply(ops::kMax, x.number(0)).apply(ops::kMin, high);
}

// Where a place is found in an image whose last pixel is `last`. The mirrors stand at -1 and 1.
Formula bring_inside(const Sampling& sampling, Formula place, const Formula& last) {
  if (sampling.surroundings == Surroundings::kReflection) {
    const double margin = sampling.aligns_corners ? 0 : 0.5;
    const Formula span = (last + (2 * margin)).apply(ops::kMax, last.number(1));
    const Formula phase = (place + margin).apply(ops::kAbs).apply(ops::kRem, span * 2.0);
    place = phase.apply(ops::kMin, (span * 2.0) - phase) - margin;
  }
  return sampling.surroundings == Surroundings::kZeros ? place : clamp(place, last);
}

// Keys's filter, at distances up to 1 and from 1 to 2.
constexpr double kCubicCoefficient = -0.75;
Formula near_weight(const Formula& distance) {
  return (((distance * (kCubicCoefficient + 2)) - (kCubicCoefficient + 3)) * distance * distance) +
         1.0;
}
Formula far_weight(const Formula& distance) {
  return (distance - 1.0) * (distance - 2.0) * (distance - 2.0) * kCubicCoefficient;
}

// The taps along an axis of this length, for coordinates in which -1 and 1 are the image's edges.
std::vector<Tap> axis_taps(Builder& builder, const Sampling& sampling, const Formula& coordinate,
                           const Dim& length) {
  const Formula last_index = coordinate.lift(ops::dims(builder, {length - 1}, {}));
  const Formula last = last_index.cast(coordinate->dtype());
  const Formula unit = (coordinate + 1.0) * 0.5;
  // The cubic filter brings each of its taps inside, and the others the point itself.
  const bool is_cubic = sampling.mode == Interpolation::kCubic;
  Formula place = sampling.aligns_corners ? unit * last : (unit * (last + 1.0)) - 0.5;
  place = is_cubic ? place : bring_inside(sampling, place, last);

  const auto tap = [&](const Formula& pixel, const Formula& weight) {
    const Formula index =
        (is_cubic ? bring_inside(sampling, pixel, last) : pixel).cast(DType::kI64);
    const Formula position = clamp(index, last_index);
    return Tap{
        .position = position, .weight = weight, .is_inside = position.apply(ops::kEqual, index)};
  };
  if (sampling.mode == Interpolation::kNearest) {
    return {tap(place.apply(ops::kRound), place.number(1))};
  }
  const Formula below = place.apply(ops::kFloor);
  const Formula fraction = place - below;
  const Formula rest = place.number(1) - fraction;
  if (!is_cubic) {
    return {tap(below, rest), tap(below + 1.0, fraction)};
  }
  return {tap(below - 1.0, far_weight(fraction + 1.0)), tap(below, near_weight(fraction)),
          tap(below + 1.0, near_weight(rest)), tap(below + 2.0, far_weight(rest + 1.0))};
}

// Every pair of a tap so far and a tap along the next axis, which has this length.
std::vector<Tap> combine(const std::vector<Tap>& outer, const std::vector<Tap>& inner,
                         Value* length) {
  std::vector<Tap> taps;
  for (const Tap& a : outer) {
    for (const Tap& b : inner) {
      taps.push_back({.position = (a.position * length) + b.position,
                      .weight = a.weight * b.weight,
                      .is_inside = a.is_inside.apply(ops::kAnd, b.is_inside)});
    }
  }
  return taps;
}

std::vector<Tap> image_taps(Builder& builder, const Sampling& sampling, const Formula& grid,
                            const Shape& sizes) {
  const std::int64_t rank = std::ssize(sizes);
  Value* points = unsqueeze(builder, merge_axes(builder, grid, 1, rank + 1), {1});
  std::vector<Tap> taps;
  for (std::int64_t axis = 0; axis < rank; ++axis) {
    builder.assume(at_least(sizes[axis], 1), "an image that is not empty");
    Value* coordinate = squeeze(builder, ops::slice(builder, points, 3, rank - 1 - axis, 1), {3});
    const std::vector<Tap> next = axis_taps(builder, sampling, grid.lift(coordinate), sizes[axis]);
    taps = axis == 0 ? next : combine(taps, next, ops::dims(builder, {sizes[axis]}, {}));
  }
  return taps;
}

}  // namespace

Value* grid_sample(Builder& builder, const Formula& x, const Formula& grid,
                   const Sampling& sampling) {
  require(is_float(x->dtype()) && is_float(grid->dtype()) && x->rank() >= 3 && x->rank() <= 5,
          "sampling {} at {} is not supported", x->type(), grid->type());
  require_rank(grid, x->rank(), "the grid");
  builder.assume(equal(grid->dim(0), x->dim(0)), "a grid for each image");
  builder.assume(equal(grid->dim(-1), x->rank() - 2), "a coordinate for each spatial axis");

  const Shape output_sizes = dims_between(grid, 1, grid->rank() - 1);
  const Formula pixels = x.lift(merge_axes(builder, x, 2, x->rank())).widened();
  const Shape shape{x->dim(0), x->dim(1), element_count(output_sizes)};
  Value* sum = nullptr;
  for (const Tap& tap :
       image_taps(builder, sampling, grid.widened(), dims_between(x, 2, x->rank()))) {
    Value* read =
        ops::gather_elements(builder, pixels, ops::broadcast(builder, tap.position, shape), 2);
    Value* pixel = builder.create(ops::kSelect, {tap.is_inside, read, pixels.number(0)});
    const Formula term = tap.weight.cast(pixels->dtype()) * pixel;
    sum = sum == nullptr ? term : term + sum;
  }
  return replace_axes(builder, x.lift(sum).cast(x->dtype()), 2, 3, output_sizes);
}

}  // namespace mxc::decompose
