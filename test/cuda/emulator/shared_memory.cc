#include "test/cuda/emulator/shared_memory.h"

#include <algorithm>

#include "kernels/cuda/simt/types.cuh"

namespace mxc::emulator {
namespace {

bool is_same_warp(int a, int b) { return a / cuda::kWarpSize == b / cuda::kWarpSize; }

template <typename Access>
[[noreturn]] void report_race(std::uint64_t offset, const char* deed, const Access& earlier) {
  violate(cudaErrorLaunchFailure,
          "a race on shared memory: thread {} {} offset {} at {}, with no barrier since",
          static_cast<int>(earlier.thread), deed, offset, describe(earlier.site));
}

template <typename Access>
[[noreturn]] void report_in_flight(std::uint64_t offset, const Access& copy) {
  violate(cudaErrorLaunchFailure,
          "thread {} has not waited for its copy to offset {} of shared memory, started at {}",
          static_cast<int>(copy.thread), offset, describe(copy.site));
}

}  // namespace

void SharedMemory::start_block(int bytes) {
  size_ = bytes;
  const std::size_t lines = (size_ + kLineBytes - 1) / kLineBytes;
  if (lines > records_[0].size()) {
    data_.resize(lines * kLineBytes);
    for (std::vector<Record>& records : records_) {
      records.resize(lines);
    }
  }
  granules_.assign(lines, kLineBytes);
  block_start_ = block_barrier_ = ++clock_;
}

std::uint64_t SharedMemory::offset_of(const void* address, int bytes) const {
  const std::uint64_t offset = number_of(address) - kBase;
  enforce(offset < size_ && offset + bytes <= size_, cudaErrorIllegalAddress,
          "{} bytes at offset {} are outside the block's {} bytes of shared memory", bytes,
          static_cast<std::int64_t>(offset), size_);
  return offset;
}

template <typename Visitor>
void SharedMemory::visit_records(std::uint64_t offset, int bytes, const Visitor& visitor) {
  const std::size_t line = offset / kLineBytes;
  int granule = granules_[line];
  for (; granule > bytes; granule /= 2) {
    for (int byte = 0; byte < kLineBytes; byte += granule) {
      records_[byte + (granule / 2)][line] = records_[byte][line];
    }
  }
  granules_[line] = granule;
  const int first = static_cast<int>(offset % kLineBytes);
  for (int byte = first; byte < first + bytes; byte += granule) {
    visitor(records_[byte][line]);
  }
}

// A warp's barriers since the block's all fall in its one turn, so one time serves for all warps,
// as long as it is compared only with accesses of the running warp.
bool SharedMemory::is_ordered(const Access& earlier, int thread) const {
  return earlier.time < block_barrier_ || static_cast<int>(earlier.thread) == thread ||
         (earlier.time < warp_barrier_ && is_same_warp(earlier.thread, thread));
}

bool SharedMemory::is_in_flight(const Access& write) const {
  return write.unfinished != 0 && write.time >= block_start_;
}

const std::byte* SharedMemory::read(const void* address, int bytes, int thread, Site site) {
  const std::uint64_t offset = offset_of(address, bytes);
  const Access access{.time = clock_, .thread = static_cast<unsigned>(thread), .site = site};
  visit_records(offset, bytes, [&](Record& record) {
    enforce(
        record.write.time >= block_start_, cudaErrorLaunchFailure,
        "of {} bytes at offset {} of shared memory, some are unwritten, or a barrier is missing",
        bytes, offset);
    if (is_in_flight(record.write)) {
      report_in_flight(offset, record.write);
    }
    if (!is_ordered(record.write, thread)) {
      report_race(offset, "wrote", record.write);
    }
    if (!is_ordered(record.read, thread) &&
        (record.rival.time < block_barrier_ || is_same_warp(record.rival.thread, thread))) {
      record.rival = record.read;
    }
    record.read = access;
  });
  return data_.data() + offset;
}

std::byte* SharedMemory::record_write(const void* address, int bytes, const Access& access) {
  const std::uint64_t offset = offset_of(address, bytes);
  const int thread = access.thread;
  visit_records(offset, bytes, [&](Record& record) {
    if (is_in_flight(record.write)) {
      report_in_flight(offset, record.write);
    }
    if (!is_ordered(record.write, thread)) {
      report_race(offset, "wrote", record.write);
    }
    if (!is_ordered(record.read, thread)) {
      report_race(offset, "read", record.read);
    }
    if (!is_ordered(record.rival, thread)) {
      report_race(offset, "read", record.rival);
    }
    record.write = access;
  });
  if (bytes == kLineBytes) {
    granules_[offset / kLineBytes] = kLineBytes;
  }
  return data_.data() + offset;
}

std::byte* SharedMemory::write(const void* address, int bytes, int thread, Site site) {
  return record_write(address, bytes,
                      {.time = clock_, .thread = static_cast<unsigned>(thread), .site = site});
}

void SharedMemory::start_copy(const void* address, int bytes, int thread, Site site) {
  record_write(
      address, bytes,
      {.time = clock_, .thread = static_cast<unsigned>(thread), .unfinished = 1, .site = site});
}

std::byte* SharedMemory::finish_copy(const void* address, int bytes) {
  const std::uint64_t offset = offset_of(address, bytes);
  visit_records(offset, bytes, [&](Record& record) {
    record.write.time = clock_;
    record.write.unfinished = 0;
  });
  return data_.data() + offset;
}

}  // namespace mxc::emulator
