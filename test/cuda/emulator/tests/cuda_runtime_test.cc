#include <cstdlib>
#include <fstream>
#include <functional>
#include <thread>

#include "kernels/cuda/simt/instructions.cuh"
#include "test/cuda/emulator/tests/fixture.h"
#include "test/support/temporary_directory.h"

namespace mxc::emulator {
namespace {

__global__ void increment(int* cell) {
  if (cuda::thread_index() == 0) {
    cuda::store(cell, cuda::load(cell) + 1);
  }
}

__global__ void do_nothing(int /*unused*/) {}

class CudaRuntime : public EmulatorTest {
 protected:
  static int* allocate_pinned() {
    void* address = nullptr;
    EXPECT_TRUE(succeeds(cudaMallocHost(&address, sizeof(int))));
    return static_cast<int*>(address);
  }

  cudaError_t copy_int(void* to, const void* from, cudaMemcpyKind kind) {
    return cudaMemcpyAsync(to, from, sizeof(int), kind, stream());
  }

  cudaError_t begin_capture() {
    return cudaStreamBeginCapture(stream(), cudaStreamCaptureModeThreadLocal);
  }

  cudaGraphExec_t capture_increment(int* cell) {
    cudaGraph_t graph = nullptr;
    cudaGraphExec_t executable = nullptr;
    EXPECT_TRUE(succeeds(begin_capture()));
    EXPECT_TRUE(succeeds(launch(increment, {}, cell)));
    EXPECT_TRUE(succeeds(cudaStreamEndCapture(stream(), &graph)));
    EXPECT_TRUE(succeeds(cudaGraphInstantiateWithFlags(&executable, graph, 0)));
    EXPECT_TRUE(succeeds(cudaGraphDestroy(graph)));
    EXPECT_EQ(cudaGraphDestroy(graph), cudaErrorInvalidValue);
    return executable;
  }

