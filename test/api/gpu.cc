#include "test/api/gpu.h"

#include <stdexcept>

#include "test/cuda/emulator/driver.h"

namespace mxc::testing::gpu {
namespace {

void check(cudaError_t status) {
  if (status != cudaSuccess) {
    throw std::runtime_error(cudaGetErrorString(status));
  }
}

void copy_now(void* to, const void* from, std::size_t count, cudaMemcpyKind kind) {
  const std::shared_ptr<void> owner = create_stream();
  auto* stream = static_cast<cudaStream_t>(owner.get());
  check(cudaMemcpyAsync(to, from, count * sizeof(float), kind, stream));
  check(cudaStreamSynchronize(stream));
}

}  // namespace

void add_default_stream() { emulator::Driver::instance().streams.all().try_emplace(nullptr); }

std::shared_ptr<void> create_stream() {
  cudaStream_t stream = nullptr;
  check(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
  return {stream, cudaStreamDestroy};
}

std::shared_ptr<float> allocate(std::size_t count) { return upload(std::vector<float>(count)); }

std::shared_ptr<float> upload(const std::vector<float>& values) {
  float* memory = nullptr;
  check(cudaMalloc(&memory, values.size() * sizeof(float)));
  const std::shared_ptr<float> owner(memory, cudaFree);
  copy_now(memory, values.data(), values.size(), cudaMemcpyHostToDevice);
  return owner;
}

std::vector<float> download(const void* from, std::size_t count) {
  std::vector<float> values(count);
  copy_now(values.data(), from, count, cudaMemcpyDeviceToHost);
  return values;
}

void queue_copy(float* to, const float* from, std::size_t count, void* stream) {
  check(cudaMemcpyAsync(to, from, count * sizeof(float), cudaMemcpyDeviceToDevice,
                        static_cast<cudaStream_t>(stream)));
}

std::int64_t take_copy_count() {
  const std::int64_t copies = emulator::counters().copies;
  emulator::clear_counters();
  return copies;
}

}  // namespace mxc::testing::gpu
