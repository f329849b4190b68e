// Copies between the caller's memory and the GPU's, through one pinned buffer.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "kernels/cuda/device/resources.h"

namespace mxc::cuda {

// The buffer grows until it holds all that is copied between two calls of `finish`, so that only
// `finish` waits for the stream. Beyond `limit` bytes, copies go in pieces with a wait between.
// The GPU never touches the caller's memory.
class Staging {
 public:
  Staging(cudaStream_t stream, std::int64_t limit) : stream_(stream), limit_(limit) {}

  // No copy may be pending that the new stream's work does not follow.
  void use_stream(cudaStream_t stream) { stream_ = stream; }

  // The source is free again on return.
  void to_device(std::byte* to, const std::byte* from, std::int64_t bytes);
  // The destination is filled by the time that `finish` returns.
  void to_host(std::byte* to, const std::byte* from, std::int64_t bytes);
  void finish();
  // Leaves the destinations of earlier copies to the host as they are.
  void drop_deliveries() noexcept { deliveries_.clear(); }

 private:
  struct Delivery {
    std::byte* to;
    std::span<const std::byte> staged;
  };

  std::span<std::byte> take(std::int64_t bytes);
  void drain();

  cudaStream_t stream_;
  std::int64_t limit_;
  PinnedMemory buffer_;
  std::int64_t capacity_ = 0;
  std::int64_t used_ = 0;    // Since the last wait.
  std::int64_t demand_ = 0;  // Since the last `finish`.
  std::vector<Delivery> deliveries_;
};

}  // namespace mxc::cuda
