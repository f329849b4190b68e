// Owners of what the CUDA runtime hands out. Their destructors never throw.
#pragma once

#include <cuda_runtime.h>

#include <cstddef>
#include <cstdint>
#include <memory>
#include <shared_mutex>
#include <type_traits>

namespace mxc::cuda {

// The first visible GPU is the one in use.
inline constexpr int kDeviceOrdinal = 0;

// Makes that GPU current on this thread, and then gives the thread its own choice back.
class DeviceScope {
 public:
  DeviceScope();
  DeviceScope(const DeviceScope&) = delete;
  DeviceScope& operator=(const DeviceScope&) = delete;
  ~DeviceScope();

 private:
  int previous_ = kDeviceOrdinal;
};

// Waiting for the whole device spoils the captures of all threads. So a capture shares this mutex,
// and a call that waits in that way holds it alone.
std::shared_mutex& capture_mutex();

// For a call whose failure nobody can act on.
inline void ignore(cudaError_t status) noexcept {
  if (status != cudaSuccess) {
    cudaGetLastError();
  }
}

// CUDA finds the device of what it releases by itself.
template <auto kRelease>
struct Release {
  template <typename T>
  void operator()(T* resource) const noexcept {
    ignore(kRelease(resource));
  }
};

template <typename Handle, auto kRelease>
using Owned = std::unique_ptr<std::remove_pointer_t<Handle>, Release<kRelease>>;

using DeviceMemory = Owned<std::byte*, cudaFree>;
using PinnedMemory = Owned<std::byte*, cudaFreeHost>;
using OwnedStream = Owned<cudaStream_t, cudaStreamDestroy>;
using OwnedGraph = Owned<cudaGraph_t, cudaGraphDestroy>;
using ExecutableGraph = Owned<cudaGraphExec_t, cudaGraphExecDestroy>;

// These need a DeviceScope. Memory is dirty, and never null.
DeviceMemory allocate_device_memory(std::int64_t bytes);
PinnedMemory allocate_pinned_memory(std::int64_t bytes);
// It does not wait for the default stream, nor that for it.
OwnedStream create_stream();

}  // namespace mxc::cuda
