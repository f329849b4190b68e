// Softmax, norms and rotary embedding, a row at a time. Each pass finds the row in the L1 cache.
#if defined(MXC_SIMD_ROWS_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef MXC_SIMD_ROWS_INL_H
#undef MXC_SIMD_ROWS_INL_H
#else
#define MXC_SIMD_ROWS_INL_H
#endif

#include <algorithm>
#include <cmath>
#include <limits>

#include "kernels/cpu/simd/math-inl.h"
#include "kernels/cpu/simd/simd.h"

HWY_BEFORE_NAMESPACE();
namespace mxc::cpu::HWY_NAMESPACE {

// Writes the scores to the result, and returns the largest.
HWY_INLINE float write_scores(SoftmaxRow row) {
  constexpr float kLowest = -std::numeric_limits<float>::infinity();
  const hn::Rebind<std::uint8_t, Floats> bytes;
  Vector largest = splat(kLowest);
  for_each_step(row.length, [&](auto step) HWY_ATTR {
    Vector score = step.load(row.x);
    if (row.mask != nullptr) {
      const auto masked =
          hn::PromoteTo(kIntegers, step.load_as(bytes, row.mask)) == hn::Zero(kIntegers);
      score = hn::IfThenElse(hn::RebindMask(kFloats, masked), splat(row.masked_score), score);
    }
    if (row.bias != nullptr) {
      score += step.load(row.bias);
    }
    step.store(score, row.result);
    largest = hn::Max(largest, step.padded(score, kLowest));
  });
  return hn::ReduceMax(kFloats, largest);
}

// A NaN among the scores, or an infinite maximum, reaches every weight through the sum.
HWY_FLATTEN inline void softmax(const SoftmaxRow& row) {
  float* const result = row.result;
  const Vector largest = splat(write_scores(row));
  Vector sums = splat(0);
  for_each_step(row.length, [&](auto step) HWY_ATTR {
    const Vector weight = bounded_exp(step.load(result) - largest);
    step.store(weight, result);
    sums += step.padded(weight, 0);
  });
  const float sum = hn::ReduceSum(kFloats, sums);
  if (row.nan_to_zero && std::isnan(sum)) {
    std::fill_n(result, row.length, 0.0F);
    return;
  }
  const Vector factor = splat(1 / sum);
  for_each_step(row.length,
                [&](auto step) HWY_ATTR { step.store(step.load(result) * factor, result); });
}

// The variance is taken about the mean, in a pass of its own, so that a large mean cannot cancel
// it.
HWY_FLATTEN inline void normalize(const NormRow& arguments) {
  const NormRow row = arguments;  // A copy that the stores cannot alias.
  const auto length = static_cast<float>(row.length);
  Vector sums = splat(0);
  for_each_step(row.length, [&](auto step) HWY_ATTR {
    Vector value = step.load(row.x);
    if (row.residual != nullptr) {
      value += step.load(row.residual);
    }
    step.store(value, row.result);
    sums += value;
  });
  const Vector mean = splat(row.subtract_mean ? hn::ReduceSum(kFloats, sums) / length : 0);

  Vector squares = splat(0);
  for_each_step(row.length, [&](auto step) HWY_ATTR {
    const Vector deviation = step.padded(step.load(row.result) - mean, 0);
    squares += deviation * deviation;
  });
  const float variance = hn::ReduceSum(kFloats, squares) / length;

  const Vector factor = splat(1 / std::sqrt(variance + row.epsilon));
  for_each_step(row.length, [&](auto step) HWY_ATTR {
    Vector value = (step.load(row.result) - mean) * factor;
    if (row.scale != nullptr) {
      value *= step.load(row.scale);
    }
    if (row.shift != nullptr) {
      value += step.load(row.shift);
    }
    step.store(value, row.result);
  });
}

HWY_FLATTEN inline void rope(const RopeRows& arguments) {
  const RopeRows rows = arguments;  // A copy that the stores cannot alias.
  const std::int64_t half = rows.length / 2;
  for (std::int64_t row = 0; row < rows.rows; ++row) {
    const std::int64_t low = row * rows.length;
    const std::int64_t high = low + half;
    for_each_step(half, [&](auto step) HWY_ATTR {
      const Vector first = step.load(rows.x + low);
      const Vector second = step.load(rows.x + high);
      step.store(
          hn::NegMulAdd(second, step.load(rows.sin + low), first * step.load(rows.cos + low)),
          rows.result + low);
      step.store(hn::MulAdd(first, step.load(rows.sin + high), second * step.load(rows.cos + high)),
                 rows.result + high);
    });
  }
}

}  // namespace mxc::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
