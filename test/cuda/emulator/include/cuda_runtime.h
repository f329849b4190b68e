// Stands in for the part of the CUDA runtime that mxc uses, with CUDA 13's names and values.
// There is one device, and there are only non-blocking streams: no default stream.
#pragma once

#include <cstddef>
#include <cstdint>
#include <type_traits>

#define __global__
#define __device__
#define __host__
#define __forceinline__ inline
#define __grid_constant__

// An attribute is all that can stand where the bounds do. This one starts the kernel with a `nop`
// for each warp that a block may have, and the launch counts them.
#if defined(__x86_64__) && !defined(__clang__)
#define MXC_EMULATOR_SEES_LAUNCH_BOUNDS
#define __launch_bounds__(...) \
  __attribute__((patchable_function_entry(mxc::emulator::most_warps(__VA_ARGS__))))
#else
#define __launch_bounds__(...)
#endif

#define CUDART_VERSION 13000

#define MXC_CUDA_ERRORS(X)                    \
  X(cudaSuccess, 0)                           \
  X(cudaErrorInvalidValue, 1)                 \
  X(cudaErrorMemoryAllocation, 2)             \
  X(cudaErrorInitializationError, 3)          \
  X(cudaErrorCudartUnloading, 4)              \
  X(cudaErrorInvalidConfiguration, 9)         \
  X(cudaErrorInvalidMemcpyDirection, 21)      \
  X(cudaErrorStubLibrary, 34)                 \
  X(cudaErrorInsufficientDriver, 35)          \
  X(cudaErrorDevicesUnavailable, 46)          \
  X(cudaErrorInvalidDeviceFunction, 98)       \
  X(cudaErrorNoDevice, 100)                   \
  X(cudaErrorInvalidDevice, 101)              \
  X(cudaErrorNoKernelImageForDevice, 209)     \
  X(cudaErrorECCUncorrectable, 214)           \
  X(cudaErrorJitCompilerNotFound, 221)        \
  X(cudaErrorUnsupportedPtxVersion, 222)      \
  X(cudaErrorInvalidResourceHandle, 400)      \
  X(cudaErrorIllegalState, 401)               \
  X(cudaErrorIllegalAddress, 700)             \
  X(cudaErrorLaunchOutOfResources, 701)       \
  X(cudaErrorLaunchTimeout, 702)              \
  X(cudaErrorIllegalInstruction, 715)         \
  X(cudaErrorMisalignedAddress, 716)          \
  X(cudaErrorInvalidAddressSpace, 717)        \
  X(cudaErrorLaunchFailure, 719)              \
  X(cudaErrorNotSupported, 801)               \
  X(cudaErrorSystemDriverMismatch, 803)       \
  X(cudaErrorCompatNotSupportedOnDevice, 804) \
  X(cudaErrorStreamCaptureUnsupported, 900)   \
  X(cudaErrorStreamCaptureInvalidated, 901)   \
  X(cudaErrorStreamCaptureWrongThread, 908)   \
  X(cudaErrorUnknown, 999)

enum cudaError {
#define MXC_ENUMERATOR(name, value) name = value,
  MXC_CUDA_ERRORS(MXC_ENUMERATOR)
#undef MXC_ENUMERATOR
};
using cudaError_t = cudaError;

enum cudaMemcpyKind {
  cudaMemcpyHostToDevice = 1,
  cudaMemcpyDeviceToHost = 2,
  cudaMemcpyDeviceToDevice = 3,
};

enum cudaMemoryType {
  cudaMemoryTypeUnregistered = 0,
  cudaMemoryTypeHost = 1,
  cudaMemoryTypeDevice = 2,
  cudaMemoryTypeManaged = 3,
};

enum cudaStreamCaptureMode { cudaStreamCaptureModeThreadLocal = 1 };

enum cudaFuncAttribute { cudaFuncAttributeMaxDynamicSharedMemorySize = 8 };

using cudaStream_t = struct CUstream_st*;
using cudaGraph_t = struct CUgraph_st*;
using cudaGraphExec_t = struct CUgraphExec_st*;

#define cudaStreamNonBlocking 0x01

struct dim3 {
  constexpr dim3(unsigned vx = 1, unsigned vy = 1, unsigned vz = 1) : x(vx), y(vy), z(vz) {}
  unsigned x, y, z;
};

