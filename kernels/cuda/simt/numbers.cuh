// Floats of each width, and moving them in vectors.
#pragma once

#include <bit>
#include <cstdint>
#include <limits>
#include <type_traits>

#include "ir/kinds.h"
#include "kernels/cuda/simt/instructions.cuh"

namespace mxc::cuda {

inline constexpr float kInfinity = std::numeric_limits<float>::infinity();
inline constexpr float kLog2E = 1.4426950408889634f;

MXC_DEVICE float to_float(float x) { return x; }
MXC_DEVICE float to_float(BFloat x) { return std::bit_cast<float>(std::uint32_t{x.bits} << 16U); }

template <typename T>
MXC_DEVICE T from_float(float x) {
  if constexpr (std::is_same_v<T, Half>) {
    return to_half(x);
  } else if constexpr (std::is_same_v<T, BFloat>) {
    return to_bfloat(x);
  } else {
    return x;
  }
}

// The address is a multiple of the vector's size, or of kVectorBytes if that is less.
template <int kSize, typename T>
MXC_DEVICE Vector<T, kSize> load_vector(const T* address, Site site = {}) {
  constexpr int kPart = std::min(kSize, kVectorSize<T>);
  std::array<Vector<T, kPart>, kSize / kPart> parts;
#pragma unroll
  for (int i = 0; i < kSize / kPart; ++i) {
    parts[i] = load(reinterpret_cast<const Vector<T, kPart>*>(address) + i, site);
  }
  return std::bit_cast<Vector<T, kSize>>(parts);
}

template <int kSize, typename T>
MXC_DEVICE void store_vector(T* address, const Vector<T, kSize>& vector, Site site = {}) {
  constexpr int kPart = std::min(kSize, kVectorSize<T>);
  const auto parts = std::bit_cast<std::array<Vector<T, kPart>, kSize / kPart>>(vector);
#pragma unroll
  for (int i = 0; i < kSize / kPart; ++i) {
    store(reinterpret_cast<Vector<T, kPart>*>(address) + i, parts[i], site);
  }
}

template <int kSize, typename T>
MXC_DEVICE Vector<float, kSize> load_floats(const T* address, Site site = {}) {
  const Vector<T, kSize> stored = load_vector<kSize>(address, site);
  Vector<float, kSize> floats;
#pragma unroll
  for (int i = 0; i < kSize; ++i) {
    floats[i] = to_float(stored[i]);
  }
  return floats;
}

template <int kSize, typename T>
MXC_DEVICE void store_floats(T* address, const Vector<float, kSize>& floats, Site site = {}) {
  Vector<T, kSize> stored;
#pragma unroll
  for (int i = 0; i < kSize; ++i) {
    stored[i] = from_float<T>(floats[i]);
  }
  store_vector(address, stored, site);
}

// On the host: calls `visitor.operator()<T>()`, where T holds a `dtype`, which is f16, bf16 or f32.
template <typename Visitor>
void visit_float(DType dtype, const Visitor& visitor) {
  if (dtype == DType::kF16) {
    visitor.template operator()<Half>();
  } else if (dtype == DType::kBF16) {
    visitor.template operator()<BFloat>();
  } else {
    visitor.template operator()<float>();
  }
}

}  // namespace mxc::cuda
