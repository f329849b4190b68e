// Ops that address each tap of a sliding window by its position.
#include "frontends/onnx/ops/patch.h"

#include <algorithm>
#include <array>

#include "frontends/common/grid_sample.h"
#include "frontends/onnx/ops/table.h"
#include "frontends/onnx/ops/window.h"
#include "ir/ops/elementwise.h"
#include "ir/ops/gather.h"
#include "ir/ops/layout.h"
#include "ir/ops/matmul.h"
#include "ir/ops/reduction.h"
#include "ir/ops/scatter.h"
#include "ir/ops/source.h"

namespace mxc::from_onnx {
namespace {

Shape spatial_sizes(const Value* x) { return dims_between(x, 2, x->rank()); }

// How many windows fit along each axis.
Shape window_counts(Builder& builder, const Shape& sizes, const Shape& taps,
                    const ops::Window& window) {
  Shape counts;
  for (std::size_t axis = 0; axis < sizes.size(); ++axis) {
    const Dim room = sizes[axis] + window.pads_before[axis] + window.pads_after[axis] -
                     window.reach(axis, taps[axis]);
    builder.assume(at_least(room, 0), "a window that fits its image");
    counts.push_back(floor_div(room, window.strides[axis]) + 1);
  }
  return counts;
}

// Along one axis, the coordinate that each tap of each window reads: i64[taps, windows].
Formula tap_coordinates(Builder& builder, const Shape& taps, const Shape& counts,
                        const ops::Window& window, std::int64_t axis) {
  const std::int64_t rank = std::ssize(taps);
  const auto number = [&](const Dim& size) { return size_as(builder, size, DType::kI64); };
  const Formula offsets =
      number(window.dilations[axis]) * positions(builder, taps[axis], axis, 2 * rank);
  const Formula starts =
      number(window.strides[axis]) * positions(builder, counts[axis], rank + axis, 2 * rank);
  Shape shape = taps;
  shape.insert(shape.end(), counts.begin(), counts.end());
  Value* all = ops::broadcast(builder, offsets + starts - number(window.pads_before[axis]), shape);
  return {builder, ops::reshape(builder, all, {element_count(taps), element_count(counts)})};
}

// Both are [taps, windows]. A tap in the padding gets the position of the nearest pixel.
struct Sources {
  Formula position;
  Formula is_inside;
};

Sources tap_sources(Builder& builder, const Shape& sizes, const Shape& taps, const Shape& counts,
                    const ops::Window& window) {
  Sources sources{.position = size_as(builder, 0, DType::kI64),
                  .is_inside = size_as(builder, 1, DType::kBool)};
  for (std::int64_t axis = 0; axis < std::ssize(sizes); ++axis) {
    const Formula given = tap_coordinates(builder, taps, counts, window, axis);
    const Formula length = size_as(builder, sizes[axis], DType::kI64);
    const Formula nearest = given.apply(ops::kMax, given.number(0)).apply(ops::kMin, length - 1.0);
    sources.position = (sources.position * length) + nearest;
    sources.is_inside = sources.is_inside.apply(ops::kAnd, nearest.apply(ops::kEqual, given));
  }
  return sources;
}

Value* zeros(const Formula& like, Builder& builder, const Shape& shape) {
  return ops::broadcast(builder, like.number(0), shape);
}

// Adds the patches [batch, channels · taps, windows] into the image that they would be cut from.
Values columns_to_image(Call& call) {
  Builder& builder = call.builder();
  const Formula x = call.input(0);
  require_rank(x, 3, "the input");
  const Shape sizes = call.dims(1);
  const Shape taps = to_shape(call.integers(2));
  require(!sizes.empty() && sizes.size() == taps.size(), "the image has {} axes, and the block {}",
          sizes.size(), taps.size());
  const ops::Window window = given_window(call, sizes.size());
  const Shape counts = window_counts(builder, sizes, taps, window);
  builder.assume(equal(x->dim(2), element_count(counts)), "a column for each window");
  builder.assume(at_least(element_count(taps), 1), "a block that is not empty");
  const auto [position, is_inside] = tap_sources(builder, sizes, taps, counts, window);

  const Dim channels = floor_div(x->dim(1), element_count(taps));
  Value* patches = replace_axes(builder, x, 1, 3, {channels, position->dim(0), position->dim(1)});
  patches =
      merge_axes(builder, builder.create(ops::kSelect, {is_inside, patches, x.number(0)}), 2, 4);
  Value* targets = ops::broadcast(builder, merge_axes(builder, position, 0, 2), patches->shape());
  Value* image =
      ops::scatter(builder, zeros(x, builder, {x->dim(0), channels, element_count(sizes)}), targets,
                   patches, 2, ScatterMode::kAdd);
  return {replace_axes(builder, image, 2, 3, sizes)};
}

// The indices are positions in the whole result.
Values max_unpool(Call& call) {
  Builder& builder = call.builder();
  const Formula x = call.input(0);
  require_rank_at_least(x, 3, "the input");
  const auto taps = call.get<Integers>("kernel_shape");
  require(std::ssize(taps) == x->rank() - 2, "kernel_shape must have {} entries", x->rank() - 2);
  const ops::Window window = given_window(call, taps.size());
  Shape shape = dims_between(x, 0, 2);
  for (std::int64_t axis = 0; axis < std::ssize(taps); ++axis) {
    shape.push_back(((x->dim(2 + axis) - 1) * window.strides[axis]) +
                    window.reach(axis, taps[axis]) - window.pads_before[axis] -
                    window.pads_after[axis]);
  }
  shape = call.has_input(2) ? call.dims(2) : shape;
  const Shape flat{element_count(x->shape())};
  Value* indices = ops::reshape(builder, call.input(1), flat);
  Value* result = ops::scatter(builder, zeros(x, builder, {element_count(shape)}), indices,
                               ops::reshape(builder, x, flat), 0);
  return {ops::reshape(builder, result, shape)};
}

// A convolution whose taps are each moved by an offset, and weighted by a mask.
Values deformable_convolution(Call& call) {
  Builder& builder = call.builder();
  const Formula x = call.input(0);
  const Formula weight = call.input(1).widened();
  const ops::Window window = convolution_window(call, weight, /*transposed=*/false);
  const Shape taps = spatial_sizes(weight);
  const Shape counts = window_counts(builder, spatial_sizes(x), taps, window);
  const std::int64_t rank = std::ssize(taps);
  const std::int64_t offset_groups = call.get_integer("offset_group", 1);
  const std::int64_t groups = call.get_integer("group", 1);
  const Dim tap_count = element_count(taps);
  const Dim window_count = element_count(counts);

  // Each group of channels that shares its offsets is an image of its own.
  Value* images = merge_axes(builder, split_axis(builder, x, 1, offset_groups), 0, 2);
  const Shape points{images->dim(0), 1, tap_count * window_count};
  Value* offsets = ops::reshape(builder, call.input(2).widened(),
                                {images->dim(0), tap_count, rank, window_count});
  Values places;
  for (std::int64_t axis = 0; axis < rank; ++axis) {
    const Formula start =
        tap_coordinates(builder, taps, counts, window, axis).cast(offsets->dtype());
    places.push_back(ops::reshape(
        builder, start + squeeze(builder, ops::slice(builder, offsets, 2, axis, 1), {2}), points));
  }
  Formula samples = sample_image(builder, images, places, {});
  if (call.has_input(4)) {
    samples = samples * ops::reshape(builder, call.input(4).widened(), points);
  }

  Value* filters = split_axis(builder, merge_axes(builder, weight, 1, weight->rank()), 0, groups);
  Value* columns =
      ops::reshape(builder, samples, {x->dim(0), groups, filters->dim(2), window_count});
  Formula result = x.lift(merge_axes(builder, ops::matmul(builder, filters, columns), 1, 3));
  if (call.has_input(3)) {
    require_rank(call.input(3), 1, "the bias");
    result = result + along_axis(builder, call.input(3).widened(), 1, 3);
  }
  return {replace_axes(builder, result.cast(x->dtype()), 2, 3, counts)};
}

constexpr auto kConverters = std::to_array<Converter>({
    {"Col2Im", columns_to_image},
    {"DeformConv", deformable_convolution},
    {"MaxUnpool", max_unpool},
});

}  // namespace

Value* positions_of_maxima(Builder& builder, Value* x, Value* maxima, const Extents& taps,
                           const ops::Window& window, bool is_column_major) {
  const Shape sizes = spatial_sizes(x);
  const auto [position, is_inside] =
      tap_sources(builder, sizes, to_shape(taps), spatial_sizes(maxima), window);
  const Formula read(builder,
                     ops::gather(builder, merge_axes(builder, x, 2, x->rank()), position, 2));
  Formula is_best =
      read.apply(ops::kEqual, unsqueeze(builder, merge_axes(builder, maxima, 2, x->rank()), {2}));
  if (is_float(x->dtype())) {
    is_best = is_best.apply(ops::kOr, read.apply(ops::kIsNan));
  }
  const Formula area = size_as(builder, element_count(sizes), DType::kI64);
  Value* candidates =
      builder.create(ops::kSelect, {is_best.apply(ops::kAnd, is_inside), position, area - 1.0});
  Value* first = ops::reduce(builder, candidates, Reduction::kMin, {2});
  if (is_column_major) {
    const Shape reversed_sizes(sizes.rbegin(), sizes.rend());
    Axes reversed = axis_range(0, std::ssize(sizes));
    std::ranges::reverse(reversed);
    Value* numbering = ops::transpose(
        builder, ops::reshape(builder, ops::iota(builder, element_count(sizes)), reversed_sizes),
        reversed);
    first = ops::gather(builder, merge_axes(builder, numbering, 0, numbering->rank()), first, 0);
  }
  Value* channels = ops::reshape(builder, ops::iota(builder, x->dim(0) * x->dim(1)),
                                 {x->dim(0), x->dim(1), 1, 1});
  return ops::reshape(builder, (area * channels) + first, maxima->shape());
}

Converters patch_converters() { return kConverters; }

}  // namespace mxc::from_onnx
