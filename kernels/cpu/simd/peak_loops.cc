// Highway includes this file once for each instruction set.
#include "kernels/cpu/simd/peak_loops.h"

#include <array>
#include <utility>

#include "ir/support/error.h"
#include "kernels/cpu/simd/targets.h"
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/cpu/simd/peak_loops.cc"
#include <hwy/foreach_target.h>

#include "kernels/cpu/simd/arithmetic-inl.h"

HWY_BEFORE_NAMESPACE();
namespace mxc::cpu::HWY_NAMESPACE {
namespace {

// Enough to hide a latency of six cycles on two ports, and few enough for sixteen registers.
constexpr std::size_t kChains = 12;
using Chains = std::array<Vector, kChains>;

// Zeros that the compiler cannot know, so that it merges no chains and folds no products.
HWY_INLINE Vector unknown_zeros() {
  const volatile float zero = 0;
  return splat(zero);
}

HWY_INLINE void keep(const Chains& sums) {
  Vector total = splat(0);
  HWY_UNROLL(12)
  for (const Vector sum : sums) {
    total += sum;
  }
  [[maybe_unused]] const volatile float kept = hn::ReduceSum(kFloats, total);
}

template <typename Products>
std::int64_t multiply_in(std::int64_t rounds) {
  const Vector factor = unknown_zeros();
  Chains sums;
  HWY_UNROLL(12)
  for (Vector& sum : sums) {
    sum = unknown_zeros();
  }
  for (std::int64_t round = 0; round < rounds; ++round) {
    HWY_UNROLL(12)
    for (Vector& sum : sums) {
      Products::add(sum, sum, factor);
    }
  }
  keep(sums);
  return rounds * std::ssize(sums) * kLanes;
}

std::int64_t multiply(Arithmetic arithmetic, std::int64_t rounds) {
  if (arithmetic == Arithmetic::kShortPairs) {
    return multiply_in<ShortPairProducts>(rounds);
  }
  if (arithmetic == Arithmetic::kByteQuads) {
    return multiply_in<ByteQuadProducts>(rounds);
  }
#if HWY_TARGET != HWY_AVX2
  if (arithmetic == Arithmetic::kBFloatPairs) {
    return multiply_in<BFloatPairProducts>(rounds);
  }
#endif
  return multiply_in<FloatProducts>(rounds);
}

// Several streams at once keep more cache lines in flight than one does.
void read(std::span<const float> elements) {
  constexpr std::int64_t kStreams = 4;
  const std::int64_t length = std::ssize(elements) / kStreams;
  Chains sums{};
  for (std::int64_t i = 0; i < length; i += kLanes) {
    HWY_UNROLL(4)
    for (std::int64_t stream = 0; stream < kStreams; ++stream) {
      sums[stream] += hn::LoadU(kFloats, elements.data() + (stream * length) + i);
    }
  }
  keep(sums);
}

constexpr PeakLoops kLoops{.multiply = multiply, .read = read};

}  // namespace
}  // namespace mxc::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace mxc::cpu {

PeakLoops peak_loops(const Simd& simd) {
#define MXC_TARGET_ENTRY(TARGET, NAMESPACE) std::pair(TARGET, NAMESPACE::kLoops),
  const std::array targets{HWY_VISIT_TARGETS(MXC_TARGET_ENTRY)};
#undef MXC_TARGET_ENTRY
  for (const auto& [target, loops] : targets) {
    if (simd.name.starts_with(hwy::TargetName(target))) {
      return loops;
    }
  }
  fail(ErrorKind::kInternal, "there are no peak loops for {}", simd.name);
}

}  // namespace mxc::cpu
#endif
