// Tries files in the ordinary build, where the whole compiler and the CPU's kernels are at hand.
#pragma once

#include <cstddef>
#include <functional>
#include <string>
#include <vector>

#include "test/fuzz/harness.h"

namespace mxc::fuzz {

struct Tally {
  std::size_t accepted = 0;
  std::size_t ran = 0;
  std::vector<std::string> findings;  // Each says where a copy of its file is.
};

// Gives `file(0)` ... `file(count - 1)` to the harness. A model that it accepts is also optimised,
// lowered and, if it is small, run. That happens in a process with limits on memory and time, so
// that a crash is one finding, and the next file still gets its turn.
Tally try_files(const Format& format, std::size_t count,
                const std::function<std::string(std::size_t)>& file);

}  // namespace mxc::fuzz
