// Runs a kernel, one block at a time, and defines the instructions that its threads call.
#pragma once

#include <cuda_runtime.h>

#include <cstddef>
#include <map>
#include <string>
#include <vector>

#include "test/cuda/emulator/emulator.h"
#include "test/cuda/emulator/global_memory.h"
#include "test/cuda/emulator/scheduler.h"

namespace mxc::emulator {

struct Grid {
  const void* kernel = nullptr;
  KernelCaller caller = nullptr;
  std::vector<std::byte> parameter;
  int blocks = 0;
  int threads = 0;
  int shared_bytes = 0;
};

// Returns the traffic of each source line, if it is to be counted. One grid runs at a time.
std::map<std::string, Traffic> run_grid(const Grid& grid, GlobalMemory& memory, Random& random,
                                        bool count_traffic);

}  // namespace mxc::emulator
