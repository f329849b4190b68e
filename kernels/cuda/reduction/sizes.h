// The sizes that kernels count in 32 bits. Offsets are always 64-bit.
#pragma once

#include <algorithm>
#include <cstdint>
#include <string_view>

#include "ir/support/error.h"
#include "kernels/cuda/simt/divisor.h"

namespace mxc::cuda {

// It leaves room for a loop to step once past the end.
inline constexpr std::int64_t kLargestLoopCount = 2'000'000'000;

// `what` names the size.
inline int loop_count(std::int64_t size, std::string_view what) {
  require(size <= kLargestLoopCount, "{} is {}, but the CUDA kernel takes at most {}", what, size,
          kLargestLoopCount);
  return static_cast<int>(size);
}

// Nothing is divided by the length of an empty axis, so 1 stands in for it.
inline Divisor loop_divisor(std::int64_t size, std::string_view what) {
  return Divisor(std::max(loop_count(size, what), 1));
}

}  // namespace mxc::cuda
