// The transforms of Winograd's convolution, a vector of channels at a time.
//
// With M(x) the product of (x - p) over the finite points, input row p holds the coefficients of
// M(x) / (x - p), and the row for infinity those of M(x). Output i is the sum of pⁱ times row p,
// and the last one adds the row for infinity. Filter row p evaluates the filter's polynomial at p,
// and divides by M'(p). The rows are in the order 0, a, -a, b, -b, ∞.
#if defined(MXC_SIMD_WINOGRAD_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef MXC_SIMD_WINOGRAD_INL_H
#undef MXC_SIMD_WINOGRAD_INL_H
#else
#define MXC_SIMD_WINOGRAD_INL_H
#endif

#include <array>

#include "kernels/cpu/simd/convolutions.h"
#include "kernels/cpu/simd/maps-inl.h"

HWY_BEFORE_NAMESPACE();
namespace mxc::cpu::HWY_NAMESPACE {

template <std::size_t kCount>
using Line = std::array<Vector, kCount>;

struct TwoOutputs {
  static constexpr std::size_t kOutputs = 2;

  static HWY_INLINE Line<4> filter(const Line<3>& g) {
    const Vector even = g[0] + g[2];
    return {hn::Neg(g[0]), splat(0.5F) * (even + g[1]), splat(0.5F) * (even - g[1]), g[2]};
  }
  static HWY_INLINE Line<4> input(const Line<4>& d) {
    return {d[2] - d[0], d[2] + d[1], d[2] - d[1], d[3] - d[1]};
  }
  static HWY_INLINE Line<2> output(const Line<4>& m) {
    return {m[0] + m[1] + m[2], m[1] - m[2] + m[3]};
  }
};

struct FourOutputs {
  static constexpr std::size_t kOutputs = 4;
  // Their powers are exact floats, and stay nearer to 1 than those of the usual points 1 and 2.
  static constexpr float kA = 0.625F;
  static constexpr float kB = 1.5F;

