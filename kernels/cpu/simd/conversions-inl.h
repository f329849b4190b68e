// Between floats and the narrow types: f16, bf16, and quantised bytes.
#if defined(MXC_SIMD_CONVERSIONS_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef MXC_SIMD_CONVERSIONS_INL_H
#undef MXC_SIMD_CONVERSIONS_INL_H
#else
#define MXC_SIMD_CONVERSIONS_INL_H
#endif

#include <limits>
#include <type_traits>

#include "kernels/cpu/simd/simd.h"
#include "kernels/cpu/simd/vector-inl.h"

HWY_BEFORE_NAMESPACE();
namespace mxc::cpu::HWY_NAMESPACE {

// As many lanes of T as a vector has floats.
template <typename T>
inline constexpr hn::Rebind<T, Floats> kNarrow;

template <typename T>
HWY_FLATTEN void widen(void* result, const void* a, const void* /*b*/, const void* /*c*/,
                       std::int64_t count) {
  for_each_step(count, [&](auto step) HWY_ATTR {
    const auto bits = step.load_as(kNarrow<std::uint16_t>, static_cast<const std::uint16_t*>(a));
    Vector x = hn::PromoteTo(kFloats, hn::BitCast(kNarrow<T>, bits));
    if constexpr (std::is_same_v<T, hwy::float16_t>) {
      // Highway's emulation takes the exponent of infinities and NaNs for that of 2¹⁶.
      x = hn::Or(x, hn::IfThenElseZero(hn::Abs(x) >= splat(0x1p16F), hn::Inf(kFloats)));
    }
    step.store(x, static_cast<float*>(result));
  });
}

template <typename T>
HWY_FLATTEN void narrow(void* result, const void* a, const void* /*b*/, const void* /*c*/,
                        std::int64_t count) {
  for_each_step(count, [&](auto step) HWY_ATTR {
    const auto rounded = hn::DemoteTo(kNarrow<T>, step.load(static_cast<const float*>(a)));
    step.store_as(kNarrow<std::uint16_t>, hn::BitCast(kNarrow<std::uint16_t>, rounded),
                  static_cast<std::uint16_t*>(result));
  });
}

// The bits of quantize(x, scale, zero_point) as a T. The steps are clamped while they are floats.
// Adding 1.5 · 2²³ then rounds them, and leaves the integer in the low bits.
template <typename T>
HWY_INLINE auto quantized(Vector x, Vector scale, hn::Vec<Integers> zero_point) {
  const Vector origin = hn::ConvertTo(kFloats, zero_point);
  const Vector steps = x / scale;
  const Vector clamped = hn::Clamp(steps, splat(std::numeric_limits<T>::min()) - origin,
                                   splat(std::numeric_limits<T>::max()) - origin);
  const auto rounded = hn::BitCast(kIntegers, clamped + splat(0x1.8p23F)) + zero_point;
  const auto defined = hn::IfThenZeroElse(hn::RebindMask(kIntegers, hn::IsNaN(steps)), rounded);
  return hn::TruncateTo(kNarrow<std::uint8_t>,
                        hn::BitCast(hn::RebindToUnsigned<Floats>(), defined));
}

template <typename T, bool kHasZeroPoint>
HWY_FLATTEN void quantize(void* result, const void* a, const void* b, const void* c,
                          std::int64_t count) {
  for_each_step(count, [&](auto step) HWY_ATTR {
    const auto zero_point =
        kHasZeroPoint ? hn::PromoteTo(kIntegers, step.load_as(kNarrow<T>, static_cast<const T*>(c)))
                      : hn::Zero(kIntegers);
    const auto bytes = quantized<T>(step.load(static_cast<const float*>(a)),
                                    step.load(static_cast<const float*>(b)), zero_point);
    step.store_as(kNarrow<std::uint8_t>, bytes, static_cast<std::uint8_t*>(result));
  });
}

// The arguments are copies, which the stores cannot alias.
template <typename T>
HWY_INLINE void quantize_rows(Rows<const float> from, std::int64_t rows, std::int64_t columns,
                              Narrowing to) {
  const Vector scale = splat(to.scale);
  const auto zero_point = hn::Set(kIntegers, to.zero_point);
  for (std::int64_t row = 0; row < rows; ++row) {
    for_each_step(columns, [&](auto step) HWY_ATTR {
      Vector x = step.load(from.row(row));
      if (to.factors != nullptr) {
        x *= step.load(to.factors);
      }
      step.store_as(kNarrow<std::uint8_t>, quantized<T>(x, scale, zero_point),
                    reinterpret_cast<std::uint8_t*>(to.bytes.row(row)));
    });
  }
}

HWY_FLATTEN inline void narrow_rows(Rows<const float> from, std::int64_t rows, std::int64_t columns,
                                    const Narrowing& to) {
  if (to.dtype == DType::kU8) {
    quantize_rows<std::uint8_t>(from, rows, columns, to);
  } else if (to.dtype == DType::kI8) {
    quantize_rows<std::int8_t>(from, rows, columns, to);
  } else {
    for (std::int64_t row = 0; row < rows; ++row) {
      narrow<hwy::bfloat16_t>(to.bytes.row(row), from.row(row), nullptr, nullptr, columns);
    }
  }
}

// Two vectors at a time, since a comparison takes up to four cycles.
HWY_FLATTEN inline Extremes extremes(std::span<const float> x) {
  Vector low = splat(0);
  Vector high = splat(0);
  auto undefined = hn::MaskFalse(kFloats);
  const auto include = [&](Vector a, Vector b) HWY_ATTR {
    low = hn::Min(low, hn::Min(a, b));
    high = hn::Max(high, hn::Max(a, b));
    undefined = hn::Or(undefined, hn::IsEitherNaN(a, b));
  };
  for (; std::ssize(x) >= 2 * kLanes; x = x.subspan(2 * kLanes)) {
    include(hn::LoadU(kFloats, x.data()), hn::LoadU(kFloats, x.data() + kLanes));
  }
  for_each_step(std::ssize(x), [&](auto step) HWY_ATTR { include(step.load(x.data()), splat(0)); });
  if (!hn::AllFalse(kFloats, undefined)) {
    constexpr float kNan = std::numeric_limits<float>::quiet_NaN();
    return {.low = kNan, .high = kNan};
  }
  return {.low = hn::ReduceMin(kFloats, low), .high = hn::ReduceMax(kFloats, high)};
}

inline constexpr Conversions kConversions{
    .from_f16 = widen<hwy::float16_t>,
    .from_bf16 = widen<hwy::bfloat16_t>,
    .to_f16 = narrow<hwy::float16_t>,
    .to_bf16 = narrow<hwy::bfloat16_t>,
    .quantize_u8 = {quantize<std::uint8_t, false>, quantize<std::uint8_t, true>},
    .quantize_i8 = {quantize<std::int8_t, false>, quantize<std::int8_t, true>},
    .narrow_rows = narrow_rows,
    .extremes = extremes};

}  // namespace mxc::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
