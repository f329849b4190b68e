// A product of cuBLASLt, D = alpha · op(A) · op(B) + beta · C + bias: its rules and its arithmetic.
#pragma once

#include <cublasLt.h>

#include <array>
#include <cstdint>

#include "test/cuda/emulator/global_memory.h"

namespace mxc::emulator {

// In column order: element (i, j) of batch n is at i + j · leading + n · batch_stride.
struct MatrixLayout {
  cudaDataType type = CUDA_R_32F;
  std::int64_t rows = 0;
  std::int64_t columns = 0;
  std::int64_t leading = 0;
  std::int32_t batches = 1;
  std::int64_t batch_stride = 0;

  bool operator==(const MatrixLayout&) const = default;
};

struct MatmulOperation {
  cublasComputeType_t compute = CUBLAS_COMPUTE_32F;
  cudaDataType scale = CUDA_R_32F;
  std::int32_t transpose_a = CUBLAS_OP_N;
  std::int32_t transpose_b = CUBLAS_OP_N;
  std::uint32_t epilogue = CUBLASLT_EPILOGUE_DEFAULT;
  const void* bias = nullptr;  // One element of D's type for each row.
};

struct MatmulProblem {
  MatmulOperation operation;
  MatrixLayout a;
  MatrixLayout b;
  MatrixLayout c;
  MatrixLayout d;
};

struct Matmul {
  MatmulProblem problem;
  double alpha = 1;
  double beta = 0;
  const void* a = nullptr;
  const void* b = nullptr;
  const void* c = nullptr;  // Not read if beta is 0.
  void* d = nullptr;
};

// These raise the cublasStatus_t of the first rule that is broken.
void check_problem(const MatmulProblem& problem);
// `alignments` are those of A, B, C and D that the algorithm was chosen for.
void check_addresses(const Matmul& matmul, const std::array<std::uint32_t, 4>& alignments);

void run_matmul(const Matmul& matmul, GlobalMemory& memory);

}  // namespace mxc::emulator
