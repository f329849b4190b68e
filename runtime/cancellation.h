// Stopping a run from outside.
#pragma once

#include <atomic>
#include <cstdint>

#include "ir/support/error.h"

namespace mxc {

// Catch it before any with_context, which would make a plain Error of it.
class Cancelled : public Error {
 public:
  Cancelled() : Error(ErrorKind::kResource, "the run was cancelled") {}
};

// Whether a session is running, and whether that run is to stop.
class Cancellation {
 public:
  // False if a run is in progress already.
  bool begin_run() { return change(Phase::kIdle, Phase::kRunning); }
  // Whether the run was cancelled.
  bool end_run() { return phase_.exchange(Phase::kIdle) == Phase::kCancelled; }

  // False, and without effect, between runs.
  bool request() { return change(Phase::kRunning, Phase::kCancelled) || requested(); }
  bool requested() const { return phase_.load(std::memory_order_relaxed) == Phase::kCancelled; }
  void check() const {
    if (requested()) [[unlikely]] {
      throw Cancelled();
    }
  }

 private:
  enum class Phase : std::uint8_t { kIdle, kRunning, kCancelled };

  bool change(Phase from, Phase to) { return phase_.compare_exchange_strong(from, to); }

  std::atomic<Phase> phase_ = Phase::kIdle;
};

}  // namespace mxc
