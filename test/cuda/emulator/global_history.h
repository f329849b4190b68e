// Finds the races on global memory within one launch. Atomics are not recorded.
#pragma once

#include <cstddef>
#include <cstdint>
#include <unordered_map>
#include <vector>

#include "test/cuda/emulator/access_history.h"
#include "test/cuda/emulator/global_memory.h"

namespace mxc::emulator {

class GlobalHistory {
 public:
  explicit GlobalHistory(const Clock& clock) : pages_(kMostPages, Page(clock)) {}

  void start_grid() { by_number_.clear(); }

  void read(const void* address, int bytes, Site site) {
    if (Page* page = page_of(address)) {
      page->read(number_of(address) % kPageBytes, bytes, site);
    }
  }

  void write(const void* address, int bytes, Site site) {
    if (Page* page = page_of(address)) {
      page->write(number_of(address) % kPageBytes, bytes, site);
    }
  }

 private:
  using Page = AccessHistory<Space::kGlobal>;

  // A history is up to 48 times the size of its memory, so only the first 4 MiB that a launch
  // touches have one.
  static constexpr std::uint64_t kPageBytes = 1024;
  static constexpr std::size_t kMostPages = 4096;

  Page* page_of(const void* address) {
    const std::uint64_t number = number_of(address) / kPageBytes;
    if (const auto found = by_number_.find(number); found != by_number_.end()) {
      return found->second;
    }
    if (by_number_.size() == kMostPages) {
      return nullptr;
    }
    Page* page = &pages_[by_number_.size()];
    page->start(kPageBytes);
    by_number_.emplace(number, page);
    return page;
  }

  std::vector<Page> pages_;  // Each launch uses them again.
  std::unordered_map<std::uint64_t, Page*> by_number_;
};

}  // namespace mxc::emulator
