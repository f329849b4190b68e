// Attention's two products for one query, which read the keys and the values in place.
#if defined(MXC_SIMD_ATTENTION_ROWS_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef MXC_SIMD_ATTENTION_ROWS_INL_H
#undef MXC_SIMD_ATTENTION_ROWS_INL_H
#else
#define MXC_SIMD_ATTENTION_ROWS_INL_H
#endif

#include <array>

#include "kernels/cpu/simd/attention.h"
#include "kernels/cpu/simd/vector-inl.h"

HWY_BEFORE_NAMESPACE();
namespace mxc::cpu::HWY_NAMESPACE::attention {

HWY_FLATTEN inline void dot_rows(const float* x, Rows<const float> matrix, std::int64_t rows,
                                 std::int64_t columns, float* dots) {
  for (std::int64_t row = 0; row < rows; ++row) {
    Vector sum = splat(0);
    for_each_step(columns, [&](auto step) HWY_ATTR {
      sum = hn::MulAdd(step.load(x), step.load(matrix.row(row)), sum);
    });
    dots[row] = hn::ReduceSum(kFloats, sum);
  }
}

template <int kVectors, typename Step>
HWY_INLINE void sum_columns(const float* weights, Rows<const float> matrix, std::int64_t rows,
                            Step step, float* sum) {
  std::array<Vector, kVectors> sums;
#pragma GCC unroll 4
  for (int vector = 0; vector < kVectors; ++vector) {
    sums[vector] = splat(0);
  }
  for (std::int64_t row = 0; row < rows; ++row) {
#pragma GCC unroll 4
    for (int vector = 0; vector < kVectors; ++vector) {
      sums[vector] = hn::MulAdd(splat(weights[row]), step.load(matrix.row(row) + (vector * kLanes)),
                                sums[vector]);
    }
  }
#pragma GCC unroll 4
  for (int vector = 0; vector < kVectors; ++vector) {
    step.store(sums[vector], sum + (vector * kLanes));
  }
}

HWY_FLATTEN inline void sum_rows(const float* weights, Rows<const float> matrix, std::int64_t rows,
                                 std::int64_t columns, float* sum) {
  constexpr int kVectors = 4;
  std::int64_t done = 0;
  for (; done + (kVectors * kLanes) <= columns; done += kVectors * kLanes) {
    sum_columns<kVectors>(weights, matrix, rows, Step<true>{.first = done, .count = kLanes}, sum);
  }
  for_each_step(columns - done, [&](auto step) HWY_ATTR {
    sum_columns<1>(weights, matrix.from(0, done), rows, step, sum + done);
  });
}

}  // namespace mxc::cpu::HWY_NAMESPACE::attention
HWY_AFTER_NAMESPACE();

#endif
