// What the lowering asks of the device library, which holds every kernel and every CUDA call.
//
// The library knows nothing of the IR, and the lowering nothing of CUDA's headers. They meet in the
// `Arguments` structs: plain data that says what to compute and where, one struct for each launch.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <type_traits>

#include "kernels/cuda/fault.h"
#include "runtime/stream.h"

namespace mxc::cuda {

class DeviceStream : public Stream {
 public:
  // Queues the kernel that takes these arguments.
  template <typename Arguments>
    requires std::is_trivially_copyable_v<Arguments>
  void launch(const Arguments& arguments) {
    enqueue(Arguments::kName, std::as_bytes(std::span(&arguments, 1)));
  }

  // For a kernel that can find its input wrong. `synchronize` raises what it reports.
  virtual FaultSite fault_site(std::size_t step) = 0;

 private:
  virtual void enqueue(std::string_view name, std::span<const std::byte> arguments) = 0;
};

// One GPU. It is shared between threads, and outlives its memory and its streams by itself.
class Device {
 public:
  virtual ~Device() = default;

  // For reports: "NVIDIA H100 PCIe, sm_90".
  virtual std::string name() const = 0;
  // Dirty memory, aligned to kBufferAlignment. Raises an Error of kind kResource if there is none.
  virtual std::shared_ptr<std::byte> allocate(std::int64_t bytes) const = 0;
  // A copy in device memory, which is complete on return.
  virtual std::shared_ptr<const std::byte> upload(std::span<const std::byte> bytes) const = 0;
  virtual std::unique_ptr<DeviceStream> open_stream() const = 0;
};

}  // namespace mxc::cuda
