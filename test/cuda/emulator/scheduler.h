// Runs the threads of one block as fibers, and makes them meet at barriers and collectives.
//
// One warp runs until it reaches the block's barrier, and in it one lane until it must wait. The
// order of both is drawn anew after each barrier.
//
// As on a GPU, a thread that has exited counts as having arrived. All other threads of the block,
// or of the warp, must reach the same place in the source.
#pragma once

#include <array>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <random>
#include <vector>

#include "kernels/cuda/simt/instructions.cuh"
#include "test/cuda/emulator/fiber.h"
#include "test/cuda/emulator/violation.h"

namespace mxc::emulator {

using cuda::kWarpSize;
using Random = std::minstd_rand;

inline constexpr int kMostThreads = 1024;

// What each lane brought to a collective, or null if it has exited.
using Lanes = std::array<void*, kWarpSize>;
using Collective = void (*)(const Lanes&);

class Scheduler {
 public:
  struct Hooks {
    std::function<void()> thread;         // The kernel, for the thread in `position`.
    std::function<void()> warp_stopped;   // No lane of the running warp can go on by itself.
    std::function<void()> block_barrier;  // All threads have reached it.
  };

  explicit Scheduler(Hooks hooks) : hooks_(std::move(hooks)) {}

  // Runs the block in `position`. Raises what its threads raise, with their position added.
  void run_block(Random& random);

  // For the running thread.
  void wait_for_block(Site site);
  // `collective` is called once, when the whole warp has arrived.
  void wait_for_warp(Collective collective, void* operands, Site site);
  // A violation will be said to be here.
  void note_site(Site site) { site_ = site; }

 private:
  struct Thread {
    Fiber* fiber = nullptr;  // Null until it starts.
    Collective collective = nullptr;
    Site site;
  };

  // Sets of lanes. A lane in none of them has exited, or is running.
  struct Warp {
    std::uint32_t ready = 0;
    std::uint32_t at_collective = 0;
    std::uint32_t at_barrier = 0;
  };

  [[noreturn]] void serve();
  Fiber& idle_fiber();
  void yield();
  void switch_to(Fiber& fiber);
  bool pick_thread();
  void complete_collective();
  bool release_barrier();
  void draw_order();
  void check_meeting(int thread, int other);

  Hooks hooks_;
  Random* random_ = nullptr;

  std::array<Thread, kMostThreads> threads_;
  std::array<Warp, kMostThreads / kWarpSize> warps_;
  std::vector<int> warp_order_;
  std::size_t turn_ = 0;  // In warp_order_.
  int first_lane_ = 0;
  bool descending_ = false;
  Lanes lanes_{};  // Of the running warp.

  Fiber host_;
  Fiber* running_ = &host_;
  std::vector<std::unique_ptr<Fiber>> fibers_;
  std::vector<Fiber*> idle_;

  Site site_;
  std::optional<CudaViolation> violation_;
};

}  // namespace mxc::emulator