struct cudaDeviceProp {
  char name[256];
  size_t totalGlobalMem;
  int major;
  int minor;
  int multiProcessorCount;
  size_t sharedMemPerBlockOptin;
};

struct cudaPointerAttributes {
  cudaMemoryType type;
  int device;
};

struct cudaLaunchConfig_t {
  dim3 gridDim;
  dim3 blockDim;
  size_t dynamicSmemBytes;
  cudaStream_t stream;
};

extern "C" {

const char* cudaGetErrorName(cudaError_t error);
// For the error that this thread met last, it says which rule was broken, and where.
const char* cudaGetErrorString(cudaError_t error);
cudaError_t cudaGetLastError();

cudaError_t cudaDriverGetVersion(int* version);
cudaError_t cudaGetDeviceCount(int* count);
cudaError_t cudaGetDevice(int* device);
cudaError_t cudaSetDevice(int device);
cudaError_t cudaGetDeviceProperties(cudaDeviceProp* properties, int device);

cudaError_t cudaMalloc(void** address, size_t bytes);
cudaError_t cudaFree(void* address);
cudaError_t cudaMallocHost(void** address, size_t bytes);
cudaError_t cudaFreeHost(void* address);
cudaError_t cudaPointerGetAttributes(cudaPointerAttributes* attributes, const void* address);
cudaError_t cudaMemcpyAsync(void* to, const void* from, size_t bytes, cudaMemcpyKind kind,
                            cudaStream_t stream);
cudaError_t cudaMemsetAsync(void* address, int value, size_t bytes, cudaStream_t stream);

cudaError_t cudaStreamCreateWithFlags(cudaStream_t* stream, unsigned flags);
cudaError_t cudaStreamDestroy(cudaStream_t stream);
cudaError_t cudaStreamSynchronize(cudaStream_t stream);

cudaError_t cudaStreamBeginCapture(cudaStream_t stream, cudaStreamCaptureMode mode);
cudaError_t cudaStreamEndCapture(cudaStream_t stream, cudaGraph_t* graph);
cudaError_t cudaGraphInstantiateWithFlags(cudaGraphExec_t* executable, cudaGraph_t graph,
                                          unsigned long long flags = 0);
cudaError_t cudaGraphLaunch(cudaGraphExec_t executable, cudaStream_t stream);
cudaError_t cudaGraphDestroy(cudaGraph_t graph);
cudaError_t cudaGraphExecDestroy(cudaGraphExec_t executable);

cudaError_t cudaFuncSetAttribute(const void* kernel, cudaFuncAttribute attribute, int value);

}  // extern "C"

namespace mxc::emulator {

constexpr int most_warps(int threads, int /*least_blocks*/ = 0) { return threads / 32; }

// Calls a kernel with a parameter, whose type it knows.
using KernelCaller = void (*)(const void* kernel, const void* parameter);

cudaError_t launch_kernel(const cudaLaunchConfig_t& config, const void* kernel, KernelCaller caller,
                          const void* parameter, size_t bytes);

}  // namespace mxc::emulator

template <typename T>
cudaError_t cudaMalloc(T** address, size_t bytes) {
  return cudaMalloc(reinterpret_cast<void**>(address), bytes);
}

template <typename Parameter>
cudaError_t cudaFuncSetAttribute(void (*kernel)(Parameter), cudaFuncAttribute attribute,
                                 int value) {
  return cudaFuncSetAttribute(reinterpret_cast<const void*>(kernel), attribute, value);
}

template <typename Parameter>
cudaError_t cudaLaunchKernelEx(const cudaLaunchConfig_t* config, void (*kernel)(Parameter),
                               const std::type_identity_t<Parameter>& parameter) {
  static_assert(std::is_trivially_copyable_v<Parameter>, "a parameter is copied as bytes");
  static_assert(sizeof(Parameter) <= 4096 && alignof(Parameter) <= 16);
  const auto caller = [](const void* function, const void* copy) {
    const auto typed = reinterpret_cast<void (*)(Parameter)>(const_cast<void*>(function));
    typed(*static_cast<const Parameter*>(copy));
  };
  return mxc::emulator::launch_kernel(*config, reinterpret_cast<const void*>(kernel), caller,
                                      &parameter, sizeof(Parameter));
}
