// Which products go to cuBLASLt, and how it is asked.
#include <fmt/format.h>
#include <gtest/gtest.h>

#include "kernels/cuda/matmul/blas.h"
#include "test/cuda/emulator/emulator.h"
#include "test/cuda/sessions.h"

namespace mxc::testing {
namespace {

// Compares one run with the interpreter.
emulator::Counters run(std::string_view graph, double tolerance = 1e-4) {
  Session session(cuda_model(graph));
  Random random(1);
  emulator::clear_counters();
  EXPECT_TRUE(runs_right(session, random_inputs(session.model().module(), {}, random), tolerance));
  return emulator::counters();
}

constexpr std::string_view kRows =
    "graph(%x: f32[n, 2], %w: f32[2, 2]) { %y = matmul %x, %w  yield %y }";

TEST(CudaMatmul, ViewsAreTakenAsTheyAreInAsFewCallsAsTheirBatchAllows) {
  struct Case {
    const char* arguments;
    const char* body;
    int calls;
  };
  for (const auto& [arguments, body, calls] : std::initializer_list<Case>{
           {"%x: f32[3, 5, 8], %w: f32[7, 8], %b: f32[7], %r: f32[3, 5, 7]",
            "%y = linear %x, %w, %b, %r {transposed_weight = true}", 1},
           {"%x: f32[3, 5, 8], %w: f32[8, 7], %b: f32[7]",
            "%0 = slice %x {axis = 1, start = 1, size = 4, step = 1}  %y = linear %0, %w, %b", 1},
           {"%x: f32[2, 3, 5, 9], %w: f32[8, 1]",
            "%0 = slice %x {axis = 3, start = 1, size = 8, step = 1}  %y = matmul %0, %w", 1},
           {"%x: f64[2, 3, 5, 8]",
            "%0 = transpose %x {permutation = [0, 1, 3, 2]}  %y = matmul %0, %x", 1},
           {"%x: f32[2, 64, 5, 64], %p: f32[5, 64, 64]",
            "%0 = transpose %x {permutation = [0, 2, 1, 3]}  %y = matmul %0, %p", 2},
           {"%x: f32[70000, 1, 1]", "%y = matmul %x, %x", 3}}) {
    const emulator::Counters counters =
        run(fmt::format("graph({}) {{ {}  yield %y }}", arguments, body));
    EXPECT_EQ(counters.matmuls, calls) << body;
    EXPECT_EQ(counters.launches.size(), 0) << body;
  }
}

TEST(CudaMatmul, AViewWithoutContiguousRowsOrColumnsIsCopiedFirst) {
  const emulator::Counters counters = run(R"(graph(%x: f32[5, 16], %w: f32[8, 7]) {
    %0 = slice %x {axis = 1, start = 0, size = 8, step = 2}  %y = matmul %0, %w  yield %y })");
  EXPECT_EQ(counters.matmuls, 1);
  EXPECT_EQ(counters.launches.size(), 1);
}

TEST(CudaMatmul, TheTiledKernelTakesWhatCublasLtDeclines) {
  for (const char* call : {"cublasLtMatmulAlgoGetHeuristic", "cublasLtMatmul"}) {
    emulator::reset({.count_traffic = true});
    emulator::fail_next(call, CUBLAS_STATUS_NOT_SUPPORTED);
    const emulator::Counters counters =
        run("graph(%x: f32[40, 64], %w: f32[64, 32], %b: f32[32], %r: f32[40, 32]) {"
            "%y = linear %x, %w, %b, %r  yield %y }");
    EXPECT_EQ(counters.matmuls, 0);
    EXPECT_EQ(counters.launches.size(), 1);
    EXPECT_EQ(counters.traffic().bank_conflicts(), 0) << counters.worst_lines();
    EXPECT_EQ(counters.traffic().wasted_sectors(), 0) << counters.worst_lines();
  }
}

TEST(CudaMatmul, AProfileNamesTheKernelThatRan) {
  Session session(cuda_model(kRows));
  const auto inputs = [](std::int64_t rows) {
    return Tensors{Tensor(DType::kF32, {rows, 2}), Tensor(DType::kF32, {2, 2})};
  };
  emulator::fail_next("cublasLtMatmul", CUBLAS_STATUS_NOT_SUPPORTED);
  EXPECT_EQ(session.profile(inputs(3)).at(0).kernel, "tiled_product");
  emulator::fail_next("cublasLtMatmul", CUBLAS_STATUS_NOT_SUPPORTED);
  session.run(inputs(4));
  EXPECT_EQ(session.profile(inputs(5)).at(0).kernel, "cublaslt");
}

TEST(CudaMatmul, AnAlgorithmIsSharedOnlyBetweenOperandsThatAreAlignedAlike) {
  const emulator::Counters counters = run(R"(graph(%x: f32[4, 128], %w: f32[8, 8]) {
    %a = slice %x {axis = 1, start = 0, size = 8, step = 1}
    %b = slice %x {axis = 1, start = 64, size = 8, step = 1}
    %c = slice %x {axis = 1, start = 1, size = 8, step = 1}
    %0 = matmul %a, %w  %1 = matmul %b, %w  %2 = matmul %c, %w  yield %0, %1, %2 })");
  EXPECT_EQ(counters.matmuls, 3);
  EXPECT_EQ(counters.heuristics, 2);
}

