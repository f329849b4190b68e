// Moving neighbouring f16, bf16 or f32 elements through a TypedPointer, in one access.
//
// kWidth is 1, 4 or 8; it is 8 only for 16-bit types. Loading and unpacking are two steps so that a
// thread can have several loads in flight before it waits for the first.
#pragma once

#include <bit>
#include <cstdint>
#include <type_traits>

#include "kernels/cuda/device/queue.h"
#include "kernels/cuda/reduction/typed_pointer.h"
#include "kernels/cuda/simt/numbers.cuh"

namespace mxc::cuda {

// The elements as they are stored. All zero bits are zeros of any type.
template <int kWidth>
using Packet = Vector<std::uint32_t, kWidth == 1 ? 1 : 4>;

template <typename Byte>
MXC_DEVICE TypedPointer<Byte> offset_floats(const TypedPointer<Byte>& floats, std::int64_t count) {
  return {.address = floats.address + (count * (floats.dtype == DType::kF32 ? 4 : 2)),
          .dtype = floats.dtype};
}

template <int kWidth>
MXC_DEVICE Packet<kWidth> load_packet(const TypedInput& from, std::int64_t index) {
  if (kWidth < 8 && from.dtype == DType::kF32) {
    return load(reinterpret_cast<const Packet<kWidth>*>(from.address + (4 * index)));
  }
  const auto* narrow = reinterpret_cast<const std::uint16_t*>(from.address) + index;
  if constexpr (kWidth == 1) {
    return {load(narrow)};
  } else if constexpr (kWidth == 4) {
    const auto words = load(reinterpret_cast<const Vector<std::uint32_t, 2>*>(narrow));
    return {words[0], words[1], 0, 0};
  } else {
    return load(reinterpret_cast<const Packet<kWidth>*>(narrow));
  }
}

template <typename T, int kWidth>
MXC_DEVICE Vector<float, kWidth> unpack_as(const Packet<kWidth>& packet) {
  Vector<float, kWidth> floats;
#pragma unroll
  for (int i = 0; i < kWidth; ++i) {
    if constexpr (std::is_same_v<T, float>) {
      floats[i] = std::bit_cast<float>(packet[i]);
    } else {
      floats[i] = to_float(T{static_cast<std::uint16_t>(packet[i / 2] >> (16 * (i % 2)))});
    }
  }
  return floats;
}

template <int kWidth>
MXC_DEVICE Vector<float, kWidth> unpack_packet(const Packet<kWidth>& packet, DType dtype) {
  if constexpr (kWidth < 8) {
    if (dtype == DType::kF32) {
      return unpack_as<float, kWidth>(packet);
    }
  }
  return dtype == DType::kF16 ? unpack_as<Half, kWidth>(packet) : unpack_as<BFloat, kWidth>(packet);
}

template <int kWidth>
MXC_DEVICE void store_packet(const TypedOutput& to, std::int64_t index,
                             const Vector<float, kWidth>& floats) {
  if (kWidth < 8 && to.dtype == DType::kF32) {
    store_floats(reinterpret_cast<float*>(to.address) + index, floats);
  } else if (to.dtype == DType::kF16) {
    store_floats(reinterpret_cast<Half*>(to.address) + index, floats);
  } else {
    store_floats(reinterpret_cast<BFloat*>(to.address) + index, floats);
  }
}

// On the host: finds the widest packet that suits all of a launch's addresses and strides.
class PacketWidth {
 public:
  int value() const { return width_; }

  // For a length or a stride.
  void divide(std::int64_t elements) {
    while (elements % width_ != 0) {
      narrow();
    }
  }

  // For the strides of a BasicStridedIndex.
  template <typename Index>
  void divide_strides(const Index& index) {
    for (int axis = 0; axis < index.rank(); ++axis) {
      divide(index.axis(axis).stride);
    }
  }

  // A null pointer suits any width.
  template <typename Byte>
  void reach(const TypedPointer<Byte>& pointer) {
    const std::int64_t bytes = pointer.element_bytes();
    while (pointer && width_ > 1 &&
           (width_ * bytes > kVectorBytes || !is_aligned(pointer.address, width_ * bytes))) {
      narrow();
    }
  }

 private:
  void narrow() { width_ = width_ == 8 ? 4 : 1; }

  int width_ = 8;
};

}  // namespace mxc::cuda