  void expect_to_spoil_a_capture(const std::function<cudaError_t()>& call) {
    cudaGraph_t graph = nullptr;
    ASSERT_TRUE(succeeds(begin_capture()));
    EXPECT_EQ(call(), cudaErrorStreamCaptureUnsupported);
    EXPECT_EQ(launch(do_nothing, {}, 0), cudaErrorStreamCaptureInvalidated);
    EXPECT_EQ(cudaStreamEndCapture(stream(), &graph), cudaErrorStreamCaptureInvalidated);
    EXPECT_EQ(graph, nullptr);
    EXPECT_TRUE(succeeds(run(do_nothing, {}, 0)));
  }
};

TEST_F(CudaRuntime, MachinesWithoutAUsableGpu) {
  int number = -1;
  reset({.machine = Machine::kNoDriver});
  EXPECT_TRUE(succeeds(cudaDriverGetVersion(&number)));
  EXPECT_EQ(number, 0);
  EXPECT_EQ(cudaGetDeviceCount(&number), cudaErrorInsufficientDriver);
  reset({.driver_version = 12080});
  EXPECT_EQ(cudaGetDeviceCount(&number), cudaErrorInsufficientDriver);
  reset({.machine = Machine::kNoDevice});
  EXPECT_EQ(cudaGetDeviceCount(&number), cudaErrorNoDevice);
  reset({.machine = Machine::kSm75});
  EXPECT_EQ(cudaSetDevice(1), cudaErrorInvalidDevice);
  EXPECT_EQ(launch(do_nothing, {}, 0), cudaErrorNoKernelImageForDevice);
}

TEST_F(CudaRuntime, TheDeviceSaysThatItIsTheEmulator) {
  cudaDeviceProp properties{};
  ASSERT_TRUE(succeeds(cudaGetDeviceProperties(&properties, 0)));
  EXPECT_STREQ(properties.name, "SIMT emulator");
}

TEST_F(CudaRuntime, LimitsOfGridsAndBlocks) {
  EXPECT_EQ(launch(do_nothing, {.blocks = 0}, 0), cudaErrorInvalidConfiguration);
  EXPECT_EQ(launch(do_nothing, {.blocks = 1U << 31U}, 0), cudaErrorInvalidConfiguration);
  EXPECT_EQ(launch(do_nothing, {.threads = 1056}, 0), cudaErrorInvalidConfiguration);
  EXPECT_EQ(launch(do_nothing, {.threads = 33}, 0), cudaErrorNotSupported);
  EXPECT_TRUE(succeeds(run(do_nothing, {.blocks = 3, .threads = 1024}, 0)));
}

template <int kThreads>
__global__ void __launch_bounds__(kThreads, 2) bounded(int /*unused*/) {}

TEST_F(CudaRuntime, LaunchBounds) {
#ifndef MXC_EMULATOR_SEES_LAUNCH_BOUNDS
  GTEST_SKIP() << "only g++ for x86-64 marks a kernel with its bounds";
#endif
  EXPECT_TRUE(succeeds(run(bounded<96>, {.threads = 96}, 0)));
  EXPECT_TRUE(succeeds(run(bounded<1024>, {.threads = 1024}, 0)));
  EXPECT_TRUE(is_error(launch(bounded<96>, {.threads = 128}, 0), cudaErrorInvalidValue,
                       {"launch bounds of 96"}));
}

TEST_F(CudaRuntime, LimitsOfSharedMemory) {
  constexpr int kMost = 99 * 1024;
  constexpr auto kAttribute = cudaFuncAttributeMaxDynamicSharedMemorySize;
  reset({.machine = Machine::kSm86});
  EXPECT_TRUE(succeeds(run(do_nothing, {.shared_bytes = 49152}, 0)));
  EXPECT_EQ(launch(do_nothing, {.shared_bytes = 49153}, 0), cudaErrorInvalidValue);
  EXPECT_EQ(cudaFuncSetAttribute(do_nothing, kAttribute, kMost + 1), cudaErrorInvalidValue);
  EXPECT_TRUE(succeeds(cudaFuncSetAttribute(do_nothing, kAttribute, kMost)));
  EXPECT_TRUE(succeeds(run(do_nothing, {.shared_bytes = kMost}, 0)));
  EXPECT_EQ(launch(increment, {.shared_bytes = kMost}, nullptr), cudaErrorInvalidValue);
}

TEST_F(CudaRuntime, RunningOutOfMemoryDoesNotStick) {
  reset({.memory_bytes = 1000});
  allocate<char>(600);
  void* address = nullptr;
  EXPECT_EQ(cudaMalloc(&address, 401), cudaErrorMemoryAllocation);
  allocate<char>(400);
  EXPECT_EQ(cudaGetLastError(), cudaErrorMemoryAllocation);
  EXPECT_EQ(cudaGetLastError(), cudaSuccess);
}

TEST_F(CudaRuntime, MemoryIsFreedOnceAndByItsOwnCall) {
  int* device = nullptr;
  ASSERT_TRUE(succeeds(cudaMalloc(&device, 8)));
  int* pinned = allocate_pinned();
  EXPECT_EQ(live_resources(),
            (std::map<std::string, int>{
                {"device allocation", 1}, {"pinned allocation", 1}, {"stream", 1}}));
  const auto type_of = [](const void* address) {
    cudaPointerAttributes attributes{};
    EXPECT_TRUE(succeeds(cudaPointerGetAttributes(&attributes, address)));
    return attributes.type;
  };
  EXPECT_EQ(type_of(device + 1), cudaMemoryTypeDevice);
  EXPECT_EQ(type_of(device + 2), cudaMemoryTypeUnregistered);
  EXPECT_EQ(type_of(pinned), cudaMemoryTypeHost);
  EXPECT_EQ(cudaFree(device + 1), cudaErrorInvalidValue);
  EXPECT_EQ(cudaFree(pinned), cudaErrorInvalidValue);
  EXPECT_EQ(cudaFreeHost(device), cudaErrorInvalidValue);
  EXPECT_TRUE(succeeds(cudaFree(device)));
  EXPECT_TRUE(succeeds(cudaFreeHost(pinned)));
  EXPECT_EQ(cudaFree(device), cudaErrorInvalidValue);
  EXPECT_EQ(cudaFreeHost(pinned), cudaErrorInvalidValue);
}

TEST_F(CudaRuntime, CopiesCheckTheirEnds) {
  int* device = allocate<int>(2);
  int host = 0;
  EXPECT_EQ(copy_int(device + 2, &host, cudaMemcpyHostToDevice), cudaErrorInvalidValue);
  EXPECT_EQ(copy_int(&host, device, cudaMemcpyHostToDevice), cudaErrorInvalidValue);
  EXPECT_EQ(copy_int(device, device, cudaMemcpyDeviceToDevice), cudaErrorInvalidValue);
  EXPECT_EQ(cudaMemsetAsync(device, 0, 9, stream()), cudaErrorInvalidValue);
  EXPECT_TRUE(succeeds(cudaMemsetAsync(device, 1, 4, stream())));
  EXPECT_TRUE(succeeds(copy_int(device + 1, device, cudaMemcpyDeviceToDevice)));
  EXPECT_EQ(download(device, 2), std::vector(2, 0x01010101));
}

TEST_F(CudaRuntime, PinnedMemoryIsTouchedOnlyWhenTheCopyRuns) {
  int* device = allocate<int>(1);
  int* pinned = allocate_pinned();
  *pinned = 1;
  EXPECT_TRUE(succeeds(copy_int(device, pinned, cudaMemcpyHostToDevice)));
  EXPECT_TRUE(succeeds(launch(increment, {}, device)));
  EXPECT_TRUE(succeeds(copy_int(pinned, device, cudaMemcpyDeviceToHost)));
  EXPECT_EQ(*pinned, 1);
  *pinned = 10;
  EXPECT_TRUE(succeeds(synchronize()));
  EXPECT_EQ(*pinned, 11);
  EXPECT_TRUE(succeeds(cudaFreeHost(pinned)));
}

TEST_F(CudaRuntime, PageableSourcesAndParametersAreCopiedAtTheCall) {
  int* const device = allocate<int>(1);
  int host = 1;
  int* parameter = device;
  EXPECT_TRUE(succeeds(copy_int(device, &host, cudaMemcpyHostToDevice)));
  EXPECT_TRUE(succeeds(launch(increment, {}, parameter)));
  host = 10;
  parameter = nullptr;
  EXPECT_EQ(download(device, 1).front(), 2);
}

TEST_F(CudaRuntime, StreamsDoNotWaitForEachOtherButFreeingWaitsForAll) {
  int* cell = upload<int>({1});
  int* pinned = allocate_pinned();
  cudaStream_t other = nullptr;
  ASSERT_TRUE(succeeds(cudaStreamCreateWithFlags(&other, cudaStreamNonBlocking)));
  EXPECT_TRUE(succeeds(cudaMemsetAsync(cell, 0, sizeof(int), other)));
  EXPECT_TRUE(succeeds(cudaStreamDestroy(other)));
  EXPECT_EQ(download(cell, 1).front(), 1);
  EXPECT_TRUE(succeeds(cudaFreeHost(pinned)));
  EXPECT_EQ(download(cell, 1).front(), 0);
  EXPECT_EQ(cudaStreamSynchronize(other), cudaErrorInvalidResourceHandle);
  EXPECT_EQ(cudaStreamDestroy(other), cudaErrorInvalidResourceHandle);
}

TEST_F(CudaRuntime, AGraphRunsAtEachLaunchEvenIfDestroyedMeanwhile) {
  int* cell = upload<int>({0});
  cudaGraphExec_t executable = capture_increment(cell);
  EXPECT_EQ(download(cell, 1).front(), 0);
  clear_counters();
  EXPECT_TRUE(succeeds(cudaGraphLaunch(executable, stream())));
  EXPECT_TRUE(succeeds(cudaGraphLaunch(executable, stream())));
  EXPECT_TRUE(succeeds(cudaGraphExecDestroy(executable)));
  EXPECT_EQ(cudaGraphLaunch(executable, stream()), cudaErrorInvalidValue);
  EXPECT_EQ(download(cell, 1).front(), 2);
  const Counters counted = counters();
  EXPECT_EQ(counted.launches_by_kernel(), (std::map<std::string, int>{{"increment", 2}}));
  EXPECT_EQ(counted.graph_launches, 2);
  EXPECT_EQ(counted.copies, 1);
  EXPECT_EQ(counted.synchronizations, 1);
  EXPECT_EQ(counted.allocations, 0);
}

TEST_F(CudaRuntime, AGraphThatOutlivesItsMemoryFaults) {
  int* cell = nullptr;
  ASSERT_TRUE(succeeds(cudaMalloc(&cell, sizeof(int))));
  cudaGraphExec_t executable = capture_increment(cell);
  EXPECT_TRUE(succeeds(cudaFree(cell)));
  allocate<int>(1);
  EXPECT_TRUE(succeeds(cudaGraphLaunch(executable, stream())));
  EXPECT_TRUE(is_error(synchronize(), cudaErrorIllegalAddress, {"has been freed"}));
  EXPECT_EQ(cudaGraphExecDestroy(executable), cudaErrorIllegalAddress);
}

TEST_F(CudaRuntime, WhatACaptureForbids) {
  int* cell = allocate<int>(1);
  int* pinned = allocate_pinned();
  cudaGraphExec_t executable = capture_increment(cell);
  void* address = nullptr;
  int pageable = 0;
  expect_to_spoil_a_capture([&] { return cudaMalloc(&address, 4); });
  expect_to_spoil_a_capture([&] { return cudaMallocHost(&address, 4); });
  expect_to_spoil_a_capture([&] { return cudaFree(cell); });
  expect_to_spoil_a_capture([&] { return cudaFreeHost(pinned); });
  expect_to_spoil_a_capture([&] { return synchronize(); });
  expect_to_spoil_a_capture([&] { return cudaGraphLaunch(executable, stream()); });
  expect_to_spoil_a_capture([&] { return copy_int(cell, &pageable, cudaMemcpyHostToDevice); });
  EXPECT_TRUE(succeeds(cudaGraphExecDestroy(executable)));
  EXPECT_TRUE(succeeds(cudaFreeHost(pinned)));
}

TEST_F(CudaRuntime, ACaptureBindsOnlyItsOwnThread) {
  cudaGraph_t graph = nullptr;
  EXPECT_EQ(cudaStreamEndCapture(stream(), &graph), cudaErrorIllegalState);
  ASSERT_TRUE(succeeds(begin_capture()));
  EXPECT_EQ(begin_capture(), cudaErrorIllegalState);
  std::thread([&] { allocate<int>(1); }).join();
  EXPECT_TRUE(succeeds(launch(do_nothing, {}, 0)));
  std::thread([&] {
    EXPECT_EQ(cudaStreamEndCapture(stream(), &graph), cudaErrorStreamCaptureWrongThread);
  }).join();
}

TEST_F(CudaRuntime, ThreadsMayLaunchAtOnce) {
  int* cell = upload<int>({0});
  const auto work = [&] {
    for (int i = 0; i < 100; ++i) {
      EXPECT_TRUE(succeeds(run(increment, {}, cell)));
    }
  };
  std::thread other(work);
  work();
  other.join();
  EXPECT_EQ(download(cell, 1).front(), 200);
}

TEST_F(CudaRuntime, APlannedFailureComesOnce) {
  fail_next("cudaLaunchKernelEx", cudaErrorLaunchOutOfResources);
  EXPECT_EQ(launch(do_nothing, {}, 0), cudaErrorLaunchOutOfResources);
  EXPECT_TRUE(succeeds(run(do_nothing, {}, 0)));
  EXPECT_EQ(counters().launches.size(), 1);
}

TEST_F(CudaRuntime, TheEnvironmentPicksTheMachineAndALog) {
  const testing::TemporaryDirectory directory;
  const auto path = directory / "log.jsonl";
  setenv("MXC_EMULATOR_DEVICE", "sm_86", 1);
  setenv("MXC_EMULATOR_LOG", path.c_str(), 1);
  reset();
  unsetenv("MXC_EMULATOR_DEVICE");
  unsetenv("MXC_EMULATOR_LOG");
  cudaDeviceProp properties{};
  EXPECT_TRUE(succeeds(cudaGetDeviceProperties(&properties, 0)));
  EXPECT_EQ(properties.minor, 6);
  EXPECT_TRUE(succeeds(run(do_nothing, {.blocks = 3}, 0)));
  std::ifstream log(path);
  std::string line;
  std::getline(log, line);
  EXPECT_TRUE(line.starts_with(R"({"event": "launch", "kernel": "do_nothing", "blocks": 3, )"));
  std::getline(log, line);
  EXPECT_EQ(line, R"({"event": "synchronization"})");
}

}  // namespace
}  // namespace mxc::emulator
