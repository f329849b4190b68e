#include "kernels/cuda/gemm/packed_weight.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <cstring>
#include <span>
#include <string>
#include <vector>

#include "ir/folding.h"
#include "ir/ops/quantization.h"

namespace mxc::cuda::gemm {
namespace {

using ZeroPoints = std::vector<std::int64_t>;

// What a u8 loses to become an i8. To subtract it is to flip the top bit.
int bias_of(DType dtype) { return dtype == DType::kU8 ? 128 : 0; }

// One for each output channel, as i8; none for floats.
ZeroPoints zero_points_of(const Node& node, const ProductLayout& layout) {
  if (!layout.is_quantized()) {
    return {};
  }
  const Constant* given = constant_of(node.operand(ops::kWeightZeroPointOperand));
  const Tensor stored = given != nullptr ? given->load() : Tensor(layout.dtype, {});
  ZeroPoints zero_points =
      stored.broadcast_to({layout.groups * layout.columns}).values<std::int64_t>();
  for (std::int64_t& zero_point : zero_points) {
    zero_point -= bias_of(layout.dtype);
  }
  return zero_points;
}

// As [groups, columns, taps, channels].
Tensor by_column(const ProductLayout& layout, const Tensor& weight) {
  const std::int64_t taps = layout.taps();
  const Extents strides{layout.columns * layout.channels * taps,
                        layout.channels_first ? taps : layout.channels * taps, 1,
                        layout.channels_first ? layout.columns * taps : taps};
  // A linear weight is copied faster without the axis of its one tap.
  return layout.is_linear
             ? weight.strided_copy({layout.columns, layout.channels},
                                   Extents{strides[1], strides[3]})
             : weight.strided_copy({layout.groups, layout.columns, taps, layout.channels}, strides);
}

// Where each tap begins in a column that is laid out as [phases, steps · kStepBytes].
Extents tap_offsets(const ProductLayout& layout) {
  Extents taps;
  for (const WindowAxis& axis : layout.axes) {
    taps.push_back(axis.taps);
  }
  Extents offsets;
  Extents tap(kAxes);
  do {
    std::int64_t phase = 0;
    std::int64_t number = 0;
    for (int i = 0; i < kAxes; ++i) {
      const WindowAxis& axis = layout.axes[i];
      phase = (phase * axis.phases()) + axis.phase_of(tap[i]);
      number = (number * axis.taps_in_phase()) + (tap[i] / axis.period());
    }
    offsets.push_back((phase * layout.steps() * kStepBytes) +
                      (number / layout.taps_in_run() * layout.run_bytes()) +
                      (number % layout.taps_in_run() * layout.tap_bytes()));
  } while (next_index(tap, taps));
  return offsets;
}

std::int64_t column_count(const ProductLayout& layout) {
  return layout.groups * layout.phases() * layout.columns;
}

std::int64_t matrix_bytes(const ProductLayout& layout) {
  return column_count(layout) * layout.steps() * kStepBytes;
}

std::int32_t centred_sum(std::span<const std::byte> bytes, std::int64_t zero_point) {
  std::int64_t sum = 0;
  for (const std::byte byte : bytes) {
    sum += static_cast<std::int8_t>(byte) - zero_point;
  }
  return static_cast<std::int32_t>(sum);
}

Tensor arrange(const ProductLayout& layout, const ZeroPoints& zero_points, const Tensor& weight) {
  const Tensor columns = by_column(layout, weight);
  const Extents offsets = tap_offsets(layout);
  const std::int64_t phases = layout.phases();
  const std::int64_t steps = layout.steps();
  const std::int64_t tap_bytes = layout.tap_bytes();
  const auto flip = static_cast<std::byte>(bias_of(layout.dtype));
  std::vector<std::int32_t> sums(layout.is_quantized() ? column_count(layout) : 0);
  const auto sum_bytes = std::as_bytes(std::span(sums));
  Tensor packed(DType::kU8, {matrix_bytes(layout) + std::ssize(sum_bytes)});

  const std::byte* from = columns.data();
  std::vector<std::byte> padded(phases * steps * kStepBytes);
  for (std::int64_t channel = 0; channel < layout.groups * layout.columns; ++channel) {
    const std::int64_t zero_point = layout.is_quantized() ? zero_points[channel] : 0;
    std::ranges::fill(padded, static_cast<std::byte>(zero_point));
    for (const std::int64_t offset : offsets) {
      std::transform(from, from + tap_bytes, &padded[offset],
                     [flip](std::byte byte) { return byte ^ flip; });
      from += tap_bytes;
    }
    const std::int64_t column = channel % layout.columns;
    for (std::int64_t phase = 0; phase < phases; ++phase) {
      const std::int64_t matrix = (channel / layout.columns * phases) + phase;
      const auto depth = std::span(padded).subspan(phase * steps * kStepBytes, steps * kStepBytes);
      for (std::int64_t step = 0; step < steps; ++step) {
        const std::int64_t line = (((matrix * steps) + step) * layout.columns) + column;
        std::memcpy(packed.mutable_data() + (line * kStepBytes), &depth[step * kStepBytes],
                    kStepBytes);
      }
      if (layout.is_quantized()) {
        sums[(matrix * layout.columns) + column] = centred_sum(depth, zero_point);
      }
    }
  }
  std::ranges::copy(sum_bytes, packed.mutable_data() + matrix_bytes(layout));
  return packed;
}

// All that `arrange` depends on but the weight.
std::string format_of(const ProductLayout& layout, const ZeroPoints& zero_points) {
  std::string format = fmt::format("gemm {} {} {} {}", layout.groups, layout.channels_first,
                                   layout.taps_in_run(), zero_points);
  for (const WindowAxis& axis : layout.axes) {
    format += fmt::format(" {}:{}", axis.phases(), axis.phase_of(1));
  }
  return format;
}

}  // namespace

PackedWeight::PackedWeight(const Node& node, const ProductLayout& layout,
                           const KernelContext& context)
    : matrix_bytes_(matrix_bytes(layout)) {
  if (!context.device) {
    return;
  }
  const ZeroPoints zero_points = zero_points_of(node, layout);
  matrices_ =
      context.pack(*constant_of(node.operand(ops::kWeightOperand)), format_of(layout, zero_points),
                   [&](const Tensor& weight) { return arrange(layout, zero_points, weight); });
  if (!layout.is_quantized()) {
    return;
  }
  const Extents shape{std::ssize(zero_points)};
  const Tensor scales = constant_of(node.operand(ops::kWeightScaleOperand))->load();
  scales_ = context.device->upload(scales.cast(DType::kF32).broadcast_to(shape).bytes());
  if (std::ranges::count(zero_points, 0) != std::ssize(zero_points)) {
    zero_points_ = context.device->upload(Tensor::from(DType::kI32, shape, zero_points).bytes());
  }
}

void PackedWeight::fill_in(GemmArguments& arguments) const {
  arguments.weight = matrices_.get();
  if (scales_) {
    Quantization& quantization = arguments.quantization;
    quantization.weight_scales = reinterpret_cast<const float*>(scales_.get());
    quantization.weight_sums =
        reinterpret_cast<const std::int32_t*>(matrices_.get() + matrix_bytes_);
    quantization.weight_zero_points = reinterpret_cast<const std::int32_t*>(zero_points_.get());
  }
}

}  // namespace mxc::cuda::gemm
