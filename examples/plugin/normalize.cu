// A CUDA kernel for the fusion in normalize.mxrules. It has been compiled, but no GPU has run it.
#include <cuda_runtime.h>

#include <algorithm>
#include <mxc/plugin.hpp>

using namespace mxc::plugin;

namespace {

constexpr int kWarp = 32;
constexpr int64_t kMostBlocks = 1 << 20;

// A block is one warp, and takes one row at a time.
__global__ void normalize_rows(const float* x, float* y, int64_t rows, int64_t n, float least) {
  for (int64_t row = blockIdx.x; row < rows; row += gridDim.x) {
    float sum = 0;
    for (int64_t i = threadIdx.x; i < n; i += kWarp) {
      sum += x[(row * n) + i] * x[(row * n) + i];
    }
    for (int distance = kWarp / 2; distance > 0; distance /= 2) {
      sum += __shfl_xor_sync(~0U, sum, distance);
    }
    const float root = sqrtf(sum);
    const float length = root < least ? least : root;  // A NaN stays one.
    for (int64_t i = threadIdx.x; i < n; i += kWarp) {
      y[(row * n) + i] = x[(row * n) + i] / length;
    }
  }
}

// It only queues work on the stream, so it can be captured.
void normalize(const Launch& launch) {
  const int64_t n = launch.result().size(-1);
  const int64_t rows = launch.result().size() / n;
  const auto blocks = static_cast<unsigned>(std::min(rows, kMostBlocks));
  normalize_rows<<<blocks, kWarp, 0, static_cast<cudaStream_t>(launch.stream())>>>(
      launch.operand(0).data<float>(), launch.result().data<float>(), rows, n,
      static_cast<float>(launch.scalar(1)));
  if (const cudaError_t error = cudaGetLastError(); error != cudaSuccess) {
    fail(cudaGetErrorString(error));
  }
}

}  // namespace

MXC_PLUGIN("normalize_cuda", "1.0", plugin) {
  plugin.cuda_kernel("l2-normalize", normalize).needs("f32", all_f32).capturable();
}
