// Counts what operator new hands out. A program that lists heap.cc has that operator replaced.
#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>

namespace mxc::testing {

struct Heap {
  std::atomic<std::int64_t> allocations;
  std::atomic<std::size_t> bytes_in_use;
};

Heap& heap();

}  // namespace mxc::testing
