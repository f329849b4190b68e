// Loops that do nothing but keep one unit of a core busy, by which its limits are measured.
#pragma once

#include <cstdint>
#include <span>

#include "kernels/cpu/simd/simd.h"

namespace mxc::cpu {

struct PeakLoops {
  // Multiplies words in registers, in an arithmetic that the table has, and returns how many.
  std::int64_t (*multiply)(Arithmetic arithmetic, std::int64_t rounds);
  // Loads each element, of which there is a multiple of kPeakBlock.
  void (*read)(std::span<const float> elements);
};
inline constexpr std::int64_t kPeakBlock = 1024;

// In the table's instruction set.
PeakLoops peak_loops(const Simd& simd);

}  // namespace mxc::cpu
