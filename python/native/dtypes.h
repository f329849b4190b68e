// The element types, as NumPy and DLPack know them.
#pragma once

#include <dlpack/dlpack.h>

#include <algorithm>
#include <array>
#include <optional>

#include "ir/dtype.h"

namespace mxc::python {

struct ElementType {
  const char* name;
  DLDataTypeCode code;
  int bits;
};

// In the order of DType.
inline constexpr auto kElementTypes = std::to_array<ElementType>({
    {.name = "bool", .code = kDLBool, .bits = 8},
    {.name = "int8", .code = kDLInt, .bits = 8},
    {.name = "int16", .code = kDLInt, .bits = 16},
    {.name = "int32", .code = kDLInt, .bits = 32},
    {.name = "int64", .code = kDLInt, .bits = 64},
    {.name = "uint8", .code = kDLUInt, .bits = 8},
    {.name = "uint16", .code = kDLUInt, .bits = 16},
    {.name = "uint32", .code = kDLUInt, .bits = 32},
    {.name = "uint64", .code = kDLUInt, .bits = 64},
    {.name = "float16", .code = kDLFloat, .bits = 16},
    {.name = "bfloat16", .code = kDLBfloat, .bits = 16},
    {.name = "float32", .code = kDLFloat, .bits = 32},
    {.name = "float64", .code = kDLFloat, .bits = 64},
});

inline const ElementType& element_type(DType dtype) {
  return kElementTypes.at(static_cast<std::size_t>(dtype));
}

inline std::optional<DType> find_dtype(int code, std::int64_t bits) {
  const auto* found = std::ranges::find_if(kElementTypes, [&](const ElementType& type) {
    return static_cast<int>(type.code) == code && type.bits == bits;
  });
  if (found == kElementTypes.end()) {
    return std::nullopt;
  }
  return static_cast<DType>(found - kElementTypes.begin());
}

}  // namespace mxc::python
