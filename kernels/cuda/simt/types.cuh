// The types that kernels keep in registers.
#pragma once

#include <cuda_runtime.h>

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>

#define MXC_DEVICE __device__ __forceinline__

namespace mxc::cuda {

inline constexpr int kWarpSize = 32;
// The widest load or store of one thread.
inline constexpr int kVectorBytes = 16;

// For storage and for the tensor cores; all other arithmetic is in f32.
struct Half {
  std::uint16_t bits;
};
struct BFloat {
  std::uint16_t bits;
};

// Elements that move in one access, if they take at most kVectorBytes. kSize is a power of two.
template <typename T, int kSize>
struct alignas(std::min<std::size_t>(sizeof(T) * kSize, kVectorBytes)) Vector {
  constexpr T& operator[](int i) { return elements[i]; }
  constexpr const T& operator[](int i) const { return elements[i]; }

  std::array<T, kSize> elements;
};

// How many elements fill the widest access.
template <typename T>
inline constexpr int kVectorSize = kVectorBytes / sizeof(T);

// One thread's share of a tensor-core operand, and of the sums.
template <int kRegisters>
using Fragment = std::array<std::uint32_t, kRegisters>;
template <typename T>
using Accumulator = std::array<T, 4>;

// Names the operands of a product whose registers hold f32 numbers rounded by `to_tf32`.
struct Tf32 {};

}  // namespace mxc::cuda
