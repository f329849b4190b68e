// Pooling over the last kRank axes. What the IR's `pool` cannot say, such as indices or windows of
// several sizes, is gathered and reduced along one axis at a time.
#include "ir/ops/pooling.h"

#include <algorithm>
#include <array>
#include <vector>

#include "frontends/torch/ops/operands.h"
#include "frontends/torch/ops/table.h"
#include "ir/ops/elementwise.h"
#include "ir/ops/gather.h"
#include "ir/ops/layout.h"
#include "ir/ops/reduction.h"
#include "ir/ops/scatter.h"
#include "ir/ops/source.h"

namespace mxc::from_torch {
namespace {

// The windows along one axis, as [..., windows, taps]. A tap that is not part of its window reads
// the nearest one that is.
struct Windows {
  Formula sources;
  Formula is_inside;
};
using AllWindows = std::vector<Windows>;

Windows bounded(const Formula& taps, Value* first, Value* last) {
  const Formula sources = taps.apply(ops::kMax, first).apply(ops::kMin, last);
  return {.sources = sources, .is_inside = sources.apply(ops::kEqual, taps)};
}

Formula read_images(Call& call, std::int64_t rank) {
  const Formula x = call.tensor();
  require(x->rank() == rank + 1 || x->rank() == rank + 2,
          "the input must have rank {} or {}, but it is {}", rank + 1, rank + 2, x->type());
  return x;
}

// Reads the taps: the axis becomes [windows, taps].
Value* gather_windows(Builder& builder, Value* x, Value* sources, std::int64_t axis) {
  if (sources->rank() == 2) {
    return ops::gather(builder, x, sources, axis);
  }
  // Each image and channel has windows of its own.
  const std::int64_t leading = sources->rank() - 2;
  Shape shape = x->shape();
  shape[axis] = sources->dim(-2) * sources->dim(-1);
  Shape sparse = dims_between(sources, 0, leading);
  sparse.resize(x->rank(), 1);
  sparse[axis] = shape[axis];
  Value* places = ops::broadcast(builder, ops::reshape(builder, sources, sparse), shape);
  return replace_axes(builder, ops::gather_elements(builder, x, places, axis), axis, axis + 1,
                      {sources->dim(-2), sources->dim(-1)});
}

// The maxima, and their row-major positions in the image. Going from the last axis to the first
// makes the earliest of equal elements win.
Values max_over(Builder& builder, Value* x, const AllWindows& windows) {
  const std::int64_t first = x->rank() - std::ssize(windows);
  const Shape sizes = dims_between(x, first, x->rank());
  Value* places = ops::reshape(builder, ops::iota(builder, element_count(sizes)), sizes);
  places = ops::broadcast(builder, places, x->shape());
  for (std::int64_t axis = x->rank() - 1; axis >= first; --axis) {
    Value* sources = windows[axis - first].sources;
    Value* taps = gather_windows(builder, x, sources, axis);
    Value* best = ops::arg_reduce(builder, taps, Reduction::kMax, axis + 1, false);
    x = squeeze(builder, ops::reduce(builder, taps, Reduction::kMax, {axis + 1}), {axis + 1});
    places = gather_windows(builder, places, sources, axis);
    places = squeeze(builder, ops::gather_elements(builder, places, best, axis + 1), {axis + 1});
  }
  return {x, places};
}

Formula sum_over(Builder& builder, Formula x, const AllWindows& windows, bool averages) {
  const std::int64_t first = x->rank() - std::ssize(windows);
  for (std::int64_t axis = first; axis < x->rank(); ++axis) {
    const auto& [sources, is_inside] = windows[axis - first];
    Shape shape = is_inside->shape();
    shape.resize(x->rank() + 1 - axis, 1);
    const Formula counts = x.lift(ops::reshape(builder, is_inside, shape));
    Value* taps = choose(builder, counts, gather_windows(builder, x, sources, axis), x.number(0));
    x = x.lift(ops::reduce(builder, taps, Reduction::kSum, {axis + 1}));
    x = averages ? x / ops::reduce(builder, counts.cast(x->dtype()), Reduction::kSum, {1}) : x;
    x = x.lift(squeeze(builder, x, {axis + 1}));
  }
  return x;
}

// The same window at regular steps.
struct Sliding {
  Extents taps;
  ops::Window window;
  bool ceil_mode = false;
};

Sliding read_sliding(Call& call, std::int64_t rank) {
  const auto taps = read_list<Integers>(call, "kernel_size", rank);
  const auto pads = read_list<Shape>(call, "padding", rank, {0});
  return {.taps = taps,
          .window = {.strides = read_list<Integers>(call, "stride", rank, taps),
                     .dilations = read_list<Integers>(call, "dilation", rank, {1}),
                     .pads_before = pads,
                     .pads_after = pads},
          .ceil_mode = call.get<bool>("ceil_mode", false)};
}

Value* pool(Builder& builder, Value* x, Pooling kind, const Sliding& sliding) {
  const bool is_batch = x->rank() == std::ssize(sliding.taps) + 2;
  Value* images = ops::to_channels_last(builder, is_batch ? x : unsqueeze(builder, x, {0}));
  images = ops::pool(builder, images, kind, sliding.taps, sliding.window, sliding.ceil_mode);
  images = ops::to_channels_first(builder, images);
  return is_batch ? images : squeeze(builder, images, {0});
}

AllWindows sliding_windows(Builder& builder, const Value* x, const Sliding& sliding) {
  // The type rule of `pool` checks the window and counts its positions.
  const Value* pooled =
      pool(builder, filled(builder, DType::kF32, x->shape(), 0), Pooling::kMax, sliding);
  AllWindows windows;
  for (std::size_t i = 0; i < sliding.taps.size(); ++i) {
    const std::int64_t axis = x->rank() - std::ssize(sliding.taps) + static_cast<std::int64_t>(i);
    const Formula gap = size_value(builder, sliding.window.dilations[i]);
    const Formula start = (size_value(builder, sliding.window.strides[i]) *
                           positions(builder, pooled->dim(axis), 0, 2)) -
                          size_value(builder, sliding.window.pads_before[i]);
    const Formula skipped = ((gap - 1.0 - start) / gap).apply(ops::kMax, gap.number(0));
    const Formula room = (size_value(builder, x->dim(axis) - 1) - start) / gap;
    windows.push_back(bounded(start + (gap * ops::iota(builder, sliding.taps[i])),
                              start + (skipped * gap), start + (room * gap)));
  }
  return windows;
}

bool wants_indices(Call& call) {
  return call.site().result_count() > 1 && call.site().wants_result(1);
}

template <int kRank>
Values max_pool(Call& call) {
  Builder& builder = call.builder();
  const Formula x = read_images(call, kRank);
  const Sliding sliding = read_sliding(call, kRank);
  if (wants_indices(call)) {
    return max_over(builder, x, sliding_windows(builder, x, sliding));
  }
  return {x->dtype() == DType::kI64 ? max_over(builder, x, sliding_windows(builder, x, sliding))[0]
                                    : pool(builder, x, Pooling::kMax, sliding)};
}

template <int kRank>
Values average_pool(Call& call) {
  Builder& builder = call.builder();
  const Formula x = read_images(call, kRank);
  const Sliding sliding = read_sliding(call, kRank);
  const bool counts_pads = call.get<bool>("count_include_pad", true);
  if (!call.has("divisor_override")) {
    return {pool(builder, x, counts_pads ? Pooling::kPaddedMean : Pooling::kMean, sliding)};
  }
  const Formula sum = sum_over(builder, x.widened(), sliding_windows(builder, x, sliding), false);
  return {(sum / call.operand("divisor_override", sum->dtype())).cast(x->dtype())};
}

// Window i of n, along a length l, reaches from ⌊i·l / n⌋ up to ⌈(i + 1)·l / n⌉.
AllWindows adaptive_windows(Builder& builder, const Value* x, const Shape& sizes) {
  AllWindows windows;
  std::int64_t axis = x->rank() - std::ssize(sizes);
  for (const Dim& size : sizes) {
    const Dim& length = x->dim(axis++);
    builder.assume(at_least(length, 1), "an image that is not empty");
    const Formula span = size_value(builder, length);
    const Formula count = size_value(builder, max(size, 1));
    const Formula scaled = span * positions(builder, size, 0, 2);
    const Formula first = scaled / count;
    const Dim taps = ceil_div(length - 1, max(size, 1)) + 1;
    windows.push_back(
        bounded(first + ops::iota(builder, taps), first, (scaled + span - 1.0) / count));
  }
  return windows;
}

// Equal windows side by side, if the sizes divide the image's.
std::optional<Sliding> as_tiles(const Value* x, const Shape& sizes) {
  Extents taps;
  std::int64_t axis = x->rank() - std::ssize(sizes);
  for (const Dim& size : sizes) {
    const std::optional<Dim> ratio = size == 0 ? std::nullopt : divide_exactly(x->dim(axis), size);
    if (!ratio || !ratio->is_constant()) {
      return std::nullopt;
    }
    taps.push_back(ratio->value());
    ++axis;
  }
  return Sliding{.taps = taps,
                 .window = {.strides = taps,
                            .dilations = Extents(taps.size(), 1),
                            .pads_before = Shape(taps.size()),
                            .pads_after = Shape(taps.size())}};
}

template <int kRank, Pooling kKind>
Values adaptive_pool(Call& call) {
  constexpr bool kIsMax = kKind == Pooling::kMax;
  Builder& builder = call.builder();
  const Formula x = read_images(call, kRank);
  const auto sizes = read_list<Shape>(call, "output_size", kRank);
  if (!wants_indices(call)) {
    if (element_count(sizes) == 1) {
      return {ops::reduce(builder, x, kIsMax ? Reduction::kMax : Reduction::kMean,
                          axis_range(x->rank() - kRank, x->rank()))};
    }
    if (const std::optional<Sliding> tiles = as_tiles(x, sizes)) {
      return {pool(builder, x, kKind, *tiles)};
    }
  }
  const AllWindows windows = adaptive_windows(builder, x, sizes);
  return kIsMax ? max_over(builder, x, windows)
                : Values{sum_over(builder, x.widened(), windows, true).cast(x->dtype())};
}

// With α = (length - taps) / (size - 1) and a sample u for each image and channel, window i starts
// at ⌊(i + u)·α⌋ - ⌊u·α⌋, but the last one ends with the image. In two dimensions the samples come
// as (width, height).
template <int kRank>
Values fractional_max_pool(Call& call) {
  Builder& builder = call.builder();
  const Formula x = read_images(call, kRank);
  const auto taps = read_list<Shape>(call, "kernel_size", kRank);
  const auto sizes = read_list<Shape>(call, "output_size", kRank);
  const std::int64_t first = x->rank() - kRank;
  Value* samples = call.tensor("random_samples");
  require_rank(samples, 3, "the samples");
  samples = ops::slice(builder, samples, 0, 0, first == 2 ? x->dim(0) : 1);
  AllWindows windows;
  for (std::int64_t i = 0; i < kRank; ++i) {
    const Formula column = x.lift(ops::slice(builder, samples, 2, kRank == 2 ? 1 - i : i, 1));
    const Formula u = x.lift(replace_axes(builder, column, 0, 2, dims_between(x, 0, first)));
    const Dim room = x->dim(first + i) - taps[i];
    builder.assume(at_least(room, sizes[i] - 1), "an image with room for its windows");
    const Formula alpha = size_value(builder, room, u->dtype()) /
                          size_value(builder, max(sizes[i] - 1, 1), u->dtype());
    const Formula index = x.lift(ops::iota(builder, sizes[i]));
    const Formula start =
        ((index.cast(u->dtype()) + u) * alpha).cast(DType::kI64) - (u * alpha).cast(DType::kI64);
    const Formula is_last = index.apply(ops::kEqual, size_value(builder, sizes[i] - 1));
    Value* starts = choose(builder, is_last, size_value(builder, room), start);
    const Formula sources = x.lift(unsqueeze(builder, starts, {-1})) + ops::iota(builder, taps[i]);
    windows.push_back(bounded(sources, sources, sources));
  }
  return max_over(builder, x, windows);
}

template <int kRank>
Values max_unpool(Call& call) {
  Builder& builder = call.builder();
  call.ignore("stride");
  call.ignore("padding");
  const Formula x = read_images(call, kRank);
  const Formula indices = call.tensor("indices");
  require_rank(indices, x->rank(), "the indices");
  const auto sizes = read_list<Shape>(call, "output_size", kRank);
  const std::int64_t first = x->rank() - kRank;
  Shape shape = dims_between(x, 0, first);
  shape.push_back(element_count(sizes));
  Value* pixels = ops::scatter(builder, filled(builder, x->dtype(), shape, 0),
                               merge_axes(builder, indices, first, x->rank()),
                               merge_axes(builder, x, first, x->rank()), first);
  return {replace_axes(builder, pixels, first, first + 1, sizes)};
}

constexpr auto kConverters = std::to_array<Converter>({
    {"_adaptive_avg_pool2d", adaptive_pool<2, Pooling::kMean>},
    {"_adaptive_avg_pool3d", adaptive_pool<3, Pooling::kMean>},
    {"adaptive_avg_pool1d", adaptive_pool<1, Pooling::kMean>},
    {"adaptive_avg_pool2d", adaptive_pool<2, Pooling::kMean>},
    {"adaptive_avg_pool3d", adaptive_pool<3, Pooling::kMean>},
    {"adaptive_max_pool1d", adaptive_pool<1, Pooling::kMax>},
    {"adaptive_max_pool2d", adaptive_pool<2, Pooling::kMax>},
    {"adaptive_max_pool3d", adaptive_pool<3, Pooling::kMax>},
    {"avg_pool1d", average_pool<1>},
    {"avg_pool2d", average_pool<2>},
    {"avg_pool3d", average_pool<3>},
    {"fractional_max_pool2d", fractional_max_pool<2>},
    {"fractional_max_pool3d", fractional_max_pool<3>},
    {"max_pool1d", max_pool<1>},
    {"max_pool1d_with_indices", max_pool<1>},
    {"max_pool2d", max_pool<2>},
    {"max_pool2d_with_indices", max_pool<2>},
    {"max_pool3d", max_pool<3>},
    {"max_pool3d_with_indices", max_pool<3>},
    {"max_unpool2d", max_unpool<2>},
    {"max_unpool3d", max_unpool<3>},
});

}  // namespace

Converters pooling_converters() { return kConverters; }

}  // namespace mxc::from_torch
