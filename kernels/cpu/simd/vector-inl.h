// The float vector of the current Highway target, and loops over arrays of any length.
#if defined(MXC_SIMD_VECTOR_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef MXC_SIMD_VECTOR_INL_H
#undef MXC_SIMD_VECTOR_INL_H
#else
#define MXC_SIMD_VECTOR_INL_H
#endif

#include <hwy/highway.h>

#include <cstdint>

HWY_BEFORE_NAMESPACE();
namespace mxc::cpu::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

using Floats = hn::ScalableTag<float>;
using Vector = hn::Vec<Floats>;
using Integers = hn::RebindToSigned<Floats>;
inline constexpr Floats kFloats;
inline constexpr Integers kIntegers;
inline constexpr std::int64_t kLanes = hn::MaxLanes(kFloats);

HWY_INLINE Vector splat(float value) { return hn::Set(kFloats, value); }

// A line that another core has read must be taken from it before a store. A prefetch for reading
// would leave that to the store, which then stalls.
HWY_INLINE void prefetch_for_writing(const void* address) {
#if HWY_ARCH_X86 && HWY_TARGET <= HWY_AVX2
  asm volatile("prefetchw (%0)" : : "r"(address));  // Haswell lacks it, but takes it as a no-op.
#else
  __builtin_prefetch(address, 1);
#endif
}

// The lanes of one step of a loop: all of them, or the first `count` in a last, partial step.
template <bool kWhole>
struct Step {
  template <typename Tag>
  HWY_INLINE hn::Vec<Tag> load_as(Tag tag, const hn::TFromD<Tag>* array) const {
    return kWhole ? hn::LoadU(tag, array + first) : hn::LoadN(tag, array + first, count);
  }
  HWY_INLINE Vector load(const float* array) const { return load_as(kFloats, array); }
  template <typename Tag>
  HWY_INLINE void store_as(Tag tag, hn::Vec<Tag> value, hn::TFromD<Tag>* array) const {
    if constexpr (kWhole) {
      hn::StoreU(value, tag, array + first);
    } else {
      hn::StoreN(value, tag, array + first, count);
    }
  }
  HWY_INLINE void store(Vector value, float* array) const { store_as(kFloats, value, array); }
  // `value`, with `neutral` in the lanes beyond the end.
  HWY_INLINE Vector padded(Vector value, float neutral) const {
    return kWhole ? value : hn::IfThenElse(hn::FirstN(kFloats, count), value, splat(neutral));
  }

  std::int64_t first;
  std::size_t count;
};

template <typename Body>
HWY_INLINE void for_each_step(std::int64_t length, const Body& body) {
  std::int64_t first = 0;
  for (; first + kLanes <= length; first += kLanes) {
    body(Step<true>{.first = first, .count = kLanes});
  }
  if (first < length) {
    body(Step<false>{.first = first, .count = static_cast<std::size_t>(length - first)});
  }
}

}  // namespace mxc::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
