// What a test may ask of the emulator, which runs the CUDA back end's own sources on the CPU.
//
// It shows logic and never speed. A broken rule becomes the error code that CUDA gives for it, or
// cudaErrorLaunchFailure where a GPU would go on with wrong data; cudaGetErrorString names the
// source line, the block and the thread. It cannot see register pressure, nvcc's fusing of
// a · b + c, that a GPU saturates a float cast to an integer, or the last bits of its functions.
//
// A process that loads the emulator as a module sets it up through the environment:
//   MXC_EMULATOR_DEVICE   h100, sm_86, sm_75, none or no-driver
//   MXC_EMULATOR_MEMORY   the device's memory, in bytes
//   MXC_EMULATOR_SEED     picks the order of blocks, warps and lanes
//   MXC_EMULATOR_TRAFFIC  1 to count wavefronts and sectors
//   MXC_EMULATOR_LOG      a file that gets a line of JSON for each thing counted. Its "event" is
//                         launch, matmul, graph_launch, instantiation, heuristic, allocation, copy
//                         or synchronization.
#pragma once

#include <cublasLt.h>
#include <cuda_runtime.h>

#include <cstdint>
#include <map>
#include <string>
#include <vector>

namespace mxc::emulator {

enum class Machine : std::uint8_t {
  kH100,  // sm_90: 132 multiprocessors, and 227 KiB of shared memory for a block.
  kSm86,  // 28 multiprocessors, and 99 KiB.
  kSm75,  // Too old to run the kernels.
  kNoDevice,
  kNoDriver,
};

struct Settings {
  Machine machine = Machine::kH100;
  std::int64_t memory_bytes = std::int64_t{16} << 30U;
  int driver_version = CUDART_VERSION;
  std::uint32_t seed = 1;
  bool count_traffic = false;  // It slows kernels down.
};

// The accesses that a warp's lanes make for the nth time on one source line, since the last
// collective, count as one request.
struct Traffic {
  std::int64_t shared_wavefronts = 0;
  std::int64_t least_shared_wavefronts = 0;  // Had there been no bank conflict.
  std::int64_t global_sectors = 0;           // Of 32 bytes.
  std::int64_t least_global_sectors = 0;     // Had each request's bytes been packed and aligned.

  std::int64_t bank_conflicts() const { return shared_wavefronts - least_shared_wavefronts; }
  std::int64_t wasted_sectors() const { return global_sectors - least_global_sectors; }
  Traffic& operator+=(const Traffic& other);
};

// A kernel that has run, whether it was launched by itself or in a graph.
struct Launch {
  std::string kernel;  // Without namespaces: "normalize<Half, 8>".
  std::int64_t blocks = 0;
  int threads = 0;
  int shared_bytes = 0;
  std::map<std::string, Traffic> lines;  // By "file:line". Empty unless traffic is counted.

  Traffic traffic() const;
};

struct Counters {
  std::vector<Launch> launches;
  std::int64_t matmuls = 0;  // The products that cuBLASLt has run.
  std::int64_t graph_launches = 0;
  std::int64_t instantiations = 0;
  std::int64_t heuristics = 0;
  std::int64_t allocations = 0;  // Of device memory and of pinned memory.
  std::int64_t copies = 0;       // Copies and fills that have run.
  std::int64_t synchronizations = 0;

  std::map<std::string, int> launches_by_kernel() const;
  Traffic traffic() const;
  // For a failing test to print: the source lines with the most conflicts and wasted sectors.
  std::string worst_lines() const;
};

// Starts afresh: forgets the sticky error, queued work and the counters. Memory and handles stay.
void reset(const Settings& settings);
// The same, with the settings of the environment.
void reset();

// Since the last reset. Work is counted when it runs, which is at a synchronisation.
Counters counters();
void clear_counters();

// Makes the next call of the function with this name do nothing but return the error.
void fail_next(const std::string& function, cudaError_t error);
void fail_next(const std::string& function, cublasStatus_t status);

// How many there are of each kind of thing that has been made and not destroyed; no zeros.
std::map<std::string, int> live_resources();

}  // namespace mxc::emulator
