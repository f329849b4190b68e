#include "test/cuda/emulator/scheduler.h"

#include <algorithm>
#include <bit>
#include <numeric>
#include <utility>

namespace mxc::emulator {
namespace {

constexpr std::uint32_t kAllLanes = 0xffffffff;

std::uint32_t bit_of(int thread) { return 1U << (static_cast<unsigned>(thread) % kWarpSize); }

template <typename Visitor>
void visit_threads(int warp, std::uint32_t lanes, const Visitor& visitor) {
  for (; lanes != 0; lanes &= lanes - 1) {
    visitor((warp * kWarpSize) + std::countr_zero(lanes));
  }
}

}  // namespace

Position position;

void Scheduler::run_block(Random& random) {
  random_ = &random;
  std::fill_n(threads_.begin(), position.block_size, Thread{});
  warp_order_.resize(position.block_size / kWarpSize);
  std::iota(warp_order_.begin(), warp_order_.end(), 0);
  std::fill_n(warps_.begin(), warp_order_.size(), Warp{.ready = kAllLanes});
  lanes_ = {};
  draw_order();
  yield();
  if (violation_) {
    // The other threads are abandoned where they wait, which a kernel's frames allow.
    idle_.clear();
    fibers_.clear();
    const CudaViolation violation = std::exchange(violation_, std::nullopt).value();
    violate(violation.code(), "{}, block {}, thread {}: {}", describe(site_), position.block,
            position.thread, violation.what());
  }
}

void Scheduler::wait_for_block(Site site) {
  threads_[position.thread].collective = nullptr;
  threads_[position.thread].site = site;
  warps_[position.thread / kWarpSize].at_barrier |= bit_of(position.thread);
  yield();
}

void Scheduler::wait_for_warp(Collective collective, void* operands, Site site) {
  threads_[position.thread].collective = collective;
  threads_[position.thread].site = site;
  lanes_[position.thread % kWarpSize] = operands;
  warps_[position.thread / kWarpSize].at_collective |= bit_of(position.thread);
  yield();
}

// The life of a fiber. When a thread exits, the next one takes over its fiber if it has none, so a
// kernel without collectives needs no switches.
void Scheduler::serve() {
  while (true) {
    Fiber* next = &host_;
    try {
      hooks_.thread();
      if (pick_thread()) {
        Fiber*& fiber = threads_[position.thread].fiber;
        if (fiber == nullptr) {
          fiber = running_;
          continue;
        }
        next = fiber;
      }
    } catch (const CudaViolation& violation) {
      violation_ = violation;
    }
    idle_.push_back(running_);
    switch_to(*next);
  }
}

Fiber& Scheduler::idle_fiber() {
  if (idle_.empty()) {
    return *fibers_.emplace_back(std::make_unique<Fiber>([this] { serve(); }));
  }
  Fiber& fiber = *idle_.back();
  idle_.pop_back();
  return fiber;
}

// The caller has not exited, so there is a thread to pick.
void Scheduler::yield() {
  pick_thread();
  Fiber*& fiber = threads_[position.thread].fiber;
  if (fiber == nullptr) {
    fiber = &idle_fiber();
  }
  switch_to(*fiber);
}

void Scheduler::switch_to(Fiber& fiber) {
  if (&fiber != running_) {
    std::exchange(running_, &fiber)->switch_to(fiber);
  }
}

// Sets position.thread. Returns false if all threads have exited.
bool Scheduler::pick_thread() {
  while (warps_[warp_order_[turn_]].ready == 0) {
    hooks_.warp_stopped();
    if (warps_[warp_order_[turn_]].at_collective != 0) {
      complete_collective();
    } else if (++turn_ == warp_order_.size() && !release_barrier()) {
      return false;
    }
  }
  const int warp = warp_order_[turn_];
  const std::uint32_t rotated = std::rotr(warps_[warp].ready, first_lane_);
  const int step = descending_ ? 31 - std::countl_zero(rotated) : std::countr_zero(rotated);
  position.thread = (warp * kWarpSize) + ((first_lane_ + step) % kWarpSize);
  warps_[warp].ready &= ~bit_of(position.thread);
  return true;
}

void Scheduler::complete_collective() {
  const int index = warp_order_[turn_];
  Warp& warp = warps_[index];
  const int first = (index * kWarpSize) + std::countr_zero(warp.at_collective);
  visit_threads(index, warp.at_collective | warp.at_barrier,
                [&](int thread) { check_meeting(thread, first); });
  position.thread = first;
  site_ = threads_[first].site;
  threads_[first].collective(lanes_);
  lanes_ = {};
  warp.ready = std::exchange(warp.at_collective, 0);
}

// Returns false if no thread is there.
bool Scheduler::release_barrier() {
  int first = -1;
  for (const int index : warp_order_) {
    Warp& warp = warps_[index];
    warp.ready = std::exchange(warp.at_barrier, 0);
    visit_threads(index, warp.ready, [&](int thread) {
      first = first < 0 ? thread : first;
      check_meeting(thread, first);
    });
  }
  if (first < 0) {
    return false;
  }
  hooks_.block_barrier();
  draw_order();
  return true;
}

void Scheduler::draw_order() {
  std::ranges::shuffle(warp_order_, *random_);
  turn_ = 0;
  first_lane_ = static_cast<int>((*random_)() % kWarpSize);
  descending_ = (*random_)() % 2 == 0;
}

void Scheduler::check_meeting(int thread, int other) {
  const Thread& a = threads_[thread];
  const Thread& b = threads_[other];
  if (a.collective != b.collective || !is_same(a.site, b.site)) [[unlikely]] {
    position.thread = thread;
    site_ = a.site;
    const auto name = [](const Thread& waiter) {
      return waiter.collective == nullptr ? "barrier" : "warp collective";
    };
    violate(cudaErrorLaunchFailure, "a divergent {}: thread {} waits at the {} at {}", name(a),
            other, name(b), describe(b.site));
  }
}

}  // namespace mxc::emulator
