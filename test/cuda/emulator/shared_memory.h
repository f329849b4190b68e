// A block's shared memory, with a record of who touched each byte and when.
//
// Two accesses by different threads, one of them a write, race unless a barrier that both threads
// took lies between them. That is decided from the record, so a race is found in whichever order
// the threads happened to run. It relies on one warp running at a time, up to the block's barrier.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <vector>

#include "test/cuda/emulator/global_memory.h"
#include "test/cuda/emulator/violation.h"

namespace mxc::emulator {

class SharedMemory {
 public:
  // As with device memory, no process can dereference it. It is aligned to 128 bytes and no better.
  static std::byte* base() { return pointer_to<std::byte*>(kBase); }
  static bool is_shared_form(const void* address) { return number_of(address) >> 60U == 0x5; }

  // Makes every byte unwritten.
  void start_block(int bytes);
  void note_block_barrier() { block_barrier_ = ++clock_; }
  void note_warp_barrier() { warp_barrier_ = ++clock_; }

  // Each takes 1, 2, 4, 8 or 16 aligned bytes, and returns where the host keeps them.
  const std::byte* read(const void* address, int bytes, int thread, Site site);
  std::byte* write(const void* address, int bytes, int thread, Site site);
  // An asynchronous copy is a write that lasts: nobody may touch the bytes until it has finished.
  void start_copy(const void* address, int bytes, int thread, Site site);
  std::byte* finish_copy(const void* address, int bytes);

 private:
  static constexpr std::uint64_t kBase = 0x5800'0000'0000'0080;
  static constexpr int kLineBytes = 16;

  struct Access {
    std::uint64_t time : 48 = 0;
    std::uint64_t thread : 15 = 0;
    std::uint64_t unfinished : 1 = 0;
    Site site;
  };

  struct Record {
    Access write;
    Access read;
    // An earlier read that is not ordered before `read`: another warp's, if there is one. A write
    // that races with any read races with one of these two.
    Access rival;
  };

  std::uint64_t offset_of(const void* address, int bytes) const;
  template <typename Visitor>
  void visit_records(std::uint64_t offset, int bytes, const Visitor& visitor);
  bool is_ordered(const Access& earlier, int thread) const;
  bool is_in_flight(const Access& write) const;
  std::byte* record_write(const void* address, int bytes, const Access& access);

  std::vector<std::byte> data_;
  std::uint64_t size_ = 0;
  // One record stands for a granule of a 16-byte line, which is split when a narrower access comes.
  std::vector<std::uint8_t> granules_;
  std::array<std::vector<Record>, kLineBytes> records_;  // By the byte in the line, then the line.

  // The clock ticks at each barrier and never goes back, so no record has to be cleared.
  std::uint64_t clock_ = 0;
  std::uint64_t block_start_ = 0;
  std::uint64_t block_barrier_ = 0;
  std::uint64_t warp_barrier_ = 0;
};

}  // namespace mxc::emulator
