// The handles and descriptors of the cuBLASLt stand-in.
#pragma once

#include <cublasLt.h>

#include <array>
#include <cstdint>
#include <variant>

#include "test/cuda/emulator/driver.h"
#include "test/cuda/emulator/matmul.h"

namespace mxc::emulator {

// With the manual's defaults.
struct MatmulPreference {
  std::uint64_t workspace_bytes = 0;
  std::uint32_t reduction_schemes = CUBLASLT_REDUCTION_SCHEME_MASK;
  std::array<std::uint32_t, 4> alignments{256, 256, 256, 256};  // Of A, B, C and D.
};

// Guarded by the driver's mutex.
struct CublasState {
  static CublasState& instance();

  template <typename Handle, typename Thing>
  using Descriptors = Handles<Handle, Thing, CUBLAS_STATUS_INVALID_VALUE>;

  Handles<cublasLtHandle_t, std::monostate, CUBLAS_STATUS_NOT_INITIALIZED> handles{
      "cuBLASLt handle"};
  Descriptors<cublasLtMatrixLayout_t, MatrixLayout> layouts{"matrix layout"};
  Descriptors<cublasLtMatmulDesc_t, MatmulOperation> operations{"matmul descriptor"};
  Descriptors<cublasLtMatmulPreference_t, MatmulPreference> preferences{"matmul preference"};
};

}  // namespace mxc::emulator
