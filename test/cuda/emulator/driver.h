// The state behind the stand-ins, and what all of their calls have in common.
//
// Work on a stream runs as late as it may: when the host waits for it. So a missing
// synchronisation, or a pinned buffer that is used again too early, gives wrong data.
#pragma once

#include <cuda_runtime.h>

#include <cstdint>
#include <deque>
#include <fstream>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <thread>
#include <vector>

#include "test/cuda/emulator/emulator.h"
#include "test/cuda/emulator/global_memory.h"
#include "test/cuda/emulator/grid.h"
#include "test/cuda/emulator/violation.h"

namespace mxc::emulator {

// The live things of one kind. No handle is used twice, so a destroyed one is always known.
template <typename Handle, typename Thing, auto kInvalid = cudaErrorInvalidResourceHandle>
class Handles {
 public:
  explicit Handles(const char* kind) : kind_(kind) {}

  Handle add(Thing thing) {
    const auto handle = pointer_to<Handle>(++count_ * 256);
    things_.emplace(handle, std::move(thing));
    return handle;
  }

  Thing& at(Handle handle) {
    const auto found = things_.find(handle);
    enforce(found != things_.end(), kInvalid, "the {} was never made, or has been destroyed",
            kind_);
    return found->second;
  }

  Thing remove(Handle handle) {
    Thing thing = std::move(at(handle));
    things_.erase(handle);
    return thing;
  }

  const char* kind() const { return kind_; }
  std::map<Handle, Thing>& all() { return things_; }

 private:
  const char* kind_;
  std::uint64_t count_ = 0;
  std::map<Handle, Thing> things_;
};

using Work = std::function<void()>;
// Shared, since a graph may be destroyed while a launch of it is queued.
using Graph = std::shared_ptr<const std::vector<Work>>;

struct Stream {
  struct Capture {
    std::thread::id thread;
    std::vector<Work> work;
    bool is_invalidated = false;
  };

  std::deque<Work> queue;
  std::optional<Capture> capture;
};

// Names one of the counts in Counters.
enum class Event : std::uint8_t {
  kMatmul,
  kGraphLaunch,
  kInstantiation,
  kHeuristic,
  kAllocation,
  kCopy,
  kSynchronization,
};

// Guarded by `mutex`, which is held for the whole of each call.
class Driver {
 public:
  static Driver& instance();

  void reset(const Settings& new_settings);
  cudaDeviceProp properties() const;

  // Raises the error of a machine that has no GPU to use.
  void require_device() const;
  // Raises the sticky error, if work has failed.
  void require_health() const;
  // Raises what a test has planned for this function.
  template <typename Code>
  void raise_planned_failure(const char* function) {
    if (const auto planned = planned_failures.extract(function)) {
      violate(static_cast<Code>(planned.mapped()), "a failure that the test asked for");
    }
  }

  // Queues the work, or captures it.
  void submit(cudaStream_t stream, Work work);
  // These run what is queued. A failure becomes the sticky error, and is not raised.
  void finish(std::deque<Work>& queue);
  void finish_all();
  // For a call that may synchronise: if this thread is capturing, that spoils the capture.
  void forbid_in_capture();
  // Spoils the stream's capture, if it has one.
  static void forbid_in_capture(Stream& stream);

  void run(const Grid& grid);
  void count(Event event);

  std::mutex mutex;
  Settings settings;
  Counters counters;
  GlobalMemory memory;
  Handles<cudaStream_t, Stream> streams{"stream"};
  std::deque<Work> orphans;  // The work of destroyed streams.
  Handles<cudaGraph_t, Graph, cudaErrorInvalidValue> graphs{"graph"};
  Handles<cudaGraphExec_t, Graph, cudaErrorInvalidValue> executables{"executable graph"};
  std::map<const void*, int> shared_limits;  // By kernel, where it has been set.
  std::map<std::string, int> planned_failures;

 private:
  Driver();

  std::optional<CudaViolation> sticky_error_;
  Random random_;
  std::map<const void*, std::string> kernel_names_;
  std::ofstream log_;
};

// Keeps it for cudaGetLastError and cudaGetErrorString, and returns its code.
cudaError_t note_error(const CudaViolation& violation);

// The frame of a runtime call that destroys something. `body` runs even after a sticky error, so
// that leaks can be counted on such paths too.
template <typename Body>
cudaError_t releasing_call(const char* function, const Body& body) {
  Driver& driver = Driver::instance();
  const std::scoped_lock lock(driver.mutex);
  try {
    driver.raise_planned_failure<cudaError_t>(function);
    body(driver);
    driver.require_health();
    return cudaSuccess;
  } catch (const CudaViolation& violation) {
    return note_error(violation);
  }
}

// The frame of any other runtime call.
template <typename Body>
cudaError_t runtime_call(const char* function, const Body& body) {
  return releasing_call(function, [&](Driver& driver) {
    driver.require_device();
    driver.require_health();
    body(driver);
  });
}

}  // namespace mxc::emulator
