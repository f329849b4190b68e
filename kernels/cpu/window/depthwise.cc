#include "kernels/cpu/window/depthwise.h"

#include "ir/ops/convolution.h"
#include "kernels/cpu/matmul/operands.h"
#include "kernels/cpu/simd/convolutions.h"
#include "kernels/cpu/system/parallel.h"
#include "kernels/cpu/window/convolution.h"
#include "kernels/cpu/window/filters.h"
#include "kernels/cpu/window/geometry.h"

namespace mxc::cpu {
namespace {

// The results of a block are still in the L1 cache when they are activated.
constexpr std::int64_t kBlockFloats = 4096;
constexpr std::int64_t kLeastBlockPixels = 16;

class DepthwiseConvolution {
 public:
  DepthwiseConvolution(const Simd& simd, const Node& node, const Filters& filters,
                       const Signature& signature, ScratchPlan& scratch)
      : simd_(&simd),
        filters_(filters, signature, scratch),
        activation_(convolution_activation(node)),
        window_(node, std::span(signature.operand(1).shape).subspan(2), signature),
        taps_(scratch.per_thread<DepthwiseTap>(window_.tap_count())) {}

  void operator()(const Launch& launch) const {
    const float* weights = filters_.data(launch);
    const std::int64_t channels = window_.output_channels;
    const std::int64_t step = round_up(ceil_div(kBlockFloats, channels), kLeastBlockPixels);
    const std::int64_t cost = window_.tap_count() * ceil_div(channels, simd_->lanes);
    parallel_for(launch, window_.output_pixels(), cost, [&](Range share, int thread) {
      for_each_block(share, step, [&](Range pixels) {
        window_.for_each_stretch(pixels, [&](const Stretch& stretch) {
          convolve(launch, weights, stretch, taps_.in(launch, thread));
        });
      });
    });
  }

 private:
  void convolve(const Launch& launch, const float* weights, const Stretch& stretch,
                DepthwiseTap* taps) const {
    const std::int64_t channels = window_.output_channels;
    DepthwiseTap* end = taps;
    window_.for_each_run(stretch, [&](std::int64_t tap, std::int64_t pixel, std::int64_t count) {
      for (std::int64_t i = 0; i < count; ++i) {
        *end++ = {.x = launch.operand<float>(0) + ((pixel + i) * channels),
                  .weights = weights + ((tap + i) * channels)};
      }
    });
    const Rows<float> result{.data = launch.result<float>() + (stretch.pixels.begin * channels),
                             .stride = channels};
    simd_->convolutions->depthwise(
        {.taps = {taps, end},
         .x_stride = window_.input_step(),
         .result = result,
         .epilogue = epilogue_of(launch, channels, activation_).from(stretch.pixels.begin, 0),
         .pixels = stretch.pixels.size(),
         .channels = channels});
    if (activation_ != Activation::kNone && activation_ != Activation::kRelu) {
      simd_->finish(result, result, stretch.pixels.size(), channels, {.activation = activation_});
    }
  }

  const Simd* simd_;
  PreparedFilters filters_;
  Activation activation_;
  WindowGeometry window_;
  ScratchArray<DepthwiseTap> taps_;
};

// From [channel, tap] to [tap, channel].
Packing by_tap(const Simd& simd, const Node& /*node*/, const Extents& shape) {
  const AxisSplit split = split_at(shape, 1);
  return {.format = "depthwise filters",
          .size = element_count(shape),
          .fill = [&simd, split](const void* elements, Range /*parts*/, float* packed) {
            simd.transpose({.data = static_cast<const float*>(elements), .stride = split.inner},
                           {.data = packed, .stride = split.outer}, split.outer, split.inner);
          }};
}

}  // namespace

bool is_depthwise(const Node& node) {
  const std::int64_t groups = node.get(attr::kGroups);
  const Value* weight = node.operand(ops::kWeightOperand);
  return groups > 1 && weight->dim(0) == groups && weight->dim(1) == 1;
}

Kernel make_depthwise_convolution(const Node& node, const KernelContext& context) {
  const Filters filters(node, context, by_tap);
  return {.name = "depthwise",
          .access = {Access::kDense, filters.access()},
          .prepare =
              prepare_as<DepthwiseConvolution>(std::cref(context.simd), std::cref(node), filters)};
}

}  // namespace mxc::cpu
