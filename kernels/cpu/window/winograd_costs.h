// Whether Winograd's algorithm is faster than the direct sum, and with which tile.
#pragma once

#include <cstdint>

namespace mxc::cpu {

struct ConvolutionSize {
  std::int64_t images = 1;
  std::int64_t height = 1;  // Of the result.
  std::int64_t width = 1;
  std::int64_t channels = 1;
  std::int64_t filters = 1;
  bool skips_zeros = false;  // Whether the direct sum can expect to skip about half of its terms.
};

// 2, 4, or 0 for the direct sum. `lanes` is the number of floats in a vector. The answer depends on
// nothing else, so neither the threads nor the machine's load change a result.
std::int64_t fastest_winograd_tile(const ConvolutionSize& size, std::int64_t lanes);

}  // namespace mxc::cpu