  static HWY_INLINE Vector plus_times(Vector sum, float factor, Vector x) {
    return hn::MulAdd(splat(factor), x, sum);
  }
  static HWY_INLINE Line<6> filter(const Line<3>& g) {
    constexpr float kGap = (kA * kA) - (kB * kB);
    const Vector scale_a = splat(1 / (2 * kA * kA * kGap));
    const Vector scale_b = splat(-1 / (2 * kB * kB * kGap));
    const Vector even_a = plus_times(g[0], kA * kA, g[2]);
    const Vector even_b = plus_times(g[0], kB * kB, g[2]);
    return {splat(1 / (kA * kA * kB * kB)) * g[0],   scale_a * plus_times(even_a, kA, g[1]),
            scale_a * plus_times(even_a, -kA, g[1]), scale_b * plus_times(even_b, kB, g[1]),
            scale_b * plus_times(even_b, -kB, g[1]), g[2]};
  }
  static HWY_INLINE Line<6> input(const Line<6>& d) {
    const Vector even_a = plus_times(d[4], -kB * kB, d[2]);
    const Vector odd_a = plus_times(d[3], -kB * kB, d[1]);
    const Vector even_b = plus_times(d[4], -kA * kA, d[2]);
    const Vector odd_b = plus_times(d[3], -kA * kA, d[1]);
    constexpr float kMiddle = -((kA * kA) + (kB * kB));
    constexpr float kLast = kA * kA * kB * kB;
    return {plus_times(plus_times(d[4], kMiddle, d[2]), kLast, d[0]),
            plus_times(even_a, kA, odd_a),
            plus_times(even_a, -kA, odd_a),
            plus_times(even_b, kB, odd_b),
            plus_times(even_b, -kB, odd_b),
            plus_times(plus_times(d[5], kMiddle, d[3]), kLast, d[1])};
  }
  static HWY_INLINE Line<4> output(const Line<6>& m) {
    const Vector even_a = m[1] + m[2];
    const Vector odd_a = m[1] - m[2];
    const Vector even_b = m[3] + m[4];
    const Vector odd_b = m[3] - m[4];
    return {m[0] + even_a + even_b, plus_times(splat(kA) * odd_a, kB, odd_b),
            plus_times(splat(kA * kA) * even_a, kB * kB, even_b),
            plus_times(plus_times(m[5], kA * kA * kA, odd_a), kB * kB * kB, odd_b)};
  }
};

// Transforms the columns of the square that `load(y, x)` gives, then its rows, and hands the
// elements to `store(y, x, value)`.
template <std::size_t kIn, std::size_t kOut, Line<kOut> (*kTransform)(const Line<kIn>&),
          typename Load, typename Store>
HWY_INLINE void transform_square(const Load& load, const Store& store) {
  std::array<Line<kIn>, kOut> rows;
#pragma GCC unroll 6
  for (std::size_t x = 0; x < kIn; ++x) {
    Line<kIn> column;
#pragma GCC unroll 6
    for (std::size_t y = 0; y < kIn; ++y) {
      column[y] = load(y, x);
    }
    const Line<kOut> transformed = kTransform(column);
#pragma GCC unroll 6
    for (std::size_t y = 0; y < kOut; ++y) {
      rows[y][x] = transformed[y];
    }
  }
#pragma GCC unroll 1
  for (std::size_t y = 0; y < kOut; ++y) {
    const Line<kOut> transformed = kTransform(rows[y]);
#pragma GCC unroll 6
    for (std::size_t x = 0; x < kOut; ++x) {
      store(y, x, transformed[x]);
    }
  }
}

template <typename Filter>
HWY_FLATTEN void transform_filters(Rows<const float> taps, Rows<float> transformed,
                                   std::int64_t filters) {
  constexpr std::size_t kSide = Filter::kOutputs + 2;
  for (std::int64_t first = 0; first < filters; first += kLanes) {
    transform_square<3, kSide, Filter::filter>(
        [&](std::int64_t y, std::int64_t x)
            HWY_ATTR { return hn::Load(kFloats, taps.row((y * 3) + x) + first); },
        [&](std::int64_t y, std::int64_t x, Vector value)
            HWY_ATTR { hn::Store(value, kFloats, transformed.row((y * kSide) + x) + first); });
  }
}

template <typename Filter>
HWY_FLATTEN void transform_input(const WinogradInput& arguments) {
  constexpr std::size_t kSide = Filter::kOutputs + 2;
  const WinogradInput tile = arguments;  // A copy that the stores cannot alias.
  for_each_step(tile.channels, [&](auto step) HWY_ATTR {
    transform_square<kSide, kSide, Filter::input>(
        [&](std::int64_t y, std::int64_t x)
            HWY_ATTR { return step.load(tile.pixels[(y * kSide) + x]); },
        [&](std::int64_t y, std::int64_t x, Vector value) HWY_ATTR {
          hn::StoreU(value, kFloats, tile.transformed.row((y * kSide) + x) + step.first);
        });
  });
}

template <typename Filter>
HWY_FLATTEN bool write_outputs(WinogradOutput tile) {
  constexpr std::size_t kSide = Filter::kOutputs + 2;
  const Epilogue& epilogue = tile.epilogue;
  auto finite = hn::SetMask(kFloats, true);
  for_each_step(tile.channels, [&](auto step) HWY_ATTR {
    const Vector bias = epilogue.bias != nullptr ? step.load(epilogue.bias) : splat(0);
    transform_square<kSide, Filter::kOutputs, Filter::output>(
        [&](std::int64_t y, std::int64_t x) HWY_ATTR {
          return hn::Load(kFloats, tile.transformed.row((y * kSide) + x) + step.first);
        },
        [&](std::int64_t y, std::int64_t x, Vector value) HWY_ATTR {
          if (y >= tile.height || x >= tile.width) {
            return;
          }
          const std::int64_t pixel = (y * tile.image_width) + x;
          finite = hn::And(finite, hn::IsFinite(value));
          value += bias;
          if (epilogue.residual.data != nullptr) {
            value += step.load(epilogue.residual.row(pixel));
          }
          step.store(epilogue.activation == Activation::kRelu ? relu(value) : value,
                     tile.result.row(pixel));
        });
  });
  return hn::AllTrue(kFloats, finite);
}

template <typename Filter>
bool transform_output(const WinogradOutput& tile) {
  const bool finite = write_outputs<Filter>(tile);
  const Activation activation = tile.epilogue.activation;
  if (activation != Activation::kNone && activation != Activation::kRelu) {
    for (std::int64_t y = 0; y < tile.height; ++y) {
      const Rows<float> pixels = tile.result.from(y * tile.image_width, 0);
      finish(pixels, pixels, tile.width, tile.channels, {.activation = activation});
    }
  }
  return finite;
}

template <typename Filter>
constexpr WinogradTransforms winograd_transforms() {
  return {.tile = Filter::kOutputs,
          .transform_filters = transform_filters<Filter>,
          .transform_input = transform_input<Filter>,
          .transform_output = transform_output<Filter>};
}

}  // namespace mxc::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
