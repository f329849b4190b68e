// One session's queue of work on a device.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <string_view>

#include "ir/support/error.h"

namespace mxc {

class Cancellation;
class DeviceAccess;

// Every buffer of the arena starts at a multiple of this, which is what cuBLASLt wants.
inline constexpr std::int64_t kBufferAlignment = 256;

// What a stream remembers of a batch, so that it can repeat it without the host's help. It does not
// outlive its stream.
class Recording {
 public:
  virtual ~Recording() = default;
};

// An Error that a kernel met after its launch had returned.
class StepError : public Error {
 public:
  StepError(const Error& error, std::size_t step) : Error(error), step_(step) {}

  // The Launch::step of that kernel.
  std::size_t step() const { return step_; }

 private:
  std::size_t step_;
};

// Kernels and copies take effect in the order of their calls.
class Stream {
 public:
  virtual ~Stream() = default;

  // How many host threads the kernels use.
  virtual int threads() const = 0;

  // Null if the kernels run in the host's memory.
  virtual DeviceAccess* device() { return nullptr; }

  // Lets long kernels stop early, by raising an Error. The cancellation outlives the stream.
  virtual void heed(const Cancellation& /*cancellation*/) {}

  // Does what `work` launches, which the stream may treat as one piece of work. A batch without a
  // recording may hold other batches.
  //
  // By giving a `recording`, which starts out empty, the caller promises that `work` only launches
  // kernels, and the same ones on the same addresses whenever it comes with that recording. The
  // stream may then repeat them without calling `work`.
  virtual void batch(const std::function<void()>& work, std::unique_ptr<Recording>* recording) = 0;

  // Between host memory and the back end's, in either direction. A source on the host is free again
  // on return; a destination on the host is filled by the time that `synchronize` returns.
  virtual void copy(std::byte* to, const std::byte* from, std::int64_t bytes) = 0;

  // Waits for all earlier kernels and copies, and raises the Error of the first that failed.
  virtual void synchronize() = 0;

  // The name of a kernel that has stood in for a planned one since the last call, or else nothing.
  virtual std::string_view take_stand_in() { return {}; }
};

}  // namespace mxc
