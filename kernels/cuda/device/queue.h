// How kernels are launched. Each family declares, beside each of its Arguments structs,
//   void enqueue(const Arguments& arguments, Queue& queue);
// which picks a kernel and its geometry, and is listed in launchers.cc.
#pragma once

#include <cuda_runtime.h>

#include <cstdint>
#include <source_location>
#include <string_view>
#include <utility>

namespace mxc::cuda {

class Blas;

// Raises an Error that names the call, unless it succeeded.
void check(cudaError_t status, const char* call,
           std::source_location where = std::source_location::current());

// Raises the Error for a size that a kernel cannot take, unless `fits`. `what` is that size's name.
void require_fits(bool fits, const char* what);

struct DeviceLimits {
  int multiprocessors = 0;
  int shared_bytes = 0;  // The most that a block may ask for: 99 KiB at least.
};

// Grids and blocks have one axis, since the others end at 65,535.
struct Geometry {
  std::int64_t blocks = 0;
  int threads = 0;  // A multiple of the warp size.
  int shared_bytes = 0;
};

class Queue {
 public:
  Queue(cudaStream_t stream, const DeviceLimits& limits, Blas& blas)
      : stream_(stream), limits_(limits), blas_(&blas) {}

  // A kernel takes one parameter. An empty grid launches nothing.
  template <typename Parameters>
  void launch(void (*kernel)(Parameters), const Geometry& geometry, const Parameters& parameters) {
    if (geometry.blocks == 0) {
      return;
    }
    require_fits(geometry.blocks <= kMostBlocks, "the number of blocks");
    if (geometry.shared_bytes > kSharedBytesByDefault) {
      // Always the same limit, since other threads may be launching this kernel.
      check(cudaFuncSetAttribute(kernel, cudaFuncAttributeMaxDynamicSharedMemorySize,
                                 limits_.shared_bytes),
            "cudaFuncSetAttribute");
    }
    cudaLaunchConfig_t config{};
    config.gridDim = dim3(static_cast<unsigned>(geometry.blocks));
    config.blockDim = dim3(geometry.threads);
    config.dynamicSmemBytes = geometry.shared_bytes;
    config.stream = stream_;
    check(cudaLaunchKernelEx(&config, kernel, parameters), "cudaLaunchKernelEx");
  }

  // For the profile: this kernel did the work of another that the plan names.
  void note_stand_in(std::string_view name) { stand_in_ = name; }
  std::string_view take_stand_in() { return std::exchange(stand_in_, {}); }

  cudaStream_t stream() const { return stream_; }
  const DeviceLimits& limits() const { return limits_; }
  Blas& blas() const { return *blas_; }

 private:
  static constexpr std::int64_t kMostBlocks = 0x7fffffff;
  static constexpr int kSharedBytesByDefault = 48 * 1024;

  cudaStream_t stream_;
  DeviceLimits limits_;
  Blas* blas_;
  std::string_view stand_in_;
};

// Whether vector accesses of this many bytes may start at the address.
inline bool is_aligned(const void* address, std::int64_t bytes) {
  return reinterpret_cast<std::uintptr_t>(address) % bytes == 0;
}

}  // namespace mxc::cuda
