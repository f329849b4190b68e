// Depthwise convolution on channels-last pixels. A few pixels, and a few vectors of their channels,
// stay in registers while the taps are added to them; the pixels share each load of a weight.
#if defined(MXC_SIMD_DEPTHWISE_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef MXC_SIMD_DEPTHWISE_INL_H
#undef MXC_SIMD_DEPTHWISE_INL_H
#else
#define MXC_SIMD_DEPTHWISE_INL_H
#endif

#include <array>

#include "kernels/cpu/simd/convolutions.h"
#include "kernels/cpu/simd/maps-inl.h"

HWY_BEFORE_NAMESPACE();
namespace mxc::cpu::HWY_NAMESPACE {

// Of the epilogue, it applies the sums and a relu.
template <int kPixels, int kVectors, bool kWhole>
HWY_INLINE void depthwise_tile(const DepthwisePixels& job, std::int64_t first, Step<kWhole> step) {
  std::array<std::array<Vector, kPixels>, kVectors> sums;
  const auto each = [&](const auto& visit) HWY_ATTR {
#pragma GCC unroll 4
    for (int vector = 0; vector < kVectors; ++vector) {
#pragma GCC unroll 4
      for (int pixel = 0; pixel < kPixels; ++pixel) {
        visit(sums[vector][pixel], first + pixel, vector * kLanes);
      }
    }
  };
  const Epilogue& epilogue = job.epilogue;
  each([&](Vector& sum, std::int64_t /*pixel*/, std::int64_t at)
           HWY_ATTR { sum = epilogue.bias != nullptr ? step.load(epilogue.bias + at) : splat(0); });
  for (const DepthwiseTap& tap : job.taps) {
    each([&](Vector& sum, std::int64_t pixel, std::int64_t at) HWY_ATTR {
      sum = hn::MulAdd(step.load(tap.weights + at), step.load(tap.x + (pixel * job.x_stride) + at),
                       sum);
    });
  }
  if (epilogue.residual.data != nullptr) {
    each([&](Vector& sum, std::int64_t pixel, std::int64_t at)
             HWY_ATTR { sum += step.load(epilogue.residual.row(pixel) + at); });
  }
  if (epilogue.activation == Activation::kRelu) {
    each([](Vector& sum, std::int64_t /*pixel*/, std::int64_t /*at*/)
             HWY_ATTR { sum = relu(sum); });
  }
  each([&](Vector& sum, std::int64_t pixel, std::int64_t at)
           HWY_ATTR { step.store(sum, job.result.row(pixel) + at); });
}

template <int kPixels, int kVectors>
HWY_INLINE void depthwise_pixels(const DepthwisePixels& job, std::int64_t first) {
  std::int64_t channel = 0;
  for (; channel + (kVectors * kLanes) <= job.channels; channel += kVectors * kLanes) {
    depthwise_tile<kPixels, kVectors>(job, first, Step<true>{.first = channel, .count = kLanes});
  }
  for_each_step(job.channels - channel, [&](auto step) HWY_ATTR {
    step.first += channel;
    depthwise_tile<kPixels, 1>(job, first, step);
  });
}

HWY_FLATTEN inline void depthwise(const DepthwisePixels& pixels) {
  const DepthwisePixels job = pixels;  // A copy that the stores cannot alias.
  std::int64_t first = 0;
  for (; first + 4 <= job.pixels; first += 4) {
    depthwise_pixels<4, 2>(job, first);
  }
  for (; first < job.pixels; ++first) {
    depthwise_pixels<1, 4>(job, first);
  }
}

}  // namespace mxc::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
