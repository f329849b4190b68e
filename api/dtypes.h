// The element types, as the IR, the C API and DLPack spell them.
#pragma once

#include <dlpack/dlpack.h>

#include <algorithm>
#include <array>

#include "api/include/mxc/mxc.h"
#include "ir/dtype.h"

namespace mxc::capi {

struct DTypeSpellings {
  DType own;
  mxc_dtype api;
  DLDataTypeCode dlpack;  // With the width of `own`.
};

inline constexpr auto kDTypes = std::to_array<DTypeSpellings>({
    {.own = DType::kF32, .api = MXC_F32, .dlpack = kDLFloat},
    {.own = DType::kI64, .api = MXC_I64, .dlpack = kDLInt},
    {.own = DType::kBool, .api = MXC_BOOL, .dlpack = kDLBool},
    {.own = DType::kI8, .api = MXC_I8, .dlpack = kDLInt},
    {.own = DType::kI16, .api = MXC_I16, .dlpack = kDLInt},
    {.own = DType::kI32, .api = MXC_I32, .dlpack = kDLInt},
    {.own = DType::kU8, .api = MXC_U8, .dlpack = kDLUInt},
    {.own = DType::kU16, .api = MXC_U16, .dlpack = kDLUInt},
    {.own = DType::kU32, .api = MXC_U32, .dlpack = kDLUInt},
    {.own = DType::kU64, .api = MXC_U64, .dlpack = kDLUInt},
    {.own = DType::kF16, .api = MXC_F16, .dlpack = kDLFloat},
    {.own = DType::kBF16, .api = MXC_BF16, .dlpack = kDLBfloat},
    {.own = DType::kF64, .api = MXC_F64, .dlpack = kDLFloat},
});

inline const DTypeSpellings& spellings_of(DType dtype) {
  const auto* found = std::ranges::find(kDTypes, dtype, &DTypeSpellings::own);
  invariant(found != kDTypes.end(), "the C API has no name for {}", dtype);
  return *found;
}

inline DType own_dtype(mxc_dtype dtype) {
  const auto* found = std::ranges::find(kDTypes, dtype, &DTypeSpellings::api);
  require(found != kDTypes.end(), "its dtype is {}, which is no mxc_dtype", dtype);
  return found->own;
}

}  // namespace mxc::capi
