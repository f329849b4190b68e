#include "test/support/heap.h"

#include <malloc.h>

#include <algorithm>
#include <cstdlib>
#include <new>

mxc::testing::Heap& mxc::testing::heap() {
  static constinit Heap counters{};
  return counters;
}

using mxc::testing::heap;

void* operator new(std::size_t bytes) {
  void* block = --heap().fails_after == 0 ? nullptr : std::malloc(bytes);
  if (block == nullptr) {
    throw std::bad_alloc();
  }
  ++heap().allocations;
  heap().bytes_in_use += malloc_usable_size(block);
  return block;
}

void* operator new(std::size_t bytes, const std::nothrow_t& /*tag*/) noexcept {
  try {
    return operator new(bytes);
  } catch (const std::bad_alloc&) {
    return nullptr;
  }
}

// Such blocks can be made to fail, but are not counted.
void* operator new(std::size_t bytes, std::align_val_t alignment) {
  void* block = nullptr;
  if (--heap().fails_after == 0 ||
      posix_memalign(&block, std::max(static_cast<std::size_t>(alignment), sizeof(block)), bytes) !=
          0) {
    throw std::bad_alloc();
  }
  return block;
}

void* operator new(std::size_t bytes, std::align_val_t alignment,
                   const std::nothrow_t& /*tag*/) noexcept {
  try {
    return operator new(bytes, alignment);
  } catch (const std::bad_alloc&) {
    return nullptr;
  }
}

void operator delete(void* block, std::align_val_t /*alignment*/) noexcept { std::free(block); }

void operator delete(void* block, std::size_t /*bytes*/, std::align_val_t /*alignment*/) noexcept {
  std::free(block);
}

void operator delete(void* block) noexcept {
  heap().bytes_in_use -= malloc_usable_size(block);
  std::free(block);
}

void operator delete(void* block, std::size_t /*bytes*/) noexcept { operator delete(block); }