TEST(CudaMatmul, TheAlgorithmUsedLongestAgoMakesRoom) {
  Session session(cuda_model(kRows), {.replay = false});
  const auto heuristics_for = [&](std::int64_t rows) {
    emulator::clear_counters();
    session.run(Tensors{Tensor(DType::kF32, {rows, 2}), Tensor(DType::kF32, {2, 2})});
    return emulator::counters().heuristics;
  };
  constexpr std::int64_t kCached = cuda::Blas::kCachedAlgorithms;
  for (std::int64_t rows = kCached; rows > 0; --rows) {
    ASSERT_EQ(heuristics_for(rows), 1);
  }
  EXPECT_EQ(heuristics_for(kCached), 0);
  EXPECT_EQ(heuristics_for(kCached + 1), 1);
  EXPECT_EQ(heuristics_for(kCached), 0);
  EXPECT_EQ(heuristics_for(kCached - 1), 1);
}

TEST(CudaMatmul, Tf32IsUsedOnlyWhenAskedFor) {
  const double fine = 1 + 0x1p-20;
  const Tensors inputs{f32({1, 2}, {fine, 0}), f32({2, 2}, {1, 0, 0, 1})};
  EXPECT_TRUE(close(Session(cuda_model(kRows)).run(inputs).front(), f32({1, 2}, {fine, 0})));
  EXPECT_TRUE(
      close(Session(cuda_model(kRows, {.tf32 = true})).run(inputs).front(), f32({1, 2}, {1, 0})));
}

TEST(CudaMatmul, AHalfPrecisionBertLayerTakesEightLaunches) {
  const emulator::Counters counters = run(R"(graph(%x: f16[2, 5, 64], %mask: bool[2, 1, 1, 5]) {
    %b = constant f16[64] random(1, -0.1, 0.1)  %scale = constant f16[64] random(2, 0.5, 1)
    %wqkv = constant f16[64, 192] random(3, -0.1, 0.1)  %bqkv = constant f16[192] random(4)
    %wo = constant f16[64, 64] random(5, -0.1, 0.1)
    %wup = constant f16[64, 96] random(6, -0.1, 0.1)  %bup = constant f16[96] random(7)
    %wdown = constant f16[96, 64] random(8, -0.1, 0.1)
    %qkv = linear %x, %wqkv, %bqkv
    %0 = slice %qkv {axis = 2, start = 0, size = 64, step = 1}
    %1 = slice %qkv {axis = 2, start = 64, size = 64, step = 1}
    %2 = slice %qkv {axis = 2, start = 128, size = 64, step = 1}
    %q = reshape %0 {shape = [2, 5, 2, 32]}  %k = reshape %1 {shape = [2, 5, 2, 32]}
    %v = reshape %2 {shape = [2, 5, 2, 32]}
    %heads = attention %q, %k, %v, none, %mask {scale = 0.17, masked_score = -100.0}
    %merged = reshape %heads {shape = [2, 5, 64]}
    %projected = linear %merged, %wo, %b, %x
    %h = layer_norm %projected, %scale, %b {epsilon = 1e-5}
    %up = linear %h, %wup, %bup {activation = gelu}
    %down = linear %up, %wdown, %b, %h
    %y = layer_norm %down, %scale, %b {epsilon = 1e-5}  yield %y })",
                                          1e-2);
  EXPECT_EQ(counters.matmuls, 4);
  EXPECT_EQ(counters.launches.size(), 4);
}

}  // namespace
}  // namespace mxc::testing
