// One stream's use of cuBLASLt: its handle, its workspace and the algorithms chosen so far.
#pragma once

#include <cuda_runtime.h>

#include <compare>
#include <cstddef>
#include <cstdint>
#include <memory>

#include "ir/kinds.h"

namespace mxc::cuda {

// D[m, n] = op(A)[m, k] · op(B)[k, n] + bias[m] + C[m, n], column-major, for each of a batch. It
// holds all that the choice of an algorithm depends on.
struct Gemm {
  struct Matrix {
    auto operator<=>(const Matrix&) const = default;

    bool transposed = false;
    std::int64_t leading = 0;  // This and the next are in elements.
    std::int64_t batch_stride = 0;
    std::uint32_t alignment = 0;  // Of its address, in bytes.
  };

  auto operator<=>(const Gemm&) const = default;

  DType dtype = DType::kF32;
  bool tf32 = false;
  std::int64_t m = 0;
  std::int64_t n = 0;
  std::int64_t k = 0;
  std::int32_t batch = 1;
  Matrix a;
  Matrix b;
  Matrix d;                          // Its layout and alignment hold for C too.
  bool has_c = false;                // Then C and D do not overlap.
  std::uint32_t bias_alignment = 0;  // 0 if there is no bias.
};

struct GemmAddresses {
  const std::byte* a = nullptr;
  const std::byte* b = nullptr;
  const std::byte* bias = nullptr;
  const std::byte* c = nullptr;
  std::byte* d = nullptr;
};

class Blas {
 public:
  // How many algorithms are kept. The one used longest ago makes room.
  static constexpr std::size_t kCachedAlgorithms = 1024;

  // The handle and the workspace are made when they are first needed.
  explicit Blas(std::int64_t workspace_bytes);
  Blas(const Blas&) = delete;
  Blas& operator=(const Blas&) = delete;
  ~Blas();

  // Queues the product, or returns false if cuBLASLt has no algorithm for it. A product may be
  // captured only after it has been run without capture.
  [[nodiscard]] bool run(const Gemm& gemm, const GemmAddresses& addresses, cudaStream_t stream);

 private:
  class State;

  std::int64_t workspace_bytes_;
  std::unique_ptr<State> state_;
};

}  // namespace mxc::cuda
