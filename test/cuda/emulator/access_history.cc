#include "test/cuda/emulator/access_history.h"

#include <algorithm>

#include "kernels/cuda/simt/instructions.cuh"

namespace mxc::emulator {
namespace {

unsigned running_thread() { return position.thread; }

}  // namespace

template <Space kSpace>
void AccessHistory<kSpace>::start(std::uint64_t bytes) {
  granules_.assign((bytes + kLineBytes - 1) / kLineBytes, kLineBytes);
  records_[0].resize(std::max(records_[0].size(), granules_.size()));
}

template <Space kSpace>
void AccessHistory<kSpace>::split(std::size_t line, int bytes) {
  for (int granule = granules_[line]; granule > bytes; granule /= 2) {
    for (int byte = 0; byte < kLineBytes; byte += granule) {
      std::vector<Record>& upper_halves = records_[byte + (granule / 2)];
      upper_halves.resize(records_[0].size());
      upper_halves[line] = records_[byte][line];
    }
  }
  granules_[line] = bytes;
}

template <Space kSpace>
template <typename Visitor>
void AccessHistory<kSpace>::visit_records(std::uint64_t offset, int bytes, const Visitor& visitor) {
  const std::size_t line = offset / kLineBytes;
  int granule = granules_[line];
  if (granule > bytes) {
    split(line, bytes);
    granule = bytes;
  }
  const int first = static_cast<int>(offset % kLineBytes);
  for (int byte = first; byte < first + bytes; byte += granule) {
    visitor(records_[byte][line]);
  }
}

template <Space kSpace>
bool AccessHistory<kSpace>::is_of_another_block(const Access& earlier) const {
  return kSpace == Space::kGlobal && earlier.time < clock_->block_start &&
         earlier.time >= clock_->grid_start;
}

// With no barrier since.
template <Space kSpace>
bool AccessHistory<kSpace>::is_of_another_warp(const Access& earlier) const {
  return is_of_another_block(earlier) || (earlier.time >= clock_->block_barrier &&
                                          (earlier.thread ^ running_thread()) >= cuda::kWarpSize);
}

template <Space kSpace>
bool AccessHistory<kSpace>::is_ordered(const Access& earlier) const {
  if (earlier.time < clock_->block_barrier) {
    return !is_of_another_block(earlier);
  }
  return earlier.thread == running_thread() ||
         (earlier.time < clock_->warp_barrier && !is_of_another_warp(earlier));
}

template <Space kSpace>
void AccessHistory<kSpace>::report_race(const char* deed, const Access& earlier) const {
  const std::string culprit = is_of_another_block(earlier)
                                  ? std::string("another block")
                                  : fmt::format("thread {}", static_cast<int>(earlier.thread));
  violate(cudaErrorLaunchFailure, "a race on {} memory: {} {} it at {}, with no barrier since",
          kSpace == Space::kShared ? "shared" : "global", culprit, deed, describe(earlier.site));
}

template <Space kSpace>
inline void AccessHistory<kSpace>::check_after_write(const Access& write) const {
  if (write.is_unfinished != 0 && write.time >= clock_->block_start) [[unlikely]] {
    violate(cudaErrorLaunchFailure, "thread {} has not waited for the copy that it started at {}",
            static_cast<int>(write.thread), describe(write.site));
  }
  if (!is_ordered(write)) [[unlikely]] {
    report_race("wrote", write);
  }
}

template <Space kSpace>
void AccessHistory<kSpace>::read(std::uint64_t offset, int bytes, Site site) {
  const Access access{.time = clock_->now, .thread = running_thread(), .site = site};
  visit_records(offset, bytes, [&](Record& record) {
    enforce(
        kSpace == Space::kGlobal || record.write.time >= clock_->block_start,
        cudaErrorLaunchFailure,
        "of {} bytes at offset {} of shared memory, some are unwritten, or a barrier is missing",
        bytes, offset);
    check_after_write(record.write);
    if (!is_of_another_warp(record.rival) && !is_ordered(record.read)) {
      record.rival = record.read;
    }
    record.read = access;
  });
}

template <Space kSpace>
void AccessHistory<kSpace>::write(std::uint64_t offset, int bytes, Site site, bool is_unfinished) {
  const Access access{.time = clock_->now,
                      .thread = running_thread(),
                      .is_unfinished = is_unfinished ? 1U : 0U,
                      .site = site};
  visit_records(offset, bytes, [&](Record& record) {
    check_after_write(record.write);
    for (const Access* earlier : {&record.read, &record.rival}) {
      if (!is_ordered(*earlier)) [[unlikely]] {
        report_race("read", *earlier);
      }
    }
    record.write = access;
  });
  // Whatever is ordered after this write is ordered after the reads before it too.
  if (bytes == kLineBytes) {
    granules_[offset / kLineBytes] = kLineBytes;
  }
}

template <Space kSpace>
void AccessHistory<kSpace>::finish_write(std::uint64_t offset, int bytes) {
  visit_records(offset, bytes, [&](Record& record) {
    record.write.time = clock_->now;
    record.write.is_unfinished = 0;
  });
}

template class AccessHistory<Space::kShared>;
template class AccessHistory<Space::kGlobal>;

}  // namespace mxc::emulator
