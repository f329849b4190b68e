// A plug-in with a kernel for the emulated GPU, which goes wrong on request.
#include <cuda_runtime.h>

#include <mxc/plugin.hpp>

#include "kernels/cuda/simt/instructions.cuh"
#include "test/plugin/fault.h"

using namespace mxc::plugin;
using mxc::testing::has_fault;

namespace {

constexpr int kThreads = 32;

struct Parameters {
  const float* x;
  const float* y;
  float* z;
  float k;
  int64_t count;
};

__global__ void scaled_difference(Parameters p) {
  using namespace mxc::cuda;
  const int64_t i = (int64_t{block_index()} * kThreads) + thread_index();
  if (i < p.count) {
    store(p.z + i, (p.k * load(p.x + i)) - load(p.y + i));
  }
}

void queue(const Launch& launch) {
  // The second call is the one that is captured.
  static int calls = 0;
  if (has_fault("cannot-be-captured") && ++calls > 1) {
    return;
  }
  const Parameters parameters{
      .x = launch.operand(2).data<float>(),
      .y = launch.operand(0).data<float>(),
      .z = launch.result().data<float>(),
      .k = static_cast<float>(launch.scalar(1)) + (has_fault("wrong") ? 1.0F : 0.0F),
      .count = launch.result().size() + (has_fault("writes-past") ? 1 : 0)};
  const cudaLaunchConfig_t config{
      .gridDim = static_cast<unsigned>((parameters.count + kThreads - 1) / kThreads),
      .blockDim = kThreads,
      .stream = static_cast<cudaStream_t>(launch.stream())};
  cudaError_t error = cudaLaunchKernelEx(&config, scaled_difference, parameters);
  if (error == cudaSuccess && (has_fault("waits") || has_fault("waits-in-a-capture"))) {
    error = cudaStreamSynchronize(config.stream);
  }
  if (error != cudaSuccess) {
    fail(cudaGetErrorString(error));
  }
}

}  // namespace

MXC_PLUGIN("trial_gpu", "1.0", plugin) {
  plugin.rules(mxc::testing::kScaledDifferenceRule);
  Kernel& kernel = plugin.cuda_kernel("scaled-difference", queue).needs("f32", all_f32);
  if (!has_fault("waits")) {
    kernel.capturable();
  }
}
