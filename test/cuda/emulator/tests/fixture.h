// A fresh emulator with one stream, for the tests of the emulator itself.
#pragma once

#include <cuda_runtime.h>
#include <gtest/gtest.h>

#include <cstddef>
#include <initializer_list>
#include <string>
#include <string_view>
#include <vector>

#include "test/cuda/emulator/emulator.h"

namespace mxc::emulator {

struct Shape {
  unsigned blocks = 1;
  unsigned threads = 32;
  std::size_t shared_bytes = 0;
};

// Whether `error` is `expected`, with a message that holds each of these parts.
inline ::testing::AssertionResult is_error(cudaError_t error, cudaError_t expected,
                                           std::initializer_list<std::string_view> parts = {}) {
  const std::string message = cudaGetErrorString(error);
  bool matches = error == expected;
  for (const std::string_view part : parts) {
    matches = matches && message.find(part) != std::string::npos;
  }
  return ::testing::AssertionResult(matches) << cudaGetErrorName(error) << ": " << message;
}

inline ::testing::AssertionResult succeeds(cudaError_t error) {
  return is_error(error, cudaSuccess);
}

class EmulatorTest : public ::testing::Test {
 protected:
  void SetUp() override {
    reset({});
    ASSERT_TRUE(succeeds(cudaStreamCreateWithFlags(&stream_, cudaStreamNonBlocking)));
  }

  void TearDown() override {
    reset({});
    for (void* address : allocations_) {
      EXPECT_TRUE(succeeds(cudaFree(address)));
    }
    EXPECT_TRUE(succeeds(cudaStreamDestroy(stream_)));
    EXPECT_EQ(live_resources(), (std::map<std::string, int>{}));
  }

  template <typename T>
  T* allocate(std::size_t count) {
    EXPECT_TRUE(succeeds(cudaMalloc(&allocations_.emplace_back(), count * sizeof(T))));
    return static_cast<T*>(allocations_.back());
  }

  template <typename T>
  T* upload(const std::vector<T>& values) {
    T* address = allocate<T>(values.size());
    copy(address, values.data(), values.size() * sizeof(T), cudaMemcpyHostToDevice);
    return address;
  }

  template <typename T>
  std::vector<T> download(const T* address, std::size_t count) {
    std::vector<T> values(count);
    copy(values.data(), address, count * sizeof(T), cudaMemcpyDeviceToHost);
    return values;
  }

  template <typename Parameter>
  cudaError_t launch(void (*kernel)(Parameter), const Shape& shape,
                     const std::type_identity_t<Parameter>& parameter) {
    const cudaLaunchConfig_t config{.gridDim = shape.blocks,
                                    .blockDim = shape.threads,
                                    .dynamicSmemBytes = shape.shared_bytes,
                                    .stream = stream_};
    return cudaLaunchKernelEx(&config, kernel, parameter);
  }

  // Launches it and waits.
  template <typename Parameter>
  cudaError_t run(void (*kernel)(Parameter), const Shape& shape,
                  const std::type_identity_t<Parameter>& parameter) {
    EXPECT_TRUE(succeeds(launch(kernel, shape, parameter)));
    return synchronize();
  }

  cudaError_t synchronize() { return cudaStreamSynchronize(stream_); }
  cudaStream_t stream() const { return stream_; }

 private:
  void copy(void* to, const void* from, std::size_t bytes, cudaMemcpyKind kind) {
    EXPECT_TRUE(succeeds(cudaMemcpyAsync(to, from, bytes, kind, stream_)));
    EXPECT_TRUE(succeeds(synchronize()));
  }

  cudaStream_t stream_ = nullptr;
  std::vector<void*> allocations_;
};

// function(0), function(1), ...
template <typename Function>
auto tabulate(int count, const Function& function) {
  std::vector<decltype(function(0))> values;
  values.reserve(count);
  for (int i = 0; i < count; ++i) {
    values.push_back(function(i));
  }
  return values;
}

}  // namespace mxc::emulator
