// Convolution, and the ops that lay its windows out as columns. PyTorch's images are
// channels-first, and the IR's are channels-last.
#include "ir/ops/convolution.h"

#include <algorithm>
#include <array>

#include "frontends/torch/ops/operands.h"
#include "frontends/torch/ops/table.h"
#include "ir/ops/assembly.h"
#include "ir/ops/elementwise.h"
#include "ir/ops/gather.h"
#include "ir/ops/layout.h"
#include "ir/ops/scatter.h"

namespace mxc::from_torch {
namespace {

ops::Window read_window(Call& call, std::int64_t rank, bool has_named_padding = false) {
  const Shape pads = has_named_padding ? Shape(rank) : read_list<Shape>(call, "padding", rank, {0});
  ops::Window window{.strides = read_list<Integers>(call, "stride", rank, {1}),
                     .dilations = read_list<Integers>(call, "dilation", rank, {1}),
                     .pads_before = pads,
                     .pads_after = pads};
  window.check(rank);
  return window;
}

Value* convolve(Call& call, bool transposed) {
  Builder& builder = call.builder();
  const Formula x = call.tensor("input");
  const Formula weight = call.tensor("weight");
  require_rank_at_least(weight, 3, "the weight");
  const std::int64_t rank = weight->rank() - 2;
  const bool has_named_padding = call.overload() == "padding";
  ops::Window window = read_window(call, rank, has_named_padding);
  const bool keeps_size = has_named_padding && call.get<std::string>("padding", "") == "same";
  call.ignore("output_padding");
  const auto extra = transposed ? read_list<Shape>(call, "output_padding", rank, {0}) : Shape(rank);
  for (std::int64_t axis = 0; axis < rank; ++axis) {
    if (keeps_size) {
      const Dim total = window.reach(axis, weight->dim(axis + 2)) - 1;
      window.pads_before[axis] = floor_div(total, 2);
      window.pads_after[axis] = total - window.pads_before[axis];
    }
    window.pads_after[axis] = window.pads_after[axis] - extra[axis];
  }
  const bool is_batch = x->rank() != rank + 1;
  Value* images = is_batch ? x : unsqueeze(builder, x, {0});
  require_rank(images, rank + 2, "the input");
  Value* result = ops::conv(builder, ops::to_channels_last(builder, images), weight,
                            call.optional_tensor("bias"), window,
                            call.get<std::int64_t>("groups", 1), transposed);
  result = ops::to_channels_first(builder, result);
  return is_batch ? result : squeeze(builder, result, {0});
}

template <bool kTransposed>
Values convolution_as(Call& call) {
  return {convolve(call, kTransposed)};
}

Values convolution(Call& call) {
  for (const std::string_view name :
       {"benchmark", "deterministic", "cudnn_enabled", "allow_tf32"}) {
    call.ignore(name);
  }
  return {convolve(call, call.get<bool>("transposed"))};
}

// The windows over an image of two axes.
struct Patches {
  Shape pads;
  Shape padded_sizes;
  Value* places = nullptr;  // [taps, windows]: row-major positions in the padded image.
};

Patches read_patches(Call& call, const Shape& sizes) {
  Builder& builder = call.builder();
  const ops::Window window = read_window(call, 2);
  const auto taps = read_list<Integers>(call, "kernel_size", 2);
  Patches patches{.pads = window.pads_before, .padded_sizes = {}};
  Formula places = size_value(builder, 0);
  for (std::int64_t axis = 0; axis < 2; ++axis) {
    const Dim length = sizes[axis] + (window.pads_before[axis] * 2);
    const Dim room = length - window.reach(axis, taps[axis]);
    builder.assume(at_least(room, 0), "an image at least as large as its window");
    const Dim count = floor_div(room, window.strides[axis]) + 1;
    places =
        (places * size_value(builder, length)) +
        (size_value(builder, window.dilations[axis]) * positions(builder, taps[axis], axis, 4)) +
        (size_value(builder, window.strides[axis]) * positions(builder, count, axis + 2, 4));
    patches.padded_sizes.push_back(length);
  }
  patches.places = merge_axes(builder, merge_axes(builder, places, 2, 4), 0, 2);
  return patches;
}

// [..., channels, height, width] to [..., channels · taps, windows].
Values image_to_columns(Call& call) {
  Builder& builder = call.builder();
  const Formula x = call.tensor();
  require_rank_at_least(x, 3, "the input");
  const std::int64_t first = x->rank() - 2;
  const Patches patches = read_patches(call, dims_between(x, first, x->rank()));
  Shape pads(first, 0);
  pads.insert(pads.end(), patches.pads.begin(), patches.pads.end());
  Value* pixels =
      merge_axes(builder, ops::pad(builder, x, x.number(0), pads, pads), first, x->rank());
  Value* columns = ops::gather(builder, pixels, patches.places, first);
  return {merge_axes(builder, columns, first - 1, first + 1)};
}

// The other way, adding up where windows overlap.
Values columns_to_image(Call& call) {
  Builder& builder = call.builder();
  const Formula x = call.tensor();
  require_rank_at_least(x, 2, "the input");
  const auto sizes = read_list<Shape>(call, "output_size", 2);
  const Patches patches = read_patches(call, sizes);
  builder.assume(equal(x->dim(-1), patches.places->dim(1)), "a column for each window");
  const std::int64_t first = x->rank() - 1;
  const Dim channels = floor_div(x->dim(-2), max(patches.places->dim(0), 1));
  Value* updates = replace_axes(builder, x, first - 1, x->rank(),
                                {channels, element_count(patches.places->shape())});
  Value* places =
      ops::broadcast(builder, merge_axes(builder, patches.places, 0, 2), updates->shape());
  Shape shape = updates->shape();
  shape.back() = element_count(patches.padded_sizes);
  Value* pixels = ops::scatter(builder, filled(builder, x->dtype(), shape, 0), places, updates,
                               first, ScatterMode::kAdd);
  Value* image = replace_axes(builder, pixels, first, first + 1, patches.padded_sizes);
  for (std::int64_t axis = 0; axis < 2; ++axis) {
    image = ops::slice(builder, image, first + axis, patches.pads[axis], sizes[axis]);
  }
  return {image};
}

constexpr auto kConverters = std::to_array<Converter>({
    {"_convolution", convolution},
    {"col2im", columns_to_image},
    {"conv1d", convolution_as<false>},
    {"conv2d", convolution_as<false>},
    {"conv3d", convolution_as<false>},
    {"conv_transpose1d", convolution_as<true>},
    {"conv_transpose2d", convolution_as<true>},
    {"conv_transpose3d", convolution_as<true>},
    {"convolution", convolution},
    {"im2col", image_to_columns},
});

}  // namespace

Converters convolution_converters() { return kConverters; }

}  // namespace mxc::from_torch
