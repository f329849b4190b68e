// Memory of the caller's that a run reads and writes.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <span>

#include "ir/type.h"

namespace mxc {

// Only a back end that has a device takes kDevice.
enum class Memory : std::uint8_t { kHost, kDevice };

// A dense row-major tensor, at any alignment. `data` may be null if it has no elements.
template <typename Pointer>
struct CallersBuffer {
  DType dtype = DType::kF32;
  std::span<const std::int64_t> shape;
  Pointer data = nullptr;
  Memory memory = Memory::kHost;
};

// In a bool, any byte but 0 is true.
using InputBuffer = CallersBuffer<const void*>;
using OutputBuffer = CallersBuffer<void*>;

// The shape lasts until the call returns.
struct OutputRequest {
  std::size_t index = 0;
  DType dtype = DType::kF32;
  std::span<const std::int64_t> shape;
  std::int64_t bytes = 0;
};

struct Destination {
  void* data = nullptr;
  Memory memory = Memory::kHost;
};

// Called on the running thread, once for each output, as soon as its shape is known, and so not
// always in order. What it throws ends the run; so does a null address for an output with elements.
using OutputAllocator = std::function<Destination(const OutputRequest&)>;

}  // namespace mxc
