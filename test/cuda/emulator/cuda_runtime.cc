// The calls of the CUDA runtime, with the rules of its reference manual.
#include <cuda_runtime.h>

#include <algorithm>
#include <array>
#include <cstring>
#include <utility>

#include "test/cuda/emulator/driver.h"

namespace mxc::emulator {
namespace {

constexpr int kSharedBytesByDefault = 48 * 1024;

thread_local cudaError_t last_error = cudaSuccess;
// Plain data, since a call may fail while the thread's objects are being destroyed.
thread_local cudaError_t explained_error = cudaSuccess;
thread_local std::array<char, 1024> explanation;

void require_first_device(int device) {
  enforce(device == 0, cudaErrorInvalidDevice, "invalid device ordinal");
}

void require_kernel_image(const Driver& driver) {
  enforce(driver.properties().major >= 8, cudaErrorNoKernelImageForDevice,
          "no kernel image is available for execution on the device");
}

// A range that is wrong at the call is a wrong argument, and no fault of the device.
void require_range(Driver& driver, const void* address, std::size_t bytes) {
  try {
    driver.memory.translate(address, bytes);
  } catch (const CudaViolation& violation) {
    violate(cudaErrorInvalidValue, "{}", violation.what());
  }
}

// Checks one end of a copy, and returns whether it is pageable memory.
bool check_end(Driver& driver, const void* address, std::size_t bytes, bool is_on_device) {
  enforce(address != nullptr && GlobalMemory::is_device_form(address) == is_on_device,
          cudaErrorInvalidValue, "{} is not on the {}, as the call says", address,
          is_on_device ? "device" : "host");
  if (!is_on_device && !driver.memory.is_pinned(address)) {
    return true;
  }
  require_range(driver, address, bytes);
  return false;
}

// As __launch_bounds__ has marked it.
unsigned most_threads(const void* kernel) {
  constexpr std::array<unsigned char, 4> kBranchTarget{0xf3, 0x0f, 0x1e, 0xfa};  // endbr64
  constexpr unsigned char kNop = 0x90;
  const auto* code = static_cast<const unsigned char*>(kernel);
  if (std::equal(kBranchTarget.begin(), kBranchTarget.end(), code)) {
    code += kBranchTarget.size();
  }
  unsigned warps = 0;
  while (code[warps] == kNop) {
    ++warps;
  }
  return warps == 0 ? kMostThreads : warps * kWarpSize;
}

void check_geometry(const cudaLaunchConfig_t& config, std::size_t shared_limit) {
  const dim3 grid = config.gridDim;
  const dim3 block = config.blockDim;
  enforce(grid.x >= 1 && std::in_range<int>(grid.x), cudaErrorInvalidConfiguration,
          "a grid cannot have {} blocks", grid.x);
  enforce(block.x >= 1 && block.x <= kMostThreads, cudaErrorInvalidConfiguration,
          "a block cannot have {} threads", block.x);
  enforce(grid.y == 1 && grid.z == 1 && block.y == 1 && block.z == 1 && block.x % kWarpSize == 0,
          cudaErrorNotSupported, "grids and blocks have one axis, and a block is whole warps");
  enforce(config.dynamicSmemBytes <= shared_limit, cudaErrorInvalidValue,
          "the launch asks for {} bytes of shared memory, and the kernel's limit is {}",
          config.dynamicSmemBytes, shared_limit);
}

}  // namespace

cudaError_t note_error(const CudaViolation& violation) {
  *fmt::format_to_n(explanation.data(), explanation.size() - 1, "{}", violation.what()).out = '\0';
  return last_error = explained_error = violation.code();
}

cudaError_t launch_kernel(const cudaLaunchConfig_t& config, const void* kernel, KernelCaller caller,
                          const void* parameter, size_t bytes) {
  return runtime_call("cudaLaunchKernelEx", [&](Driver& driver) {
    require_kernel_image(driver);
    const auto limit = driver.shared_limits.find(kernel);
    check_geometry(config,
                   limit == driver.shared_limits.end() ? kSharedBytesByDefault : limit->second);
    enforce(config.blockDim.x <= most_threads(kernel), cudaErrorInvalidValue,
            "a block of {} threads exceeds the kernel's launch bounds of {}", config.blockDim.x,
            most_threads(kernel));
    const auto* first = static_cast<const std::byte*>(parameter);
    Grid grid{.kernel = kernel,
              .caller = caller,
              .parameter = {first, first + bytes},
              .blocks = static_cast<int>(config.gridDim.x),
              .threads = static_cast<int>(config.blockDim.x),
              .shared_bytes = static_cast<int>(config.dynamicSmemBytes)};
    driver.submit(config.stream, [&driver, grid = std::move(grid)] { driver.run(grid); });
  });
}

// With C linkage, these are the functions of the global namespace.
extern "C" {

const char* cudaGetErrorName(cudaError_t error) {
  switch (error) {
#define MXC_CASE(name, value) \
  case name:                  \
    return #name;
    MXC_CUDA_ERRORS(MXC_CASE)
#undef MXC_CASE
  }
  return "unrecognized error code";
}

const char* cudaGetErrorString(cudaError_t error) {
  if (error == cudaSuccess) {
    return "no error";
  }
  return error == explained_error ? explanation.data() : ::cudaGetErrorName(error);
}

cudaError_t cudaGetLastError() {
  releasing_call(__func__, [](Driver&) {});  // A sticky error comes back.
  return std::exchange(last_error, cudaSuccess);
}

cudaError_t cudaDriverGetVersion(int* version) {
  return releasing_call(__func__, [&](Driver& driver) {
    *version = driver.settings.machine == Machine::kNoDriver ? 0 : driver.settings.driver_version;
  });
}

cudaError_t cudaGetDeviceCount(int* count) {
  return runtime_call(__func__, [&](Driver&) { *count = 1; });
}

cudaError_t cudaGetDevice(int* device) {
  return runtime_call(__func__, [&](Driver&) { *device = 0; });
}

cudaError_t cudaSetDevice(int device) {
  return runtime_call(__func__, [&](Driver&) { require_first_device(device); });
}

cudaError_t cudaGetDeviceProperties(cudaDeviceProp* properties, int device) {
  return runtime_call(__func__, [&](Driver& driver) {
    require_first_device(device);
    *properties = driver.properties();
  });
}

cudaError_t cudaFuncSetAttribute(const void* kernel, cudaFuncAttribute /*attribute*/, int value) {
  return runtime_call(__func__, [&](Driver& driver) {
    require_kernel_image(driver);
    const std::size_t most = driver.properties().sharedMemPerBlockOptin;
    enforce(value >= 0 && std::cmp_less_equal(value, most), cudaErrorInvalidValue,
            "a block cannot have {} bytes of shared memory, but at most {}", value, most);
    driver.shared_limits[kernel] = value;
  });
}

// Memory.

cudaError_t cudaMalloc(void** address, size_t bytes) {
  return runtime_call(__func__, [&](Driver& driver) {
    driver.forbid_in_capture();
    const std::uint64_t total = driver.settings.memory_bytes;
    enforce(bytes <= total && driver.memory.device_bytes() <= total - bytes,
            cudaErrorMemoryAllocation, "out of memory");
    *address = bytes == 0 ? nullptr : driver.memory.allocate_device(bytes);
    driver.count(Event::kAllocation);
  });
}

cudaError_t cudaMallocHost(void** address, size_t bytes) {
  return runtime_call(__func__, [&](Driver& driver) {
    driver.forbid_in_capture();
    *address = bytes == 0 ? nullptr : driver.memory.allocate_pinned(bytes);
    driver.count(Event::kAllocation);
  });
}

// Freeing waits for all streams.
cudaError_t cudaFree(void* address) {
  return releasing_call(__func__, [&](Driver& driver) {
    driver.require_device();
    driver.forbid_in_capture();
    if (address != nullptr) {
      driver.finish_all();
      driver.memory.free_device(address);
    }
  });
}

cudaError_t cudaFreeHost(void* address) {
  return releasing_call(__func__, [&](Driver& driver) {
    driver.require_device();
    driver.forbid_in_capture();
    if (address != nullptr) {
      driver.finish_all();
      driver.memory.free_pinned(address);
    }
  });
}

cudaError_t cudaPointerGetAttributes(cudaPointerAttributes* attributes, const void* address) {
  return runtime_call(__func__, [&](Driver& driver) {
    if (driver.memory.is_device(address)) {
      *attributes = {.type = cudaMemoryTypeDevice, .device = 0};
    } else if (driver.memory.is_pinned(address)) {
      *attributes = {.type = cudaMemoryTypeHost, .device = 0};
    } else {
      *attributes = {.type = cudaMemoryTypeUnregistered, .device = -2};
    }
  });
}

// A pageable source is staged at the call. A pageable target is not promised its data by then.
cudaError_t cudaMemcpyAsync(void* to, const void* from, size_t bytes, cudaMemcpyKind kind,
                            cudaStream_t stream) {
  return runtime_call(__func__, [&](Driver& driver) {
    Stream& target = driver.streams.at(stream);
    if (bytes == 0) {
      return;
    }
    const bool to_pageable = check_end(driver, to, bytes, kind != cudaMemcpyDeviceToHost);
    const bool from_pageable = check_end(driver, from, bytes, kind != cudaMemcpyHostToDevice);
    enforce(number_of(to) + bytes <= number_of(from) || number_of(from) + bytes <= number_of(to),
            cudaErrorInvalidValue, "the two ends of the copy overlap");
    if (to_pageable || from_pageable) {
      Driver::forbid_in_capture(target);
    }
    std::vector<std::byte> staged;
    if (from_pageable) {
      staged.assign(static_cast<const std::byte*>(from),
                    static_cast<const std::byte*>(from) + bytes);
    }
    driver.submit(stream, [=, &driver, staged = std::move(staged)] {
      std::memcpy(to_pageable ? to : driver.memory.translate(to, bytes),
                  from_pageable ? staged.data() : driver.memory.translate(from, bytes), bytes);
      driver.count(Event::kCopy);
    });
  });
}

cudaError_t cudaMemsetAsync(void* address, int value, size_t bytes, cudaStream_t stream) {
  return runtime_call(__func__, [&](Driver& driver) {
    driver.streams.at(stream);
    if (bytes == 0) {
      return;
    }
    require_range(driver, address, bytes);
    driver.submit(stream, [=, &driver] {
      std::memset(driver.memory.translate(address, bytes), value, bytes);
      driver.count(Event::kCopy);
    });
  });
}

// Streams.

cudaError_t cudaStreamCreateWithFlags(cudaStream_t* stream, unsigned flags) {
  return runtime_call(__func__, [&](Driver& driver) {
    enforce(flags == cudaStreamNonBlocking, cudaErrorNotSupported,
            "the emulator has only non-blocking streams");
    *stream = driver.streams.add({});
  });
}

// It does not wait for the stream's work, which still runs.
cudaError_t cudaStreamDestroy(cudaStream_t stream) {
  return releasing_call(__func__, [&](Driver& driver) {
    Stream destroyed = driver.streams.remove(stream);
    std::ranges::move(destroyed.queue, std::back_inserter(driver.orphans));
  });
}

cudaError_t cudaStreamSynchronize(cudaStream_t stream) {
  return runtime_call(__func__, [&](Driver& driver) {
    Stream& target = driver.streams.at(stream);
    Driver::forbid_in_capture(target);
    driver.forbid_in_capture();
    driver.finish(target.queue);
    driver.count(Event::kSynchronization);
  });
}

// Graphs.

cudaError_t cudaStreamBeginCapture(cudaStream_t stream, cudaStreamCaptureMode /*mode*/) {
  return runtime_call(__func__, [&](Driver& driver) {
    Stream& target = driver.streams.at(stream);
    enforce(!target.capture, cudaErrorIllegalState, "the stream is capturing already");
    target.capture = Stream::Capture{.thread = std::this_thread::get_id()};
  });
}

cudaError_t cudaStreamEndCapture(cudaStream_t stream, cudaGraph_t* graph) {
  *graph = nullptr;
  return releasing_call(__func__, [&](Driver& driver) {
    auto capture = std::exchange(driver.streams.at(stream).capture, std::nullopt);
    enforce(capture.has_value(), cudaErrorIllegalState, "the stream is not capturing");
    enforce(capture.value().thread == std::this_thread::get_id(), cudaErrorStreamCaptureWrongThread,
            "another thread began the capture");
    enforce(!capture.value().is_invalidated, cudaErrorStreamCaptureInvalidated,
            "an earlier call has spoiled the capture");
    driver.require_health();
    *graph =
        driver.graphs.add(std::make_shared<std::vector<Work>>(std::move(capture.value().work)));
  });
}

cudaError_t cudaGraphInstantiateWithFlags(cudaGraphExec_t* executable, cudaGraph_t graph,
                                          unsigned long long flags) {
  return runtime_call(__func__, [&](Driver& driver) {
    enforce(flags == 0, cudaErrorNotSupported, "the emulator knows no flags of graphs");
    *executable = driver.executables.add(driver.graphs.at(graph));
    driver.count(Event::kInstantiation);
  });
}

cudaError_t cudaGraphLaunch(cudaGraphExec_t executable, cudaStream_t stream) {
  return runtime_call(__func__, [&](Driver& driver) {
    Driver::forbid_in_capture(driver.streams.at(stream));
    driver.submit(stream, [&driver, graph = driver.executables.at(executable)] {
      driver.count(Event::kGraphLaunch);
      for (const Work& work : *graph) {
        work();
      }
    });
  });
}

cudaError_t cudaGraphDestroy(cudaGraph_t graph) {
  return releasing_call(__func__, [&](Driver& driver) { driver.graphs.remove(graph); });
}

cudaError_t cudaGraphExecDestroy(cudaGraphExec_t executable) {
  return releasing_call(__func__, [&](Driver& driver) { driver.executables.remove(executable); });
}

}  // extern "C"

}  // namespace mxc::emulator
