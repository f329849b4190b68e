// The sizes that kernels count in 32 bits. Offsets are always 64-bit.
#pragma once

#include <algorithm>
#include <cstdint>
#include <string_view>

#include "ir/support/error.h"
#include "kernels/cuda/simt/divisor.h"

namespace mxc::cuda {

// `what` names the size. The limit leaves room for a loop to step once past the end.
inline int loop_count(std::int64_t size, std::string_view what) {
  constexpr std::int64_t kLargest = 2'000'000'000;
  require(size <= kLargest, "{} is {}, but the CUDA kernel takes at most {}", what, size, kLargest);
  return static_cast<int>(size);
}

// Nothing is divided by the length of an empty axis, so 1 stands in for it.
inline Divisor loop_divisor(std::int64_t size, std::string_view what) {
  return Divisor(std::max(loop_count(size, what), 1));
}

}  // namespace mxc::cuda
