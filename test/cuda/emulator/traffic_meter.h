// Counts what a kernel's accesses would cost: wavefronts of shared memory and sectors of global.
//
// Shared memory has 32 banks of 4-byte words. It serves a whole warp at once for accesses of up to
// 4 bytes, half a warp for 8, and a quarter for 16, which is also one matrix of an ldmatrix. Each
// such phase takes as many wavefronts as the most different words that it asks of one bank.
// Global memory moves each aligned 32-byte sector that any lane of the warp touches.
#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "kernels/cuda/simt/types.cuh"
#include "test/cuda/emulator/emulator.h"
#include "test/cuda/emulator/violation.h"

namespace mxc::emulator {

enum class Transfer : std::uint8_t { kSharedRead, kSharedWrite, kGlobalRead, kGlobalWrite };

class TrafficMeter {
 public:
  // An access by a lane of the running warp.
  void note(Transfer transfer, const void* address, int bytes, int lane, Site site);
  // The warp's accesses so far join no later ones.
  void close_requests();
  std::map<std::string, Traffic> by_line() const;

 private:
  struct Request {
    std::uint32_t lanes = 0;
    std::array<std::uint64_t, cuda::kWarpSize> addresses{};
  };

  struct Instruction {
    Site site;
    Transfer transfer = Transfer::kSharedRead;
    int bytes = 0;
    std::array<std::size_t, cuda::kWarpSize> times_run{};  // By each lane.
    std::vector<Request> requests;
    Traffic traffic;
  };

  static Traffic shared_traffic(const Request& request, int bytes);
  static Traffic global_traffic(const Request& request, int bytes);

  std::vector<Instruction> instructions_;
};

}  // namespace mxc::emulator
