// Counts what operator new hands out. A program that lists heap.cc has that operator replaced.
#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>

namespace mxc::testing {

struct Heap {
  std::atomic<std::int64_t> allocations;
  std::atomic<std::size_t> bytes_in_use;
  // Counts down at each allocation. The one that finds it at 1 fails.
  std::atomic<std::int64_t> fails_after;
};

Heap& heap();

}  // namespace mxc::testing
