#include "kernels/cpu/window/transposed_convolution.h"

#include <algorithm>
#include <functional>
#include <optional>

#include "ir/ops/convolution.h"
#include "kernels/cpu/matmul/gemm.h"
#include "kernels/cpu/matmul/operands.h"
#include "kernels/cpu/support/scratch.h"
#include "kernels/cpu/support/strided_reader.h"
#include "kernels/cpu/system/parallel.h"
#include "kernels/cpu/window/convolution.h"
#include "kernels/cpu/window/filters.h"
#include "kernels/cpu/window/geometry.h"
#include "kernels/cpu/window/group_products.h"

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

// The columns run through [tap, output channel].
GroupProducts products_of(const Node& node, const Extents& weight) {
  const std::int64_t groups = node.get(attr::kGroups);
  return {.groups = groups, .depth = weight[0] / groups, .columns = split_at(weight, 0).inner};
}

// With one channel in and out of each group, the products are those of single elements. The weight
// is then packed as [tap, channel], and a pixel's contributions lie as if there were one group.
bool is_channelwise(const Node& node, const Extents& weight) {
  return weight[0] > 1 && weight[0] == node.get(attr::kGroups) && weight[1] == 1;
}

class TransposedConvolution {
 public:
  TransposedConvolution(const Simd& simd, const Node& node, const Filters& filters,
                        const Signature& signature, ScratchPlan& scratch)
      : simd_(&simd),
        filters_(filters, signature, scratch),
        products_(products_of(node, signature.operand(1).shape)),
        channelwise_(is_channelwise(node, signature.operand(1).shape)),
        activation_(convolution_activation(node)),
        window_(node, std::span(signature.operand(1).shape).subspan(2), signature),
        input_pixels_(axes_of(signature.operand(0), 0, signature.operand(0).rank() - 1).size()),
        columns_(window_.tap_count() * window_.output_channels),
        contributions_(scratch.shared<float>(checked_multiply(input_pixels_, columns_))) {}

  void operator()(const Launch& launch) const {
    contribute(launch);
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
  void contribute(const Launch& launch) const {
    const Product whole{.a = {.data = launch.operand<float>(0), .stride = window_.input_channels},
                        .packed_b = filters_.data(launch),
                        .c = {.data = contributions_.in(launch), .stride = columns_},
                        .rows = input_pixels_,
                        .depth = window_.input_channels,
                        .columns = columns_};
    if (channelwise_) {
      parallel_for(launch, input_pixels_, columns_,
                   [&](Range pixels, int /*thread*/) { scale_channels(whole, pixels); });
      return;
    }
    if (products_.groups == 1) {
      multiply_in_parallel(*simd_, launch, whole);
      return;
    }
    products_.multiply(*simd_, launch, whole,
                       [&](Range pixels, std::int64_t group, int /*thread*/) {
                         return whole.a.from(pixels.begin, group * products_.depth);
                       });
  }

  static void scale_channels(const Product& whole, Range pixels) {
    for (std::int64_t pixel = pixels.begin; pixel < pixels.end; ++pixel) {
      const std::span channels(whole.a.row(pixel), whole.depth);
      for (std::int64_t first = 0; first < whole.columns; first += whole.depth) {
        std::ranges::transform(channels, std::span(whole.packed_b + first, whole.depth),
                               whole.c.row(pixel) + first, std::multiplies());
      }
    }
  }

  void write_piece(const Launch& launch, std::int64_t line, Range piece) const {
    const auto& [depth, height, width] = window_.axes;
    const std::int64_t channels = window_.output_channels;
    const std::int64_t groups = channelwise_ ? 1 : products_.groups;
    const std::int64_t filters = channels / groups;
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
        for (std::int64_t group = 0; group < groups; ++group) {
          const std::int64_t column = (group * products_.columns) + (taps * width.taps * filters);
          add_line(contributions.from(source * width.input, column),
                   pixels.from(0, group * filters), filters, piece);
        }
      }
    }
    const Rows<float> sums = pixels.from(piece.begin, 0);
    simd_->finish(
        sums, sums, piece.size(), channels,
        epilogue_of(launch, channels, activation_).from((line * width.output) + piece.begin, 0));
  }

  // `from` has a row for each pixel of an input line, which begins with the taps along that line.
  void add_line(Rows<const float> from, Rows<float> to, std::int64_t channels, Range piece) const {
    const WindowAxis& width = window_.axes.back();
    for (std::int64_t tap = 0; tap < width.taps; ++tap) {
      if (const Range inputs = contributors(width, tap, piece); inputs.size() > 0) {
        simd_->add_into_rows(
            from.from(inputs.begin, tap * channels),
            {.data = to.row(width.source(inputs.begin, tap)), .stride = width.stride * to.stride},
            inputs.size(), channels);
      }
    }
  }

  const Simd* simd_;
  PreparedFilters filters_;
  GroupProducts products_;
  bool channelwise_;
  Activation activation_;
  WindowGeometry window_;
  std::int64_t input_pixels_;
  std::int64_t columns_;
  ScratchArray<float> contributions_;
};

// One row of a panel, from a channel's [output channel, tap].
void pack_row(const float* from, std::int64_t taps, std::int64_t filters, Range columns,
              std::span<float> to) {
  std::int64_t tap = columns.begin / filters;
  std::int64_t filter = columns.begin % filters;
  for (float& element : to.first(columns.size())) {
    element = from[(filter * taps) + tap];
    if (++filter == filters) {
      filter = 0;
      ++tap;
    }
  }
  std::ranges::fill(to.subspan(columns.size()), 0.0F);
}

Packing as_taps(const Extents& shape) {
  const AxisSplit split = split_at(shape, 0);
  return {.format = "taps by channels",
          .size = split.length * split.inner,
          .fill = [split](const void* elements, Range /*parts*/, float* packed) {
            const std::int64_t size = split.length * split.inner;
            pack_row(static_cast<const float*>(elements), split.inner, split.length, {.end = size},
                     std::span(packed, size));
          }};
}

Packing as_panels(const Simd& simd, const Node& node, const Extents& shape) {
  if (is_channelwise(node, shape)) {
    return as_taps(shape);
  }
  const GroupProducts form = products_of(node, shape);
  const auto fill = [&simd, form, split = split_at(shape, 1)](const void* elements, Range groups,
                                                              float* packed) {
    for (std::int64_t group = groups.begin; group < groups.end; ++group) {
      const float* from = static_cast<const float*>(elements) + (group * form.depth * form.columns);
      for_each_block({.end = form.columns}, simd.panel_width, [&](Range columns) {
        const std::int64_t width = packed_size(simd, 1, columns.size());
        float* panel = packed + (group * form.group_size(simd)) + (columns.begin * form.depth);
        for (std::int64_t channel = 0; channel < form.depth; ++channel) {
          pack_row(from + (channel * form.columns), split.inner, split.length, columns,
                   std::span(panel + (channel * width), width));
        }
      });
    }
  };
  return {.format = fmt::format("transposed filter panels in {} groups", form.groups),
          .size = form.size(simd),
          .parts = form.groups,
          .fill = fill};
}

}  // namespace

Kernel make_transposed_convolution(const Node& node, const KernelContext& context) {
  const Filters filters(node, context, as_panels);
  return {.name = "transposed_gemm",
          .access = {Access::kDense, filters.access()},
          .prepare =
              prepare_as<TransposedConvolution>(std::cref(context.simd), std::cref(node), filters)};
}

}  // namespace mxc::cpu
