// The GPU's conversions between floats. A narrowed NaN has all its bits set but the sign.
#include <bit>
#include <cmath>
#include <limits>

#include "kernels/cuda/simt/instructions.cuh"

namespace mxc::emulator {
namespace {

constexpr std::uint16_t kNarrowNan = 0x7fff;
constexpr std::uint32_t kHalfToFloatBias = (127U - 15U) << 23U;
constexpr std::uint32_t kTf32Mask = 0xffffe000;

std::uint32_t shift_to_nearest_even(std::uint32_t bits, unsigned shift) {
  return (bits + (1U << (shift - 1)) - 1 + ((bits >> shift) & 1U)) >> shift;
}

}  // namespace

float from_half_bits(std::uint16_t bits) {
  const std::uint32_t sign = (bits & 0x8000U) << 16U;
  const std::uint32_t magnitude = bits & 0x7fffU;
  std::uint32_t wide = (magnitude << 13U) + kHalfToFloatBias;
  if (magnitude < 0x400) {
    wide = std::bit_cast<std::uint32_t>(static_cast<float>(magnitude) * 0x1p-24f);
  } else if (magnitude >= 0x7c00) {
    wide |= 0x7f800000U;
  }
  return std::bit_cast<float>(sign | wide);
}

std::uint16_t to_half_bits(float x) {
  if (std::isnan(x)) {
    return kNarrowNan;
  }
  const std::uint32_t sign = std::signbit(x) ? 0x8000 : 0;
  const float magnitude = std::abs(x);
  if (magnitude >= 0x1p16f) {
    return sign | 0x7c00U;
  }
  if (magnitude < 0x1p-14f) {
    return sign | static_cast<std::uint32_t>(std::lrint(magnitude * 0x1p24f));
  }
  return sign |
         shift_to_nearest_even(std::bit_cast<std::uint32_t>(magnitude) - kHalfToFloatBias, 13);
}

std::uint16_t to_bfloat_bits(float x) {
  return std::isnan(x) ? kNarrowNan : shift_to_nearest_even(std::bit_cast<std::uint32_t>(x), 16);
}

std::uint32_t to_tf32_bits(float x) {
  return (std::isnan(x) ? 0x7fffffffU : std::bit_cast<std::uint32_t>(x) + 0x1000U) & kTf32Mask;
}

float fast_exp2(float x) {
  const float power = std::exp2(x);
  return power < std::numeric_limits<float>::min() ? 0.0f : power;
}

}  // namespace mxc::emulator
