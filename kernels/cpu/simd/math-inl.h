// Elementary functions on vectors, good to a few units in the last place. NaNs and infinities give
// what the reference gives. The polynomials are minimax fits, with the lowest power first.
#if defined(MXC_SIMD_MATH_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef MXC_SIMD_MATH_INL_H
#undef MXC_SIMD_MATH_INL_H
#else
#define MXC_SIMD_MATH_INL_H
#endif

#include <array>
#include <cmath>
#include <numbers>

#include "ir/ops/activation.h"
#include "kernels/cpu/simd/vector-inl.h"

HWY_BEFORE_NAMESPACE();
namespace mxc::cpu::HWY_NAMESPACE {

template <std::size_t kCount>
HWY_INLINE Vector polynomial(Vector x, const std::array<float, kCount>& coefficients) {
  Vector sum = splat(coefficients.back());
#pragma GCC unroll 16
  for (std::size_t i = 2; i <= kCount; ++i) {
    sum = hn::MulAdd(sum, x, splat(coefficients[kCount - i]));
  }
  return sum;
}

// The same in powers of x², two coefficients at a time: one more product, but half the latency.
template <std::size_t kCount>
HWY_INLINE Vector polynomial_in_pairs(Vector x, const std::array<float, kCount>& coefficients) {
  static_assert(kCount % 2 == 0);
  const auto pair = [&](std::size_t i) HWY_ATTR {
    return hn::MulAdd(splat(coefficients[i + 1]), x, splat(coefficients[i]));
  };
  const Vector square = x * x;
  Vector sum = pair(kCount - 2);
#pragma GCC unroll 8
  for (std::size_t i = 4; i <= kCount; i += 2) {
    sum = hn::MulAdd(sum, square, pair(kCount - i));
  }
  return sum;
}

// Adding this rounds to an integer n, and leaves the exponent field of 2ⁿ in the low bits.
inline constexpr float kShifter = 0x1.8p23F + 127;

// 2ⁿ, from n + kShifter. For n = -127 it is 0.
HWY_INLINE Vector power_of_two(Vector shifted) {
  return hn::BitCast(kFloats,
                     hn::ShiftLeft<23>(hn::BitCast(hn::RebindToUnsigned<Floats>(), shifted)));
}

// 2ʳ for |r| ≤ 1/2.
inline constexpr std::array kExp2{1.0F,          0.693147004F,   0.240222424F,
                                  0.0555073358F, 0.00967151672F, 0.0013264739F};

// eˣ for x ≤ 0, as a softmax needs it. The relative error grows from 2 units in the last place by
// one more for each fall of x by 8 (by 1 without FMA), so it is small beside the largest weight.
HWY_INLINE Vector softmax_exp(Vector x) {
  const Vector underflow = splat(-88);
  const Vector log2e = splat(std::numbers::log2e_v<float>);
  // On x86 a maximum passes on its second operand if that is a NaN.
  x = HWY_ARCH_X86 ? hn::Max(underflow, x) : hn::IfThenElse(x < underflow, underflow, x);
  const Vector shifted = hn::MulAdd(x, log2e, splat(kShifter));
  const Vector r = hn::MulSub(x, log2e, shifted - splat(kShifter));
  return polynomial(r, kExp2) * power_of_two(shifted);
}

// eˣ = 2ⁿ · eʳ with |r| ≤ ln(2) / 2, for x ≤ 88. A result that would be subnormal is 0.
HWY_INLINE Vector bounded_exp(Vector x) {
  constexpr float kLn2High = 0x1.62ep-1F;  // Short, so that n times it is exact.
  constexpr auto kLn2Low = static_cast<float>(std::numbers::ln2 - kLn2High);
  constexpr float kUnderflow = -87.3F;
  constexpr std::array kExp{1.0F,         0.999999702F,  0.499991477F,
                            0.166676372F, 0.0418980978F, 0.00829028338F};

  const Vector shifted = hn::MulAdd(x, splat(std::numbers::log2e_v<float>), splat(kShifter));
  const Vector n = shifted - splat(kShifter);
  const Vector r = hn::NegMulAdd(n, splat(kLn2Low), hn::NegMulAdd(n, splat(kLn2High), x));
  return hn::IfThenZeroElse(x < splat(kUnderflow), polynomial(r, kExp) * power_of_two(shifted));
}

// As the square of the half power, which overflows exactly where eˣ does.
HWY_INLINE Vector exp(Vector x) {
  const Vector limit = splat(100);
  const Vector root = bounded_exp(hn::IfThenElse(x > limit, limit, x) * splat(0.5F));
  return root * root;
}

// sin(x + kQuarters · π/2). With x = n · π/2 + r and |r| ≤ π/4, it is ±sin r or ±cos r, for which
// Taylor's series suffice. Lanes too large to be reduced exactly go to the C library.
template <int kQuarters>
HWY_INLINE Vector sinusoid(Vector x) {
  constexpr float kLargest = 8192;
  // All parts but the last have 11 bits, so that n, which has 13, times each is exact.
  constexpr std::array kHalfPi{0x1.92p0F, 0x1.fb4p-12F, 0x1.444p-24F, 0x1.68c234p-39F};
  constexpr std::array kSine{1.0F, -1.0F / 6, 1.0F / 120, -1.0F / 5040, 1.0F / 362880};
  constexpr std::array kCosine{1.0F, -0.5F, 1.0F / 24, -1.0F / 720, 1.0F / 40320, -1.0F / 3628800};

  const Vector n = hn::Round(x * splat(2 * std::numbers::inv_pi_v<float>));
  Vector r = x;
  for (const float part : kHalfPi) {
    r = hn::NegMulAdd(n, splat(part), r);
  }
  const auto quadrant = hn::ConvertTo(kIntegers, n) + hn::Set(kIntegers, kQuarters);
  const auto has_bit = [&](int bit) HWY_ATTR {
    return hn::RebindMask(kFloats, hn::TestBit(quadrant, hn::Set(kIntegers, bit)));
  };
  const Vector wave =
      hn::IfThenElse(has_bit(1), polynomial(r * r, kCosine), r * polynomial(r * r, kSine));
  Vector near = hn::IfThenElse(has_bit(2), hn::Neg(wave), wave);
  if constexpr (kQuarters == 0) {
    near = hn::IfThenElse(x == splat(0), x, near);  // The reduction loses the sign of a zero.
  }
  const auto is_far = hn::Abs(x) > splat(kLargest);
  if (HWY_LIKELY(hn::AllFalse(kFloats, is_far))) {
    return near;
  }
  HWY_ALIGN std::array<float, kLanes> lanes;
  hn::Store(x, kFloats, lanes.data());
  for (float& lane : lanes) {
    lane = kQuarters == 0 ? std::sin(lane) : std::cos(lane);
  }
  return hn::IfThenElse(is_far, hn::Load(kFloats, lanes.data()), near);
}

HWY_INLINE Vector sin(Vector x) { return sinusoid<0>(x); }
HWY_INLINE Vector cos(Vector x) { return sinusoid<1>(x); }

HWY_INLINE Vector sigmoid(Vector x) {
  const Vector decay = bounded_exp(hn::Neg(hn::Abs(x)));
  return hn::IfThenElse(x < splat(0), decay, splat(1)) / (splat(1) + decay);
}

// Below this, tanh and erf are odd polynomials; their other forms would cancel.
inline constexpr float kNearZero = 0.5F;

HWY_INLINE Vector tanh(Vector x) {
  constexpr std::array kTanh{1.0F, -0.33333075F, 0.133249074F, -0.0529942326F, 0.0171512999F};
  const Vector decay = bounded_exp(hn::Abs(x) * splat(-2));
  const Vector far = hn::CopySign((splat(1) - decay) / (splat(1) + decay), x);
  return hn::IfThenElse(hn::Abs(x) < splat(kNearZero), x * polynomial(x * x, kTanh), far);
}

// The chance that a standard normal variable exceeds z ≥ 0, within 1.3e-7. The fit is of its binary
// logarithm on [0, 6], weighted by the chance. Beyond, the chance is below 1e-9, and taken as 0.
HWY_INLINE Vector normal_tail(Vector z) {
  constexpr std::array kLogTail{
      -1.0F,          -1.15110886F,     -0.459164321F,    -0.0526665933F,
      0.00736311032F, -0.000406972074F, -5.76992206e-05F, 8.85863119e-06F};
  const Vector logarithm = polynomial_in_pairs(z, kLogTail);
  const Vector shifted = logarithm + splat(kShifter);
  const Vector r = logarithm - (shifted - splat(kShifter));
  return hn::IfThenZeroElse(z > splat(6), polynomial(r, kExp2) * power_of_two(shifted));
}

HWY_INLINE Vector erf(Vector x) {
  constexpr std::array kErf{1.12837911F, -0.376126081F, 0.112828381F, -0.0267581549F,
                            0.00471992837F};
  const Vector tail = normal_tail(hn::Abs(x) * splat(std::numbers::sqrt2_v<float>));
  const Vector far = hn::CopySign(hn::NegMulAdd(splat(2), tail, splat(1)), x);
  return hn::IfThenElse(hn::Abs(x) < splat(kNearZero), x * polynomial(x * x, kErf), far);
}

HWY_INLINE Vector relu(Vector x) { return hn::IfThenZeroElse(x < splat(0), x); }

HWY_INLINE Vector gelu(Vector x) {
  const Vector tail = normal_tail(hn::Abs(x));
  return x * hn::IfNegativeThenElse(x, tail, splat(1) - tail);
}

// (1 + tanh(u)) / 2 = sigmoid(2u)
HWY_INLINE Vector gelu_tanh(Vector x) {
  constexpr std::array kTwiceU{static_cast<float>(2 * kGeluTanhScale),
                               static_cast<float>(2 * kGeluTanhScale * kGeluCubicWeight)};
  return x * sigmoid(x * polynomial(x * x, kTwiceU));
}

HWY_INLINE Vector silu(Vector x) { return x * sigmoid(x); }

}  // namespace mxc::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
