#include "kernels/cuda/device/gpu.h"

#include "kernels/cuda/device/gpu_stream.h"
#include "kernels/cuda/device/resources.h"

namespace mxc::cuda {
namespace {

constexpr int kOldestArchitecture = 8;
constexpr int kVersionsPerMajor = 1000;

// What cuBLASLt's manual recommends: more from Hopper on.
std::int64_t workspace_bytes(const cudaDeviceProp& properties) {
  return std::int64_t{properties.major >= 9 ? 32 : 4} << 20;
}

std::string name_of(const cudaDeviceProp& properties) {
  return fmt::format("{}, sm_{}{}", std::string(properties.name), properties.major,
                     properties.minor);
}

// A driver runs every release of its own major version, and all older ones.
void require_driver() {
  constexpr int kNeeded = CUDART_VERSION / kVersionsPerMajor;
  int version = 0;
  ignore(cudaDriverGetVersion(&version));
  if (version == 0) {
    fail(ErrorKind::kResource,
         "no NVIDIA driver was found; the CUDA back end needs a GPU, and a driver for CUDA {} or "
         "newer",
         kNeeded);
  }
  if (version / kVersionsPerMajor < kNeeded) {
    fail(ErrorKind::kResource,
         "the NVIDIA driver is for CUDA {}.{}, but mxc was built with CUDA {}; update the driver, "
         "or build mxc with an older CUDA",
         version / kVersionsPerMajor, version % kVersionsPerMajor / 10, kNeeded);
  }
}

void require_gpu() {
  int count = 0;
  const cudaError_t status = cudaGetDeviceCount(&count);
  ignore(status);
  if (status != cudaSuccess && status != cudaErrorNoDevice) {
    fail(ErrorKind::kResource, "the NVIDIA driver does not start: {} ({}); see nvidia-smi",
         cudaGetErrorString(status), cudaGetErrorName(status));
  }
  if (status == cudaErrorNoDevice || count == 0) {
    fail(ErrorKind::kResource, "no NVIDIA GPU was found; see nvidia-smi and CUDA_VISIBLE_DEVICES");
  }
}

class Gpu final : public Device {
 public:
  explicit Gpu(const cudaDeviceProp& properties)
      : name_(name_of(properties)),
        limits_{.multiprocessors = properties.multiProcessorCount,
                .shared_bytes = static_cast<int>(properties.sharedMemPerBlockOptin)},
        workspace_bytes_(workspace_bytes(properties)) {}

  std::string name() const override { return name_; }

  std::shared_ptr<std::byte> allocate(std::int64_t bytes) const override {
    const DeviceScope scope;
    return allocate_device_memory(bytes);
  }

  // Each upload is an allocation of its own, so that memory checkers know its bounds.
  std::shared_ptr<const std::byte> upload(std::span<const std::byte> bytes) const override {
    const DeviceScope scope;
    DeviceMemory memory = allocate_device_memory(std::ssize(bytes));
    if (!bytes.empty()) {
      check(cudaMemcpyAsync(memory.get(), bytes.data(), bytes.size(), cudaMemcpyHostToDevice,
                            uploads_.get()),
            "cudaMemcpyAsync");
      check(cudaStreamSynchronize(uploads_.get()), "cudaStreamSynchronize");
    }
    return memory;
  }

  std::unique_ptr<DeviceStream> open_stream() const override {
    const DeviceScope scope;
    return open_gpu_stream(limits_, workspace_bytes_);
  }

 private:
  std::string name_;
  DeviceLimits limits_;
  std::int64_t workspace_bytes_;
  // Not the default stream, on which a copy from pageable memory may return before it is complete.
  OwnedStream uploads_ = create_stream();
};

}  // namespace

std::shared_ptr<const Device> open_gpu() {
  require_driver();
  require_gpu();
  cudaDeviceProp properties{};
  check(cudaGetDeviceProperties(&properties, kDeviceOrdinal), "cudaGetDeviceProperties");
  if (properties.major < kOldestArchitecture) {
    fail(ErrorKind::kResource,
         "the GPU ({}) is too old: the CUDA back end needs sm_80 or newer. CUDA_VISIBLE_DEVICES "
         "chooses another",
         name_of(properties));
  }
  const DeviceScope scope;
  return std::make_shared<const Gpu>(properties);
}

}  // namespace mxc::cuda
