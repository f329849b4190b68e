// Who last touched each byte of some memory, and when.
//
// Two accesses by different threads, one of them a write, race unless a barrier that both threads
// took lies between them. That is decided from the history, so a race is found in whichever order
// the threads happened to run. It relies on one warp running at a time, up to the block's barrier.
#pragma once

#include <array>
#include <cstdint>
#include <vector>

#include "test/cuda/emulator/violation.h"

namespace mxc::emulator {

// It ticks at each barrier and never goes back, so no history has to be cleared.
struct Clock {
  void start_grid() { grid_start = ++now; }
  void start_block() { block_start = block_barrier = ++now; }
  void note_block_barrier() { block_barrier = ++now; }
  void note_warp_barrier() { warp_barrier = ++now; }

  std::uint64_t now = 0;
  std::uint64_t grid_start = 0;
  std::uint64_t block_start = 0;
  std::uint64_t block_barrier = 0;
  // A warp's barriers since the block's all fall in its one turn, so one time serves for all.
  std::uint64_t warp_barrier = 0;
};

// Shared memory starts unwritten in each block. Global memory has no barrier between blocks.
enum class Space : std::uint8_t { kShared, kGlobal };

template <Space kSpace>
class AccessHistory {
 public:
  explicit AccessHistory(const Clock& clock) : clock_(&clock) {}

  // Before each block for shared memory, and each grid for global memory.
  void start(std::uint64_t bytes);

  // Each is an access by the running thread to 1, 2, 4, 8 or 16 aligned bytes.
  void read(std::uint64_t offset, int bytes, Site site);
  // An unfinished write is an asynchronous copy: nobody may touch the bytes until it has finished.
  void write(std::uint64_t offset, int bytes, Site site, bool is_unfinished = false);
  void finish_write(std::uint64_t offset, int bytes);

 private:
  static constexpr int kLineBytes = 16;

  struct Access {
    std::uint64_t time : 48 = 0;
    std::uint64_t thread : 15 = 0;
    std::uint64_t is_unfinished : 1 = 0;
    Site site;
  };

  struct Record {
    Access write;
    Access read;
    // An earlier read that is not ordered before `read`: another warp's, if there is one. A write
    // that races with any read races with one of these two.
    Access rival;
  };

  void split(std::size_t line, int bytes);
  template <typename Visitor>
  void visit_records(std::uint64_t offset, int bytes, const Visitor& visitor);
  bool is_of_another_block(const Access& earlier) const;
  bool is_of_another_warp(const Access& earlier) const;
  bool is_ordered(const Access& earlier) const;
  void check_after_write(const Access& write) const;
  [[noreturn]] void report_race(const char* deed, const Access& earlier) const;

  const Clock* clock_;
  // One record stands for a granule of a 16-byte line, which is split when a narrower access comes.
  std::vector<std::uint8_t> granules_;
  std::array<std::vector<Record>, kLineBytes> records_;  // By the byte in the line, then the line.
};

}  // namespace mxc::emulator
