// The products of a convolution's groups, shared among threads by group and by block of pixels.
#pragma once

#include <algorithm>
#include <cstdint>

#include "kernels/cpu/matmul/gemm.h"
#include "kernels/cpu/system/parallel.h"

namespace mxc::cpu {

// Each group has a packed matrix [depth, columns]; they follow each other.
struct GroupProducts {
  // Each pass over the weights serves this many pixels.
  static constexpr std::int64_t kBlockPixels = 60;

  std::int64_t group_size(const Simd& simd) const { return packed_size(simd, depth, columns); }
  std::int64_t size(const Simd& simd) const { return checked_multiply(groups, group_size(simd)); }

  // `whole` has the columns of all groups. `left(pixels, group, thread)` gives a block's operand.
  template <typename Left>
  void multiply(const Simd& simd, const Launch& launch, const Product& whole,
                const Left& left) const {
    const auto run = [&](Range tasks, int thread) {
      for (std::int64_t task = tasks.begin; task < tasks.end; ++task) {
        const std::int64_t group = task % groups;
        const std::int64_t first = task / groups * kBlockPixels;
        const Range pixels{.begin = first, .end = std::min(first + kBlockPixels, whole.rows)};
        cpu::multiply(simd, {.a = left(pixels, group, thread),
                             .packed_b = whole.packed_b + (group * group_size(simd)),
                             .c = whole.c.from(first, group * columns),
                             .rows = pixels.size(),
                             .depth = depth,
                             .columns = columns,
                             .epilogue = whole.epilogue.from(first, group * columns)});
      }
    };
    parallel_for(launch, ceil_div(whole.rows, kBlockPixels) * groups,
                 product_cost(simd, std::min(whole.rows, kBlockPixels), depth, columns), run);
  }

  std::int64_t groups = 1;
  std::int64_t depth = 0;
  std::int64_t columns = 0;
};

}  // namespace mxc::cpu
