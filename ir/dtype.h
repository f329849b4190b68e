// Element types.
#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

#include "ir/kinds.h"
#include "ir/support/error.h"

namespace mxc {

// The type's name in the IR's text: "f32", "i64", "bool".
std::string_view format_as(DType dtype);
std::optional<DType> parse_dtype(std::string_view name);

std::int64_t byte_width(DType dtype);
constexpr bool is_float(DType dtype) { return dtype >= DType::kF16; }
constexpr bool is_integer(DType dtype) { return dtype != DType::kBool && !is_float(dtype); }

// The distance from 1 to the next number of a floating-point type.
double machine_epsilon(DType dtype);

// A 16-bit binary floating-point number. Conversion rounds to nearest, ties to even.
template <int kFractionBits>
struct NarrowFloat {
  NarrowFloat() = default;
  explicit NarrowFloat(double value);
  explicit operator double() const;

  std::uint16_t bits;
};
using Float16 = NarrowFloat<10>;
using BFloat16 = NarrowFloat<7>;
extern template struct NarrowFloat<10>;
extern template struct NarrowFloat<7>;

// Calls `visitor.operator()<T>()`, where T is the C++ type of an element.
template <typename Visitor>
decltype(auto) visit_dtype(DType dtype, const Visitor& visitor) {
  switch (dtype) {
    case DType::kBool:
      return visitor.template operator()<bool>();
    case DType::kI8:
      return visitor.template operator()<std::int8_t>();
    case DType::kI16:
      return visitor.template operator()<std::int16_t>();
    case DType::kI32:
      return visitor.template operator()<std::int32_t>();
    case DType::kI64:
      return visitor.template operator()<std::int64_t>();
    case DType::kU8:
      return visitor.template operator()<std::uint8_t>();
    case DType::kU16:
      return visitor.template operator()<std::uint16_t>();
    case DType::kU32:
      return visitor.template operator()<std::uint32_t>();
    case DType::kU64:
      return visitor.template operator()<std::uint64_t>();
    case DType::kF16:
      return visitor.template operator()<Float16>();
    case DType::kBF16:
      return visitor.template operator()<BFloat16>();
    case DType::kF32:
      return visitor.template operator()<float>();
    case DType::kF64:
      return visitor.template operator()<double>();
  }
  fail(ErrorKind::kInternal, "unknown element type {}", static_cast<int>(dtype));
}

}  // namespace mxc
