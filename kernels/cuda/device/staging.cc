#include "kernels/cuda/device/staging.h"

#include <algorithm>
#include <bit>

#include "ir/support/integers.h"
#include "kernels/cuda/device/queue.h"

namespace mxc::cuda {
namespace {

constexpr std::int64_t kPieceAlignment = 256;
constexpr std::int64_t kLeastCapacity = std::int64_t{1} << 16;

}  // namespace

void Staging::to_device(std::byte* to, const std::byte* from, std::int64_t bytes) {
  for (std::int64_t done = 0; done < bytes; done += limit_) {
    const std::span<std::byte> piece = take(std::min(bytes - done, limit_));
    std::copy_n(from + done, piece.size(), piece.data());
    check(cudaMemcpyAsync(to + done, piece.data(), piece.size(), cudaMemcpyHostToDevice, stream_),
          "cudaMemcpyAsync");
  }
}

void Staging::to_host(std::byte* to, const std::byte* from, std::int64_t bytes) {
  for (std::int64_t done = 0; done < bytes; done += limit_) {
    const std::span<std::byte> piece = take(std::min(bytes - done, limit_));
    check(cudaMemcpyAsync(piece.data(), from + done, piece.size(), cudaMemcpyDeviceToHost, stream_),
          "cudaMemcpyAsync");
    deliveries_.push_back({.to = to + done, .staged = piece});
  }
}

void Staging::finish() {
  demand_ = 0;
  drain();
}

std::span<std::byte> Staging::take(std::int64_t bytes) {
  const std::int64_t padded = round_up(bytes, kPieceAlignment);
  demand_ += padded;
  if (demand_ > capacity_ && capacity_ < limit_) {
    const auto wanted = static_cast<std::int64_t>(std::bit_ceil<std::uint64_t>(demand_));
    const std::int64_t capacity = std::min(std::max(wanted, kLeastCapacity), limit_);
    drain();
    buffer_ = allocate_pinned_memory(capacity);
    capacity_ = capacity;
  } else if (used_ + bytes > capacity_) {
    drain();
  }
  const std::span staged(buffer_.get() + used_, bytes);
  used_ += padded;
  return staged;
}

void Staging::drain() {
  check(cudaStreamSynchronize(stream_), "cudaStreamSynchronize");
  for (const Delivery& delivery : deliveries_) {
    std::ranges::copy(delivery.staged, delivery.to);
  }
  deliveries_.clear();
  used_ = 0;
}

}  // namespace mxc::cuda
