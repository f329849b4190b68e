// Addresses whose element type is a value rather than a template parameter. A kernel that waits for
// memory can afford the branch, and one instance of it then serves every mix of types.
#pragma once

#include <cstddef>

#include "ir/kinds.h"

namespace mxc::cuda {

template <typename Byte>
struct TypedPointer {
  constexpr int element_bytes() const {
    switch (dtype) {
      case DType::kI64:
      case DType::kU64:
      case DType::kF64:
        return 8;
      case DType::kI32:
      case DType::kU32:
      case DType::kF32:
        return 4;
      case DType::kBool:
      case DType::kI8:
      case DType::kU8:
        return 1;
      default:
        return 2;
    }
  }
  constexpr explicit operator bool() const { return address != nullptr; }

  Byte* address = nullptr;
  DType dtype = DType::kF32;
};

using TypedInput = TypedPointer<const std::byte>;
using TypedOutput = TypedPointer<std::byte>;

}  // namespace mxc::cuda
