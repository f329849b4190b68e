// Element types and tensors, as the public headers spell them.
#pragma once

#include <mxc/mxc.h>

#include <algorithm>
#include <span>

#include "ir/type.h"

namespace mxc::host {

// Both list the types in one order.
constexpr mxc_dtype public_dtype(DType dtype) { return static_cast<mxc_dtype>(dtype) + MXC_BOOL; }
static_assert(public_dtype(DType::kU8) == MXC_U8 && public_dtype(DType::kBF16) == MXC_BF16 &&
              public_dtype(DType::kF64) == MXC_F64 && kMaxRank == MXC_MAX_RANK);

inline DType own_dtype(mxc_dtype dtype) {
  require(MXC_BOOL <= dtype && dtype <= MXC_F64, "{} is no mxc_dtype", dtype);
  return static_cast<DType>(dtype - MXC_BOOL);
}

// In host memory.
inline mxc_tensor public_tensor(DType dtype, std::span<const std::int64_t> shape,
                                const void* data = nullptr, std::uint32_t flags = MXC_READ_ONLY) {
  mxc_tensor tensor{.data = const_cast<void*>(data),
                    .dtype = public_dtype(dtype),
                    .rank = static_cast<std::int32_t>(shape.size()),
                    .flags = flags};
  std::ranges::copy(shape, tensor.shape);
  return tensor;
}

}  // namespace mxc::host
