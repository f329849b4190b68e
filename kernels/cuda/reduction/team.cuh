// The threads that share one row: a power of two of a warp's lanes, or a whole block.
//
// The sizes here are reasoned from the hardware's limits, and not measured.
#pragma once

#include <algorithm>
#include <bit>
#include <cstdint>

#include "kernels/cuda/device/queue.h"
#include "kernels/cuda/simt/collectives.cuh"

namespace mxc::cuda {

class RowTeam {
 public:
  static constexpr int kLargest = 512;

  // For rows of `items` neighbouring loads. A thread takes up to `share` of them, or fewer if the
  // GPU would otherwise idle; more only if the team is the largest.
  static RowTeam for_rows(std::int64_t rows, std::int64_t items, int share,
                          const DeviceLimits& limits) {
    constexpr std::int64_t kFewestForWholeSectors = 8;
    const std::int64_t for_speed = std::max(kFewestForWholeSectors, busy_threads(limits) / rows);
    return RowTeam(std::max((items + share - 1) / share, std::min(items, for_speed)));
  }

  // For "rows" that lie side by side in memory, where a team of one has the best accesses.
  static RowTeam for_columns(std::int64_t columns, std::int64_t length,
                             const DeviceLimits& limits) {
    constexpr std::int64_t kLongestShare = 256;
    return RowTeam(
        std::max(length / kLongestShare, std::min(length, busy_threads(limits) / columns)));
  }

  Geometry geometry(std::int64_t rows) const {
    constexpr int kThreadsForSmallTeams = 128;
    if (is_block()) {
      return {.blocks = rows, .threads = size_, .shared_bytes = 8 * size_ / kWarpSize};
    }
    const int teams = kThreadsForSmallTeams / size_;
    return {.blocks = (rows + teams - 1) / teams, .threads = kThreadsForSmallTeams};
  }

  constexpr int size() const { return size_; }
  constexpr bool is_block() const { return size_ > kWarpSize; }

  // In the last block it may be past the last row. Such a team must still reach the collectives.
  MXC_DEVICE std::int64_t row() const {
    return is_block() ? block_index() : index_in_grid() >> log2_size_;
  }
  MXC_DEVICE int member() const {
    return is_block() ? thread_index() : thread_index() & (size_ - 1);
  }

  // Every member gets the result. T is a number of 4 or 8 bytes.
  template <typename T, typename Combine>
  MXC_DEVICE T reduce(T value, Combine combine, T identity, Site site = {}) const {
    if (is_block()) {
      return reduce_block(value, combine, identity, reinterpret_cast<T*>(shared_memory()), site);
    }
#pragma unroll
    for (int mask = kWarpSize / 2; mask > 0; mask /= 2) {
      if (mask < size_) {
        value = combine(value, shuffle_xor(value, mask, site));
      }
    }
    return value;
  }

 private:
  // The smallest team with that many threads.
  explicit RowTeam(std::int64_t threads) {
    const auto wanted = static_cast<unsigned>(std::clamp<std::int64_t>(threads, 1, kLargest));
    size_ =
        static_cast<int>(wanted <= kWarpSize ? std::bit_ceil(wanted)
                                             : (wanted + kWarpSize - 1) / kWarpSize * kWarpSize);
    log2_size_ = std::countr_zero(static_cast<unsigned>(size_));
  }

  // Two warps for each scheduler.
  static std::int64_t busy_threads(const DeviceLimits& limits) {
    return std::int64_t{limits.multiprocessors} * 8 * kWarpSize;
  }

  int size_;
  int log2_size_;  // Of a team within a warp.
};

}  // namespace mxc::cuda
