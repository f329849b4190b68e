// Elements of any type as 64-bit values, and the conversions of ir/convert.h between them.
#pragma once

#include <bit>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <type_traits>

#include "ir/kinds.h"
#include "kernels/cuda/simt/numbers.cuh"

namespace mxc::cuda {

// The bits of a double, for a float of any width; else the number, extended by its sign if it has
// one.
using Wide = std::uint64_t;

// How a bool is stored.
enum class Bool : std::uint8_t { kFalse, kTrue };

template <typename T>
inline constexpr bool kIsHalf = std::is_same_v<T, Half> || std::is_same_v<T, BFloat>;

constexpr bool holds_floats(DType dtype) { return dtype >= DType::kF16; }

// Calls `visitor(T{})`, where T stores a `dtype`, each value of which is also an f32.
template <typename Visitor>
MXC_DEVICE void visit_narrow_element(DType dtype, const Visitor& visitor) {
  switch (dtype) {
    case DType::kBool:
      return visitor(Bool{});
    case DType::kI8:
      return visitor(std::int8_t{});
    case DType::kU8:
      return visitor(std::uint8_t{});
    case DType::kF16:
      return visitor(Half{});
    case DType::kBF16:
      return visitor(BFloat{});
    default:
      return visitor(float{});
  }
}

// The same for any `dtype`.
template <typename Visitor>
MXC_DEVICE void visit_element(DType dtype, const Visitor& visitor) {
  switch (dtype) {
    case DType::kI16:
      return visitor(std::int16_t{});
    case DType::kU16:
      return visitor(std::uint16_t{});
    case DType::kI32:
      return visitor(std::int32_t{});
    case DType::kU32:
      return visitor(std::uint32_t{});
    case DType::kI64:
      return visitor(std::int64_t{});
    case DType::kU64:
      return visitor(std::uint64_t{});
    case DType::kF64:
      return visitor(double{});
    default:
      return visit_narrow_element(dtype, visitor);
  }
}

// Towards zero, with the last bit set if anything was lost. Rounding that to 16 bits gives what
// rounding `x` would, which the nearest f32 does not.
MXC_DEVICE float round_to_odd(double x) {
  const auto nearest = static_cast<float>(x);
  if (nearest == x) {
    return nearest;
  }
  const std::uint32_t overshoot = std::abs(nearest) > std::abs(x) ? 1 : 0;
  return std::bit_cast<float>((std::bit_cast<std::uint32_t>(nearest) - overshoot) | 1U);
}

// As mxc::convert, from a float, a double or a 64-bit integer.
template <typename To, typename From>
MXC_DEVICE To convert_to(From value) {
  if constexpr (std::is_same_v<To, Bool>) {
    return value != From{0} ? Bool::kTrue : Bool::kFalse;
  } else if constexpr (kIsHalf<To> && std::is_same_v<From, float>) {
    return from_float<To>(value);
  } else if constexpr (kIsHalf<To>) {
    return from_float<To>(round_to_odd(static_cast<double>(value)));
  } else if constexpr (std::is_integral_v<To> && std::is_floating_point_v<From>) {
    constexpr To kLeast = std::numeric_limits<To>::min();
    constexpr To kMost = std::numeric_limits<To>::max();
    if (value >= static_cast<From>(kMost)) {
      return kMost;
    }
    if (value > static_cast<From>(kLeast)) {
      return static_cast<To>(value);
    }
    return std::isnan(value) ? To{0} : kLeast;
  } else {
    return static_cast<To>(value);
  }
}

// A stored element as a Number that holds it exactly.
template <typename Number, typename T>
MXC_DEVICE Number to_number(T element) {
  if constexpr (kIsHalf<T>) {
    return to_float(element);
  } else if constexpr (std::is_same_v<T, Bool>) {
    return static_cast<std::uint8_t>(element);
  } else {
    return static_cast<Number>(element);
  }
}

template <typename T>
MXC_DEVICE Wide to_wide(T element) {
  if constexpr (kIsHalf<T> || std::is_floating_point_v<T>) {
    return std::bit_cast<Wide>(to_number<double>(element));
  } else {
    return to_number<Wide>(element);
  }
}

// Rounds or wraps a value of T's own kind.
template <typename T>
MXC_DEVICE T from_wide(Wide value) {
  if constexpr (kIsHalf<T> || std::is_floating_point_v<T>) {
    return convert_to<T>(std::bit_cast<double>(value));
  } else {
    return convert_to<T>(value);
  }
}

MXC_DEVICE Wide load_wide(DType dtype, const std::byte* elements, std::int64_t offset) {
  Wide value = 0;
  visit_element(dtype, [&]<typename T>(T) {
    value = to_wide(load(reinterpret_cast<const T*>(elements) + offset));
  });
  return value;
}

}  // namespace mxc::cuda
