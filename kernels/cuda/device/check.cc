// Turns what goes wrong in a CUDA call or a launch into an Error.
#include "ir/support/error.h"
#include "kernels/cuda/device/queue.h"

namespace mxc::cuda {
namespace {

// For a failure that is the machine's; null for one that is ours.
const char* remedy_for(cudaError_t status) {
  switch (status) {
    case cudaErrorMemoryAllocation:
      return "use smaller inputs, or end other programs that use the GPU";
    case cudaErrorInsufficientDriver:
    case cudaErrorUnsupportedPtxVersion:
      return "update the NVIDIA driver";
    case cudaErrorNoKernelImageForDevice:
      return "build mxc with this GPU among CMAKE_CUDA_ARCHITECTURES";
    case cudaErrorDevicesUnavailable:
      return "end the program that holds the GPU, or choose another with CUDA_VISIBLE_DEVICES";
    case cudaErrorLaunchTimeout:
      return "use smaller inputs, or a GPU that drives no display";
    case cudaErrorECCUncorrectable:
      return "the GPU's memory is faulty; see nvidia-smi";
    default:
      return nullptr;
  }
}

}  // namespace

void check(cudaError_t status, const char* call, std::source_location where) {
  if (status == cudaSuccess) {
    return;
  }
  cudaGetLastError();  // Clears it, unless it has ruined the context.
  const std::string message =
      fmt::format("{} failed: {} ({})", call, cudaGetErrorString(status), cudaGetErrorName(status));
  if (const char* remedy = remedy_for(status)) {
    throw Error(ErrorKind::kResource, fmt::format("{}; {}", message, remedy), where);
  }
  throw Error(ErrorKind::kInternal, message, where);
}

void require_fits(bool fits, const char* what) {
  require(fits, "{} is too large for the CUDA back end", what);
}

}  // namespace mxc::cuda
