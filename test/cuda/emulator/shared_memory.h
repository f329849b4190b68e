// A block's shared memory.
#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "test/cuda/emulator/access_history.h"
#include "test/cuda/emulator/global_memory.h"
#include "test/cuda/emulator/violation.h"

namespace mxc::emulator {

class SharedMemory {
 public:
  explicit SharedMemory(const Clock& clock) : history_(clock) {}

  // As with device memory, no process can dereference it. It is aligned to 128 bytes and no better.
  static std::byte* base() { return pointer_to<std::byte*>(kBase); }
  static bool is_shared_form(const void* address) {
    return number_of(address) >> 60U == kBase >> 60U;
  }

  void start_block(int bytes) {
    data_.resize(bytes);
    history_.start(bytes);
  }

  // These check the access, and return where the host keeps the bytes.
  const std::byte* read(const void* address, int bytes, Site site) {
    const std::uint64_t offset = offset_of(address, bytes);
    history_.read(offset, bytes, site);
    return &data_[offset];
  }

  std::byte* write(const void* address, int bytes, Site site) {
    const std::uint64_t offset = offset_of(address, bytes);
    history_.write(offset, bytes, site);
    return &data_[offset];
  }

  void start_copy(const void* address, int bytes, Site site) {
    history_.write(offset_of(address, bytes), bytes, site, /*is_unfinished=*/true);
  }

  std::byte* finish_copy(const void* address, int bytes) {
    const std::uint64_t offset = offset_of(address, bytes);
    history_.finish_write(offset, bytes);
    return &data_[offset];
  }

 private:
  static constexpr std::uint64_t kBase = 0x5800'0000'0000'0080;

  std::uint64_t offset_of(const void* address, int bytes) const {
    const std::uint64_t offset = number_of(address) - kBase;
    enforce(offset < data_.size() && offset + bytes <= data_.size(), cudaErrorIllegalAddress,
            "{} bytes at offset {} are outside the block's {} bytes of shared memory", bytes,
            static_cast<std::int64_t>(offset), data_.size());
    return offset;
  }

  std::vector<std::byte> data_;
  AccessHistory<Space::kShared> history_;
};

}  // namespace mxc::emulator
