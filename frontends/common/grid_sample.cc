#include "frontends/common/grid_sample.h"

#include <vector>

#include "frontends/common/axes.h"
#include "ir/ops/assembly.h"
#include "ir/ops/elementwise.h"
#include "ir/ops/gather.h"
#include "ir/ops/layout.h"
#include "ir/ops/matmul.h"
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

// The taps along an axis of this length.
std::vector<Tap> axis_taps(Builder& builder, const Sampling& sampling, const Formula& coordinate,
                           const Dim& length) {
  const Formula last_index = coordinate.lift(ops::dims(builder, {length - 1}, {}));
  const Formula last = last_index.cast(coordinate->dtype());
  // The cubic filter brings each of its taps inside, and the others the point itself.
  const bool is_cubic = sampling.mode == Interpolation::kCubic;
  const Formula place = is_cubic ? coordinate : bring_inside(sampling, coordinate, last);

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

}  // namespace

Values weighted_pixels(Builder& builder, Value* image, const Values& places,
                       const Sampling& sampling) {
  // Each axis multiplies the number of taps.
  require(is_float(image->dtype()) && image->rank() >= 3 && image->rank() <= 5,
          "sampling {} is not supported", image->type());
  std::vector<Tap> taps;
  for (std::int64_t axis = 0; axis < image->rank() - 2; ++axis) {
    const Dim& length = image->dim(2 + axis);
    builder.assume(at_least(length, 1), "an image that is not empty");
    const std::vector<Tap> next =
        axis_taps(builder, sampling, Formula(builder, places.at(axis)).widened(), length);
    taps = axis == 0 ? next : combine(taps, next, ops::dims(builder, {length}, {}));
  }
  const Formula pixels = Formula(builder, merge_axes(builder, image, 2, image->rank())).widened();
  const Shape shape{image->dim(0), image->dim(1), places.front()->dim(2)};
  Values terms;
  for (const Tap& tap : taps) {
    Value* read =
        ops::gather_elements(builder, pixels, ops::broadcast(builder, tap.position, shape), 2);
    Value* pixel = builder.create(ops::kSelect, {tap.is_inside, read, pixels.number(0)});
    terms.push_back(tap.weight.cast(pixels->dtype()) * pixel);
  }
  return terms;
}

Formula sample_image(Builder& builder, Value* image, const Values& places,
                     const Sampling& sampling) {
  const Values terms = weighted_pixels(builder, image, places, sampling);
  Formula sum(builder, terms.front());
  for (std::size_t index = 1; index < terms.size(); ++index) {
    sum = sum + terms[index];
  }
  return sum;
}

Value* grid_sample(Builder& builder, const Formula& image, const Formula& grid,
                   const Sampling& sampling) {
  require_rank_at_least(image, 3, "the input");
  require_rank(grid, image->rank(), "the grid");
  require(is_float(grid->dtype()), "the grid must hold floats, not {}", grid->dtype());
  const std::int64_t rank = image->rank() - 2;
  builder.assume(equal(grid->dim(0), image->dim(0)), "a grid for each image");
  builder.assume(equal(grid->dim(-1), rank), "a coordinate for each spatial axis");

  Value* points = unsqueeze(builder, merge_axes(builder, grid.widened(), 1, rank + 1), {1});
  Values places;
  for (std::int64_t axis = 0; axis < rank; ++axis) {
    const Formula coordinate(
        builder, squeeze(builder, ops::slice(builder, points, 3, rank - 1 - axis, 1), {3}));
    const Formula length = size_as(builder, image->dim(2 + axis), coordinate->dtype());
    const Formula unit = (coordinate + 1.0) * 0.5;
    places.push_back(sampling.aligns_corners ? unit * (length - 1.0) : (unit * length) - 0.5);
  }
  return replace_axes(builder, sample_image(builder, image, places, sampling).cast(image->dtype()),
                      2, 3, dims_between(grid, 1, rank + 1));
}

Value* affine_grid(Builder& builder, Value* theta, const Shape& sizes, bool aligns_corners) {
  require_rank(theta, 3, "theta");
  const std::int64_t rank = std::ssize(sizes);
  builder.assume(equal(theta->dim(1), rank), "a row of theta for each spatial axis");
  const Formula matrix = Formula(builder, ops::transpose_matrices(builder, theta)).widened();
  const auto column = [&](Value* x) {
    return ops::reshape(builder, ops::broadcast(builder, x, sizes), {element_count(sizes), 1});
  };
  Values columns;
  for (std::int64_t axis = rank - 1; axis >= 0; --axis) {
    const Formula twice =
        matrix.lift(positions(builder, sizes[axis], axis, rank)).cast(matrix->dtype()) * 2.0;
    const Formula span =
        size_as(builder, max(sizes[axis] - (aligns_corners ? 1 : 0), 1), matrix->dtype());
    columns.push_back(column(((aligns_corners ? twice : twice + 1.0) / span) - 1.0));
  }
  columns.push_back(column(matrix.number(1)));
  Value* grid = ops::matmul(builder, ops::concat(builder, columns, 1), matrix);
  return replace_axes(builder, ops::cast(builder, grid, theta->dtype()), 1, 2, sizes);
}

Formula size_as(Builder& builder, const Dim& size, DType dtype) {
  return Formula(builder, ops::dims(builder, {size}, {})).cast(dtype);
}

}  // namespace mxc::decompose
