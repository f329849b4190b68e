// What a stream offers when its kernels do not run in the host's memory.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>

namespace mxc {

class DeviceAccess {
 public:
  virtual ~DeviceAccess() = default;

  // Later work goes to this queue of the caller's, or else to the stream's own. The stream is idle.
  virtual void use_queue(std::optional<void*> queue) = 0;
  // Whether kernels can read and write at the address.
  virtual bool reaches(const void* address) = 0;
  // As Stream::copy, between two such addresses.
  virtual void copy_on_device(std::byte* to, const std::byte* from, std::int64_t bytes) = 0;
};

}  // namespace mxc
