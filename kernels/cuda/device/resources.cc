#include "kernels/cuda/device/resources.h"

#include <algorithm>

#include "ir/support/error.h"
#include "kernels/cuda/device/queue.h"

namespace mxc::cuda {

// Setting the device also gives a new thread its context, which cuBLASLt expects to find.
DeviceScope::DeviceScope() {
  check(cudaGetDevice(&previous_), "cudaGetDevice");
  check(cudaSetDevice(kDeviceOrdinal), "cudaSetDevice");
}

DeviceScope::~DeviceScope() {
  if (previous_ != kDeviceOrdinal) {
    ignore(cudaSetDevice(previous_));
  }
}

std::shared_mutex& capture_mutex() {
  static std::shared_mutex mutex;
  return mutex;
}

DeviceMemory allocate_device_memory(std::int64_t bytes) {
  void* address = nullptr;
  with_context(
      [&] { return fmt::format("cannot allocate {} bytes on the GPU", bytes); },
      [&] { check(cudaMalloc(&address, std::max<std::int64_t>(bytes, 1)), "cudaMalloc"); });
  return DeviceMemory(static_cast<std::byte*>(address));
}

PinnedMemory allocate_pinned_memory(std::int64_t bytes) {
  void* address = nullptr;
  with_context(
      [&] { return fmt::format("cannot pin {} bytes of the host's memory", bytes); },
      [&] { check(cudaMallocHost(&address, std::max<std::int64_t>(bytes, 1)), "cudaMallocHost"); });
  return PinnedMemory(static_cast<std::byte*>(address));
}

OwnedStream create_stream() {
  cudaStream_t stream = nullptr;
  check(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking), "cudaStreamCreateWithFlags");
  return OwnedStream(stream);
}

}  // namespace mxc::cuda
