// Convolution and pooling. ONNX's images are channels-first, and the IR's are channels-last.
#include "frontends/onnx/ops/window.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <array>

#include "frontends/common/axes.h"
#include "frontends/onnx/ops/patch.h"
#include "frontends/onnx/ops/table.h"
#include "ir/ops/convolution.h"
#include "ir/ops/elementwise.h"
#include "ir/ops/pooling.h"
#include "ir/ops/reduction.h"

namespace mxc::from_onnx {
namespace {

constexpr std::int64_t kFirstSpatialAxis = 2;

enum class AutoPad : std::uint8_t { kNotSet, kValid, kSameUpper, kSameLower };

AutoPad auto_pad_of(Call& call) {
  return call.get_choice<AutoPad>("auto_pad", {{"NOTSET", AutoPad::kNotSet},
                                               {"", AutoPad::kNotSet},
                                               {"VALID", AutoPad::kValid},
                                               {"SAME_UPPER", AutoPad::kSameUpper},
                                               {"SAME_LOWER", AutoPad::kSameLower}});
}

bool is_same(AutoPad mode) { return mode == AutoPad::kSameUpper || mode == AutoPad::kSameLower; }

Shape image_sizes(Call& call) {
  const Value* x = call.input(0);
  require_rank_at_least(x, kFirstSpatialAxis + 1, "the input");
  return dims_between(x, kFirstSpatialAxis, x->rank());
}

// A list with `count` entries, none below `least`, which is also their default.
Integers list_of(Call& call, std::string_view name, std::size_t count, std::int64_t least) {
  Integers list = call.find<Integers>(name).value_or(Integers(count, least));
  require(list.size() == count, "{} must have {} entries, not {}", name, count, list.size());
  require(std::ranges::min(list) >= least, "{} must be at least {}, but is [{}]", name, least,
          fmt::join(list, ", "));
  return list;
}

// Only SAME_UPPER puts the odd element at the end. A negative total goes there whole.
void share_padding(ops::Window& window, std::size_t axis, const Dim& total, AutoPad mode) {
  const Dim shared = max(total, 0);
  window.pads_before[axis] =
      mode == AutoPad::kSameUpper ? floor_div(shared, 2) : shared - floor_div(shared, 2);
  window.pads_after[axis] = total - window.pads_before[axis];
}

// SAME pads so that the output has ⌈size / stride⌉ elements.
ops::Window sliding_window(Call& call, const Shape& taps) {
  ops::Window window = given_window(call, taps.size());
  const Shape sizes = image_sizes(call);
  const AutoPad mode = auto_pad_of(call);
  for (std::size_t axis = 0; is_same(mode) && axis < sizes.size(); ++axis) {
    const std::int64_t stride = window.strides[axis];
    const Dim last_start = (ceil_div(sizes[axis], stride) - 1) * stride;
    share_padding(window, axis, max(last_start + window.reach(axis, taps[axis]) - sizes[axis], 0),
                  mode);
  }
  return window;
}

// The pads trim the full output to `output_shape` or, for SAME, to size · stride.
ops::Window transposed_window(Call& call, const Shape& taps) {
  ops::Window window = given_window(call, taps.size());
  const Shape sizes = image_sizes(call);
  const AutoPad mode = auto_pad_of(call);
  const Integers extra = list_of(call, "output_padding", sizes.size(), 0);
  const std::optional<Integers> wanted = call.find<Integers>("output_shape");
  require(!wanted || wanted->size() == sizes.size(), "output_shape must have {} entries",
          sizes.size());
  for (std::size_t axis = 0; axis < sizes.size(); ++axis) {
    if (wanted || is_same(mode)) {
      const std::int64_t stride = window.strides[axis];
      const Dim full = ((sizes[axis] - 1) * stride) + window.reach(axis, taps[axis]) + extra[axis];
      share_padding(window, axis, full - (wanted ? (*wanted)[axis] : sizes[axis] * stride), mode);
    }
    window.pads_after[axis] = window.pads_after[axis] - extra[axis];
  }
  return window;
}

template <bool kTransposed>
Values convolution(Call& call) {
  Builder& builder = call.builder();
  Value* x = call.input(0);
  Value* weight = call.input(1);
  const ops::Window window = convolution_window(call, weight, kTransposed);
  Value* result =
      ops::conv(builder, ops::to_channels_last(builder, x), weight, call.optional_input(2), window,
                call.get_integer("group", 1), kTransposed);
  return {ops::to_channels_first(builder, result)};
}

Integers pool_taps(Call& call) {
  require(call.find<Integers>("kernel_shape").has_value(), "kernel_shape is missing");
  return list_of(call, "kernel_shape", image_sizes(call).size(), 1);
}

Value* pool(Call& call, Value* x, Pooling kind) {
  Builder& builder = call.builder();
  const Integers taps = pool_taps(call);
  const ops::Window window = sliding_window(call, to_shape(taps));
  // With auto_pad, the specification's sizes are the same in both modes.
  const bool ceil_mode = call.get_flag("ceil_mode") && auto_pad_of(call) == AutoPad::kNotSet;
  return ops::to_channels_first(builder, ops::pool(builder, ops::to_channels_last(builder, x), kind,
                                                   taps, window, ceil_mode));
}

Values max_pool(Call& call) {
  const bool is_column_major = call.get_flag("storage_order");
  Value* x = call.input(0);
  Value* maxima = pool(call, x, Pooling::kMax);
  if (!call.wants_output(1)) {
    return {maxima};
  }
  const Integers taps = pool_taps(call);
  return {maxima, positions_of_maxima(call.builder(), x, maxima, taps,
                                      sliding_window(call, to_shape(taps)), is_column_major)};
}

Values average_pool(Call& call) {
  const bool counts_pads = call.get_flag("count_include_pad");
  return {pool(call, call.input(0), counts_pads ? Pooling::kPaddedMean : Pooling::kMean)};
}

// (Σ |x|^p)^(1/p)
template <typename Sum>
Value* lp_norm(Call& call, const Sum& sum) {
  const Formula input = call.input(0);
  const Formula x = input.widened();
  const auto order = static_cast<double>(call.get_integer("p", 2));
  require(is_float(x->dtype()) && order > 0, "it needs floats and a positive p");
  const Formula total = sum(x.apply(ops::kAbs).apply(ops::kPow, x.number(order)));
  return total.apply(ops::kPow, x.number(1 / order)).cast(input->dtype());
}

// A partial window of ceil_mode is padded to the full number of taps, so that the mean gives the
// sum.
Formula window_sums(Call& call, const Formula& x) {
  Builder& builder = call.builder();
  const Integers taps = pool_taps(call);
  ops::Window window = sliding_window(call, to_shape(taps));
  if (call.get_flag("ceil_mode")) {
    const Value* pooled = pool(call, x, Pooling::kMean);
    for (std::int64_t axis = 0; axis < std::ssize(taps); ++axis) {
      const Dim end = ((pooled->dim(kFirstSpatialAxis + axis) - 1) * window.strides[axis]) +
                      window.reach(axis, taps[axis]);
      window.pads_after[axis] =
          max(end - window.pads_before[axis] - x->dim(kFirstSpatialAxis + axis), 0);
    }
  }
  Value* means =
      ops::pool(builder, ops::to_channels_last(builder, x), Pooling::kPaddedMean, taps, window);
  return x.lift(ops::to_channels_first(builder, means)) * static_cast<double>(element_count(taps));
}

Values lp_pool(Call& call) {
  return {lp_norm(call, [&](const Formula& x) { return window_sums(call, x); })};
}

Value* pool_globally(Call& call, Value* x, Reduction kind) {
  const Axes axes =
      axis_range(kFirstSpatialAxis, kFirstSpatialAxis + std::ssize(image_sizes(call)));
  return ops::reduce(call.builder(), x, kind, axes);
}

template <Reduction kKind>
Values global_pool(Call& call) {
  return {pool_globally(call, call.input(0), kKind)};
}

Values global_lp_pool(Call& call) {
  return {lp_norm(
      call, [&](const Formula& x) { return x.lift(pool_globally(call, x, Reduction::kSum)); })};
}

constexpr auto kConverters = std::to_array<Converter>({
    {"AveragePool", average_pool},
    {"Conv", convolution<false>},
    {"ConvTranspose", convolution<true>},
    {"GlobalAveragePool", global_pool<Reduction::kMean>},
    {"GlobalLpPool", global_lp_pool},
    {"GlobalMaxPool", global_pool<Reduction::kMax>},
    {"LpPool", lp_pool},
    {"MaxPool", max_pool},
});

}  // namespace

ops::Window given_window(Call& call, std::size_t rank) {
  const Integers pads = list_of(call, "pads", 2 * rank, 0);
  require(auto_pad_of(call) == AutoPad::kNotSet || std::ranges::max(pads) == 0,
          "pads and auto_pad exclude each other");
  return {.strides = list_of(call, "strides", rank, 1),
          .dilations = list_of(call, "dilations", rank, 1),
          .pads_before = to_shape(std::span(pads).first(rank)),
          .pads_after = to_shape(std::span(pads).last(rank))};
}

ops::Window convolution_window(Call& call, const Value* weight, bool transposed) {
  require_rank(weight, kFirstSpatialAxis + std::ssize(image_sizes(call)), "the weight");
  const Shape taps = dims_between(weight, kFirstSpatialAxis, weight->rank());
  if (call.find<Integers>("kernel_shape")) {
    const Integers declared = list_of(call, "kernel_shape", taps.size(), 1);
    for (std::size_t axis = 0; axis < taps.size(); ++axis) {
      call.builder().assume(equal(declared[axis], taps[axis]),
                            "a kernel_shape that is the weight's");
    }
  }
  return transposed ? transposed_window(call, taps) : sliding_window(call, taps);
}

Converters window_converters() { return kConverters; }

}  // namespace mxc::from_onnx
