#include "kernels/cuda/device/gpu_stream.h"

#include "ir/support/faults.h"
#include "kernels/cuda/device/launchers.h"
#include "kernels/cuda/device/resources.h"
#include "kernels/cuda/device/staging.h"
#include "kernels/cuda/matmul/blas.h"
#include "runtime/device_access.h"
#include "runtime/index_error.h"

namespace mxc::cuda {
namespace {

// The most of the host's memory that a session pins.
constexpr std::int64_t kStagingLimit = std::int64_t{256} << 20;

struct GraphRecording final : Recording {
  ExecutableGraph graph;  // Null until the batch comes a second time.
};

// Only this thread is bound by the rules of capture, so other sessions may go on allocating.
ExecutableGraph capture(cudaStream_t stream, const std::function<void()>& work) {
  const std::shared_lock lock(capture_mutex());
  check(cudaStreamBeginCapture(stream, cudaStreamCaptureModeThreadLocal), "cudaStreamBeginCapture");
  cudaGraph_t captured = nullptr;
  try {
    work();
  } catch (...) {
    ignore(cudaStreamEndCapture(stream, &captured));
    const OwnedGraph discarded(captured);
    throw;
  }
  check(cudaStreamEndCapture(stream, &captured), "cudaStreamEndCapture");
  const OwnedGraph graph(captured);
  cudaGraphExec_t executable = nullptr;
  check(cudaGraphInstantiateWithFlags(&executable, graph.get(), 0),
        "cudaGraphInstantiateWithFlags");
  return ExecutableGraph(executable);
}

cudaPointerAttributes attributes_of(const void* address) {
  cudaPointerAttributes attributes{};
  check(cudaPointerGetAttributes(&attributes, address), "cudaPointerGetAttributes");
  return attributes;
}

[[noreturn]] void raise(const FaultRecord& fault) {
  switch (static_cast<FaultKind>(fault.kind)) {
    case FaultKind::kIndexOutOfRange:
      throw IndexError(index_out_of_range(fault.index, fault.length), fault.step, fault.operand);
    case FaultKind::kBadStarts:
      throw StepError(bad_starts(fault.length, fault.index), fault.step);
    default:
      throw StepError(division_by_zero(), fault.step);
  }
}

class GpuStream final : public DeviceStream, public DeviceAccess {
 public:
  GpuStream(const DeviceLimits& limits, std::int64_t workspace_bytes)
      : blas_(workspace_bytes), queue_(stream_.get(), limits, blas_) {
    clear_fault();
  }
  GpuStream(const GpuStream&) = delete;
  GpuStream& operator=(const GpuStream&) = delete;
  ~GpuStream() override { ignore(cudaStreamSynchronize(stream_.get())); }

  int threads() const override { return 1; }
  DeviceAccess* device() override { return this; }

  void use_queue(std::optional<void*> queue) override {
    direct_work_to(queue ? static_cast<cudaStream_t>(*queue) : stream_.get());
  }

  bool reaches(const void* address) override {
    const DeviceScope scope;
    const cudaPointerAttributes attributes = attributes_of(address);
    return attributes.type == cudaMemoryTypeManaged ||
           (attributes.type == cudaMemoryTypeDevice && attributes.device == kDeviceOrdinal);
  }

  void copy_on_device(std::byte* to, const std::byte* from, std::int64_t bytes) override {
    const DeviceScope scope;
    check(cudaMemcpyAsync(to, from, bytes, cudaMemcpyDeviceToDevice, queue_.stream()),
          "cudaMemcpyAsync");
  }

  // The first time, the work is launched as it is: a shape that never returns pays for no graph,
  // and whatever CUDA and cuBLASLt set up on first use happens outside capture.
  void batch(const std::function<void()>& work, std::unique_ptr<Recording>* recording) override {
    const DeviceScope scope;
    if (recording == nullptr) {
      work();
    } else if (*recording == nullptr) {
      work();
      *recording = std::make_unique<GraphRecording>();
    } else {
      ExecutableGraph& graph = static_cast<GraphRecording&>(**recording).graph;
      if (!graph) {
        graph = capture_on_own_stream(work);
      }
      check(cudaGraphLaunch(graph.get(), queue_.stream()), "cudaGraphLaunch");
    }
  }

  void copy(std::byte* to, const std::byte* from, std::int64_t bytes) override {
    if (bytes == 0) {
      return;
    }
    dropping_deliveries_on_failure([&] {
      if (attributes_of(to).type == cudaMemoryTypeDevice) {
        staging_.to_device(to, from, bytes);
      } else {
        staging_.to_host(to, from, bytes);
      }
    });
  }

  void synchronize() override {
    FaultRecord fault;
    dropping_deliveries_on_failure([&] {
      if (may_fault_) {
        staging_.to_host(reinterpret_cast<std::byte*>(&fault), fault_.get(), sizeof fault);
      }
      staging_.finish();
    });
    if (static_cast<FaultKind>(fault.kind) != FaultKind::kNone) {
      const DeviceScope scope;
      clear_fault();
      raise(fault);
    }
  }

  std::string_view take_stand_in() override { return queue_.take_stand_in(); }

  FaultSite fault_site(std::size_t step) override {
    may_fault_ = true;
    return {.record = reinterpret_cast<FaultRecord*>(fault_.get()),
            .step = static_cast<std::uint32_t>(step)};
  }

 private:
  void enqueue(std::string_view name, std::span<const std::byte> arguments) override {
    const DeviceScope scope;
    enqueue_by_name(name, arguments, queue_);
  }

  void direct_work_to(cudaStream_t stream) {
    queue_ = Queue(stream, queue_.limits(), blas_);
    staging_.use_stream(stream);
  }

  // A caller's stream may be the default one, which cannot capture, or be in use by other threads.
  ExecutableGraph capture_on_own_stream(const std::function<void()>& work) {
    cudaStream_t current = queue_.stream();
    direct_work_to(stream_.get());
    try {
      ExecutableGraph graph = capture(stream_.get(), work);
      direct_work_to(current);
      return graph;
    } catch (...) {
      direct_work_to(current);
      throw;
    }
  }

  // After an error, the caller may free the destinations of its earlier copies.
  template <typename Action>
  void dropping_deliveries_on_failure(const Action& action) {
    try {
      const DeviceScope scope;
      action();
    } catch (...) {
      staging_.drop_deliveries();
      throw;
    }
  }

  // It waits, since the next run may be on another stream.
  void clear_fault() {
    check(cudaMemsetAsync(fault_.get(), 0, sizeof(FaultRecord), stream_.get()), "cudaMemsetAsync");
    check(cudaStreamSynchronize(stream_.get()), "cudaStreamSynchronize");
  }

  OwnedStream stream_ = create_stream();
  Staging staging_{stream_.get(), kStagingLimit};
  DeviceMemory fault_ = allocate_device_memory(sizeof(FaultRecord));
  bool may_fault_ = false;  // Whether any kernel has been given the record.
  Blas blas_;
  Queue queue_;
};

}  // namespace

std::unique_ptr<DeviceStream> open_gpu_stream(const DeviceLimits& limits,
                                              std::int64_t workspace_bytes) {
  return std::make_unique<GpuStream>(limits, workspace_bytes);
}

}  // namespace mxc::cuda
