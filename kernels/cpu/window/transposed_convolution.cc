#include "kernels/cpu/window/transposed_convolution.h"

#include <algorithm>
#include <optional>
#include <vector>

#include "kernels/cpu/matmul/gemm.h"
#include "kernels/cpu/matmul/operands.h"
#include "kernels/cpu/matmul/packed_constant.h"
#include "kernels/cpu/support/scratch.h"
#include "kernels/cpu/support/strided_reader.h"
#include "kernels/cpu/system/parallel.h"
#include "kernels/cpu/window/convolution.h"
#include "kernels/cpu/window/geometry.h"

namespace mxc::cpu {
namespace {

// A long line, such as all of a sound, is summed in pieces that stay in the L1 cache.
constexpr std::int64_t kPieceFloats = 4096;

// Here the window runs the other way: WindowAxis::source is where a tap of an input position lands.

// The input position whose tap lands on an output position.
std::optional<std::int64_t> contributor(const WindowAxis& axis, std::int64_t output,
                                        std::int64_t tap) {
  const std::int64_t distance = output - axis.source(0, tap);
  const bool exists =
      distance >= 0 && distance % axis.stride == 0 && distance / axis.stride < axis.input;
  return exists ? std::optional(distance / axis.stride) : std::nullopt;
}

// The input positions whose tap lands among these outputs.
Range contributors(const WindowAxis& axis, std::int64_t tap, Range outputs) {
  const std::int64_t first = axis.source(0, tap);
  return {.begin = std::max<std::int64_t>(ceil_div(outputs.begin - first, axis.stride), 0),
          .end = std::min(ceil_div(outputs.end - first, axis.stride), axis.input)};
}

class TransposedConvolution {
 public:
  TransposedConvolution(const Simd& simd, const Node& node, const PackedConstant& weight,
                        const Signature& signature, ScratchPlan& scratch)
      : simd_(&simd),
        weight_(&weight),
        activation_(convolution_activation(node)),
        window_(node, std::span(signature.operand(1).shape).subspan(2), signature),
        input_pixels_(axes_of(signature.operand(0), 0, signature.operand(0).rank() - 1).size()),
        columns_(window_.tap_count() * window_.output_channels),
        contributions_(scratch.shared<float>(checked_multiply(input_pixels_, columns_))) {}

  void operator()(const Launch& launch) const {
    multiply_in_parallel(*simd_, launch,
                         {.a = {.data = launch.operand<float>(0), .stride = window_.input_channels},
                          .packed_b = weight_->data(launch),
                          .c = {.data = contributions_.in(launch), .stride = columns_},
                          .rows = input_pixels_,
                          .depth = window_.input_channels,
                          .columns = columns_});
    const std::int64_t width = window_.axes.back().output;
    const std::int64_t pieces = ceil_div(width * window_.output_channels, kPieceFloats);
    const auto write = [&](Range tasks, int /*thread*/) {
      for (std::int64_t task = tasks.begin; task < tasks.end; ++task) {
        write_piece(launch, task / pieces, split(width, pieces, task % pieces));
      }
    };
    parallel_for(launch, window_.output_pixels() / width * pieces,
                 width * window_.output_channels / pieces, write);
  }

 private:
  void write_piece(const Launch& launch, std::int64_t line, Range piece) const {
    const auto& [depth, height, width] = window_.axes;
    const std::int64_t channels = window_.output_channels;
    const Rows<float> pixels{.data = launch.result<float>() + (line * width.output * channels),
                             .stride = channels};
    const Rows<const float> contributions{.data = contributions_.in(launch), .stride = columns_};
    std::fill_n(pixels.row(piece.begin), piece.size() * channels, 0.0F);
    const std::int64_t plane = line / height.output;
    for (std::int64_t taps = 0; taps < depth.taps * height.taps; ++taps) {
      const auto z = contributor(depth, plane % depth.output, taps / height.taps);
      const auto y = contributor(height, line % height.output, taps % height.taps);
      if (z && y) {
        const std::int64_t source =
            (((plane / depth.output * depth.input) + *z) * height.input) + *y;
        add_line(contributions.from(source * width.input, taps * width.taps * channels), pixels,
                 piece);
      }
    }
    const Rows<float> sums = pixels.from(piece.begin, 0);
    simd_->finish(
        sums, sums, piece.size(), channels,
        epilogue_of(launch, channels, activation_).from((line * width.output) + piece.begin, 0));
  }

  // `from` has a row for each pixel of an input line, which begins with the taps along that line.
  void add_line(Rows<const float> from, Rows<float> to, Range piece) const {
    const WindowAxis& width = window_.axes.back();
    const std::int64_t channels = window_.output_channels;
    for (std::int64_t tap = 0; tap < width.taps; ++tap) {
      if (const Range inputs = contributors(width, tap, piece); inputs.size() > 0) {
        simd_->add_into_rows(
            from.from(inputs.begin, tap * channels),
            {.data = to.row(width.source(inputs.begin, tap)), .stride = width.stride * channels},
            inputs.size(), channels);
      }
    }
  }

  const Simd* simd_;
  const PackedConstant* weight_;
  Activation activation_;
  WindowGeometry window_;
  std::int64_t input_pixels_;
  std::int64_t columns_;
  ScratchArray<float> contributions_;
};

// From [channel, output channel, tap] to panels whose columns run through [tap, output channel].
PackedConstant pack_filters(const Constant& weight, const KernelContext& context) {
  const AxisSplit split = split_at(weight.shape(), 1);
  const std::int64_t columns = split.length * split.inner;
  const auto fill = [=, &simd = context.simd](const void* elements, Range /*parts*/,
                                              float* packed) {
    std::vector<float> matrix(split.outer * columns);
    StridedReader(
        {.shape = {split.outer, split.inner, split.length}, .strides = {columns, 1, split.inner}})
        .copy(static_cast<const float*>(elements), {.end = std::ssize(matrix)}, matrix.data());
    pack(simd, {.data = matrix.data(), .row_stride = columns, .column_stride = 1}, split.outer,
         columns, packed);
  };
  return {context,
          weight,
          {.format = "transposed filter panels",
           .size = packed_size(context.simd, split.outer, columns),
           .fill = fill}};
}

}  // namespace

Kernel make_transposed_convolution(const Node& node, const Constant& weight,
                                   const KernelContext& context) {
  return {.name = "transposed_gemm",
          .access = {Access::kDense, Access::kPacked},
          .prepare = prepare_as<TransposedConvolution>(std::cref(context.simd), std::cref(node),
                                                       pack_filters(weight, context))};
}

}  // namespace mxc::cpu
