#include "kernels/cuda/gemm/product_plan.h"

#include <algorithm>
#include <cstdlib>
#include <limits>
#include <string_view>

#include "ir/ops/quantization.h"
#include "kernels/cuda/size_limits.h"
#include "runtime/stream.h"

namespace mxc::cuda::gemm {
namespace {

// Rows are counted in an int, up to the end of their last tile.
constexpr std::int64_t kMostRows = std::numeric_limits<int>::max() - 1024;
// A coordinate is a sum of a few such lengths, in an int.
constexpr std::int64_t kLongestAxis = 1 << 28;

// These are reasoned, and not measured. They do not come from the device, so that the order of a
// sum is the same on each.
constexpr std::int64_t kBlocksWanted = 2 * 132;  // Two for each multiprocessor of an H100.
constexpr std::int64_t kLeastStepsInSplit = 8;
constexpr std::int64_t kStepsWorthALaunch = 24;

int at_most(std::int64_t limit, std::int64_t size, std::string_view what) {
  require(std::abs(size) <= limit, "{} is {}, and the CUDA kernel takes at most {}", what, size,
          limit);
  return static_cast<int>(size);
}

// `origin` is where the window starts in the input, or, if it is transposed, in the output.
Axis make_axis(const WindowAxis& window, std::int64_t input, std::int64_t output,
               std::int64_t origin) {
  at_most(kLongestAxis, origin, "a pad");
  at_most(kLongestAxis, (window.taps - 1) * window.dilation, "the reach of the window");
  Axis axis{.input = at_most(kLongestAxis, input, "an axis of the image"),
            .taps = Divisor(window.taps_in_phase()),
            .output = at_most(kLongestAxis, output, "an axis of the result")};
  if (!window.transposed) {
    at_most(kLongestAxis, (output - 1) * window.stride, "an axis of the padded image");
    axis.positions = Divisor(output);
    axis.stride = window.stride;
    axis.dilation = window.dilation;
    axis.phases[0] = {.taps = axis.taps.value(), .origin = static_cast<int>(origin)};
    return axis;
  }
  // With output - origin = q · stride + phase, tap t reads the input at q - ⌊t · dilation /
  // stride⌋.
  const std::int64_t first = floor_div(-origin, window.stride);
  axis.positions = Divisor(floor_div(output - 1 - origin, window.stride) - first + 1);
  axis.dilation = -(window.period() * window.dilation / window.stride);
  axis.phase_count = Divisor(window.stride);
  axis.output_origin = (first * window.stride) + origin;
  axis.phases.fill({.taps = 0, .origin = 0});
  for (std::int64_t tap = 0; tap < std::min(window.period(), window.taps); ++tap) {
    axis.phases.at(window.phase_of(tap)) = {
        .taps = static_cast<int>(ceil_div(window.taps - tap, window.period())),
        .origin = static_cast<int>(first - (tap * window.dilation / window.stride))};
  }
  return axis;
}

// The stride of an axis of length 1 may be anything, and must not count as misaligned.
std::int64_t byte_stride(const Layout& input, std::size_t axis) {
  return input.shape[axis] > 1 ? input.strides[axis] * byte_width(input.dtype) : 0;
}

void describe_image(GemmArguments& gemm, const Node& node, const ProductLayout& layout,
                    const Signature& signature) {
  const Layout& input = signature.operand(ops::kInputOperand);
  const std::int64_t rank = input.rank() - 2;
  gemm.image_stride = byte_stride(input, 0);
  for (std::int64_t i = 0; i < rank; ++i) {
    const std::int64_t pad = node.get(attr::kPadsBefore)[i].evaluate(signature.bindings);
    Axis& axis = gemm.axes.at(kAxes - rank + i);
    axis = make_axis(layout.axes.at(kAxes - rank + i), input.shape[i + 1],
                     signature.result().shape[i + 1], -pad);
    axis.input_stride = byte_stride(input, i + 1);
  }
}

// Plans the unfolding of the input that `gemm` describes, which then describes the unfolded one.
UnfoldArguments unfold_input(GemmArguments& gemm, const ProductLayout& layout, std::int64_t images,
                             std::int64_t channel_stride) {
  const int width = byte_width(layout.dtype);
  Axis& last = gemm.axes.back();
  UnfoldArguments unfold{.element_bytes = width,
                         .chunks_in_pixel = gemm.chunks_in_tap,
                         .channels = Divisor(layout.channels),
                         .input = last.input,
                         .image_stride = gemm.image_stride / width,
                         .channel_stride = channel_stride};
  if (layout.unfolding == Unfolding::kLastAxis) {
    unfold.taps = last.taps.value();
    unfold.stride = last.stride;
    unfold.dilation = last.dilation;
    unfold.origin = last.phases[0].origin;
    last = {.input = last.output,
            .input_stride = last.input_stride,
            .positions = last.positions,
            .output = last.output};
  }
  std::int64_t stride = layout.run_bytes();
  for (int i = kAxes - 1; i >= 0; --i) {
    Axis& axis = gemm.axes[i];
    unfold.extents[i] = Divisor(std::max(axis.input, 1));
    unfold.axis_strides[i] = axis.input_stride / width;
    axis.input_stride = stride;
    stride = checked_multiply(stride, axis.input);
  }
  gemm.image_stride = stride;
  unfold.chunks = at_most(kMostRows, checked_multiply(images, stride / kChunkBytes),
                          "the number of vectors in the padded input");
  return unfold;
}

int choose_splits(const ProductLayout& layout, std::int64_t tiles) {
  const std::int64_t steps = layout.steps();
  const std::int64_t wanted =
      std::max<std::int64_t>(std::min(kBlocksWanted / tiles, steps / kLeastStepsInSplit), 1);
  std::int64_t share = ceil_div(steps, wanted);
  if (steps - share < kStepsWorthALaunch) {
    share = steps;
  }
  if (layout.is_quantized()) {
    share = std::min<std::int64_t>(share, kMostIntegerSteps);
  }
  return static_cast<int>(ceil_div(steps, share));
}

}  // namespace

Refusal refuse_large_product(const Node& node, const ProductLayout& layout) {
  const Shape& result = node.result()->shape();
  const std::int64_t last = std::ssize(result) - 1;
  for (std::int64_t axis = 1; axis < last && !layout.is_linear; ++axis) {
    if (Refusal reason = refuse_beyond(
            node, {{"an axis of the image", {node.operand(0)->dim(axis)}, kLongestAxis},
                   {"an axis of the result", {result[axis]}, kLongestAxis}})) {
      return reason;
    }
  }
  return refuse_beyond(node, {{"the number of rows or pixels", other_axes(result, last),
                               kMostRows * layout.phases()}});
}

ProductPlan plan_product(const Node& node, const ProductLayout& layout,
                         const Signature& signature) {
  const Layout& input = signature.operand(ops::kInputOperand);
  ProductPlan plan;
  GemmArguments& gemm = plan.gemm;
  gemm.input_dtype = input.dtype;
  gemm.result_dtype = signature.result().dtype;
  gemm.columns = layout.columns;
  gemm.groups = layout.groups;
  gemm.phases = layout.phases();
  gemm.steps = layout.steps();
  gemm.chunks_in_tap = Divisor(layout.run_bytes() / kChunkBytes);
  if (layout.is_linear) {
    gemm.image_stride = layout.tap_bytes();
  } else {
    describe_image(gemm, node, layout, signature);
  }

  const std::int64_t images = layout.is_linear ? input.size() / layout.channels : input.shape[0];
  std::int64_t rows = images;
  for (const Axis& axis : gemm.axes) {
    rows = checked_multiply(rows, axis.positions.value());
  }
  gemm.rows = at_most(kMostRows, rows, "the number of rows or pixels");

  if (layout.unfolding != Unfolding::kNone) {
    plan.unfold = unfold_input(gemm, layout, images, input.strides.back());
    plan.partial_sums_offset =
        round_up(std::int64_t{plan.unfold->chunks} * kChunkBytes, kBufferAlignment);
  }
  const std::int64_t tiles = layout.groups * layout.phases() * ceil_div(rows, kSplitTileSide) *
                             ceil_div(layout.columns, kSplitTileSide);
  gemm.splits = choose_splits(layout, tiles);
  constexpr std::int64_t kTileBytes = sizeof(float) * kSplitTileSide * kSplitTileSide;
  plan.scratch_bytes =
      plan.partial_sums_offset + (gemm.splits > 1 ? tiles * gemm.splits * kTileBytes : 0);
  return plan;
}

}  // namespace mxc::cuda::gemm
