// What only the emulator shows of the runtime: the calls that it makes, and what it does when they
// fail.
#include <gtest/gtest.h>

#include <algorithm>
#include <map>
#include <string>
#include <vector>

#include "ir/ops/source.h"
#include "kernels/cuda/device/staging.h"
#include "test/cuda/emulator/emulator.h"
#include "test/cuda/sessions.h"
#include "test/support/errors.h"

namespace mxc::testing {
namespace {

using emulator::Machine;

// No test here may leak anything.
class CudaRuntime : public ::testing::Test {
 protected:
  void TearDown() override { EXPECT_EQ(emulator::live_resources(), live_before_); }

  static emulator::Counters count_run(Session& session, std::int64_t n) {
    emulator::clear_counters();
    EXPECT_TRUE(runs_right(session, n));
    return emulator::counters();
  }

  static int live(const std::string& kind) { return emulator::live_resources()[kind]; }

 private:
  std::map<std::string, int> live_before_ = emulator::live_resources();
};

TEST_F(CudaRuntime, AShapeIsLaunchedThenCapturedThenReplayed) {
  Session session(cuda_model(kLookup));
  // Its output outgrows the first pinned buffer.
  constexpr std::int64_t kRows = 700;
  const emulator::Counters first = count_run(session, kRows);
  EXPECT_EQ(first.instantiations, 0);
  EXPECT_EQ(first.graph_launches, 0);
  for (const int instantiations : {1, 0, 0}) {
    const emulator::Counters warm = count_run(session, kRows);
    EXPECT_EQ(warm.instantiations, instantiations);
    EXPECT_EQ(warm.graph_launches, 1);
    EXPECT_EQ(warm.synchronizations, 1);
    EXPECT_EQ(warm.allocations, 0);
    EXPECT_EQ(warm.heuristics, 0);
    EXPECT_EQ(warm.copies, 3);  // The input, the output and the record of faults.
    EXPECT_EQ(warm.launches.size(), first.launches.size());
  }
}

TEST_F(CudaRuntime, ReplayCanBeTurnedOff) {
  Session session(cuda_model(kLookup), {.replay = false});
  EXPECT_TRUE(runs_right(session, 3, 3));
  EXPECT_EQ(emulator::counters().instantiations, 0);
}

TEST_F(CudaRuntime, OnlyCachedShapesKeepTheirGraphs) {
  Session session(cuda_model(kLookup), {.cached_shapes = 3});
  for (std::int64_t n = 9; n > 0; --n) {
    EXPECT_TRUE(runs_right(session, n, 2));
  }
  EXPECT_EQ(emulator::counters().instantiations, 9);
  EXPECT_EQ(live("executable graph"), 3);
  EXPECT_EQ(live("graph"), 0);
}

TEST_F(CudaRuntime, AConstantIsUploadedOnce) {
  const int before = live("device allocation");
  const auto model = cuda_model(R"(graph(%x: f32[n, 70]) {
    %w = constant f32[70, 70] random(1)
    %0 = linear %x, %w  %1 = linear %0, %w {transposed_weight = true}  yield %1 })");
  EXPECT_EQ(live("device allocation"), before + 1);
}

TEST_F(CudaRuntime, AMachineThatCannotRunTheKernelsIsToldWhatItLacks) {
  const auto lacks = [](const emulator::Settings& settings, std::string_view message) {
    emulator::reset(settings);
    return raises([] { device_under_test(); }, message, ErrorKind::kResource);
  };
  EXPECT_TRUE(lacks({.machine = Machine::kNoDriver}, "no NVIDIA driver"));
  EXPECT_TRUE(lacks({.driver_version = 11080}, "driver is for CUDA 11.8"));
  EXPECT_TRUE(lacks({.machine = Machine::kNoDevice}, "no NVIDIA GPU"));
  EXPECT_TRUE(lacks({.machine = Machine::kSm75}, "sm_75) is too old"));
  emulator::reset();
  emulator::fail_next("cudaGetDeviceCount", cudaErrorSystemDriverMismatch);
  EXPECT_TRUE(raises([] { device_under_test(); }, "driver does not start", ErrorKind::kResource));
}

TEST_F(CudaRuntime, WeightsThatDoNotFitAreAResourceError) {
  emulator::reset({.memory_bytes = 1024});
  EXPECT_TRUE(raises([] { cuda_model(kLookup); }, "cannot allocate 1536 bytes on the GPU",
                     ErrorKind::kResource));
  EXPECT_EQ(cudaGetLastError(), cudaSuccess);
}

TEST_F(CudaRuntime, ASessionSurvivesTheFailureOfAnyCall) {
  struct Failure {
    const char* call;
    int earlier_runs;
  };
  const auto model = cuda_model(kLookup);
  const Tensors inputs{i64({3}, {0, 1, 2})};
  for (const auto& [call, earlier_runs] :
       std::initializer_list<Failure>{{"cudaMalloc", 0},
                                      {"cudaMallocHost", 0},
                                      {"cudaLaunchKernelEx", 0},
                                      {"cudaStreamBeginCapture", 1},
                                      {"cudaLaunchKernelEx", 1},
                                      {"cudaGraphInstantiateWithFlags", 1},
                                      {"cudaSetDevice", 2},
                                      {"cudaPointerGetAttributes", 2},
                                      {"cudaMemcpyAsync", 2},
                                      {"cudaGraphLaunch", 2},
                                      {"cudaStreamSynchronize", 2}}) {
    SCOPED_TRACE(call);
    Session session(model);
    ASSERT_TRUE(runs_right(session, 3, earlier_runs));
    emulator::fail_next(call, cudaErrorMemoryAllocation);
    EXPECT_TRUE(raises([&] { session.run(inputs); }, call, ErrorKind::kResource));
    EXPECT_TRUE(runs_right(session, 3, 3));
  }
  for (const auto& [call, earlier_runs] : std::initializer_list<Failure>{
           {"cublasLtCreate", 0}, {"cublasLtMatmulAlgoGetHeuristic", 0}, {"cublasLtMatmul", 1}}) {
    SCOPED_TRACE(call);
    Session session(model);
    ASSERT_TRUE(runs_right(session, 3, earlier_runs));
    emulator::fail_next(call, CUBLAS_STATUS_ALLOC_FAILED);
    EXPECT_TRUE(raises([&] { session.run(inputs); }, call, ErrorKind::kResource));
    EXPECT_TRUE(runs_right(session, 3, 3));
  }
}

TEST_F(CudaRuntime, AFaultBeforeAFailedCallIsNotLeftForTheNextRun) {
  Session session(cuda_model(kLookup));
  emulator::fail_next("cublasLtMatmul", CUBLAS_STATUS_ALLOC_FAILED);
  EXPECT_TRUE(raises([&] { session.run(Tensors{i64({1}, {9})}); }, "the index 9"));
  EXPECT_TRUE(runs_right(session, 1));
}

TEST_F(CudaRuntime, ACopyToTheHostIsDroppedOnceTheStreamHasFailed) {
  const auto device = device_under_test();
  const auto seven = device->upload(std::array{std::byte{7}});
  const auto stream = device->open_stream();
  std::byte dropped{};
  std::byte delivered{};
  stream->copy(&dropped, seven.get(), 1);
  emulator::fail_next("cudaStreamSynchronize", cudaErrorLaunchTimeout);
  EXPECT_TRUE(raises([&] { stream->synchronize(); }, "display", ErrorKind::kResource));
  stream->copy(&delivered, seven.get(), 1);
  stream->synchronize();
  EXPECT_EQ(dropped, std::byte{0});
  EXPECT_EQ(delivered, std::byte{7});
}

TEST_F(CudaRuntime, CopiesBeyondTheStagingLimitGoInPieces) {
  constexpr std::int64_t kBytes = 5000;
  const cuda::OwnedStream stream = cuda::create_stream();
  const cuda::DeviceMemory memory = cuda::allocate_device_memory(kBytes);
  cuda::Staging staging(stream.get(), 1024);
  Random random(1);
  std::vector<std::byte> sent(kBytes);
  std::ranges::generate(sent, [&] { return static_cast<std::byte>(random.bits()); });
  const std::vector<std::byte> expected = sent;
  std::vector<std::byte> received(kBytes);
  emulator::clear_counters();
  staging.to_device(memory.get(), sent.data(), kBytes);
  std::ranges::fill(sent, std::byte{0});
  staging.to_host(received.data(), memory.get(), 3);
  staging.to_host(received.data() + 3, memory.get() + 3, kBytes - 3);
  staging.finish();
  EXPECT_EQ(received, expected);
  EXPECT_EQ(emulator::counters().allocations, 1);
}

TEST(CudaLowering, ListsEveryRefusedOpInOneError) {
  const Module module = parse(R"(graph(%x: f32[1, 1, 1, 1, 1, 1, 1, 1, 1, 2, 2], %flag: bool[],
                                       %image: f32[1, 2, 2, 2, 2, 1]) {
    %0 = matmul %x, %x from "first"
    %1 = if %flag region() { %2 = matmul %0, %x from "second"  yield %2 } region() { yield %x }
    %3 = pool %image {kind = max, taps = [1, 1, 1, 1], strides = [1, 1, 1, 1],
                      dilations = [1, 1, 1, 1], pads_before = [0, 0, 0, 0],
                      pads_after = [0, 0, 0, 0]} from "third"
    yield %1, %3 })");
  const auto backend = cuda::make_backend(nullptr);
  for (const char* line :
       {"\n  matmul \"first\" and 1 more: it has more than 10 axes\n", "\n  pool \"third\": "}) {
    EXPECT_TRUE(raises([&] { fallback_ops(module, *backend); }, line));
    EXPECT_TRUE(raises([&] { Model(clone(module), backend); }, line));
  }
}

TEST(CudaLowering, PlansWithoutADeviceOrAWeight) {
  Module module = parse(R"(graph(%x: f32[n, 70]) {
    %w = constant f32[70, 70] random(1)  %y = linear %x, %w {activation = gelu}  yield %y })");
  Node& weight = *module.graph->first();
  Builder builder = Builder::before(weight);
  int loads = 0;
  weight.result()->replace_uses_with(
      ops::constant(builder, Constant::deferred(DType::kF32, {70, 70}, [&] {
                      ++loads;
                      return Tensor(DType::kF32, {70, 70});
                    })));
  const std::string plan = Model(clone(module), cuda::make_backend(nullptr)).plan_text();
  EXPECT_NE(plan.find("linear<cublaslt>"), std::string::npos) << plan;
  EXPECT_NE(plan.find("gelu<"), std::string::npos) << plan;
  EXPECT_EQ(loads, 0);
  const Model loaded(clone(module), cuda::make_backend(device_under_test()));
  EXPECT_EQ(loads, 1);
}

}  // namespace
}  // namespace mxc::testing
