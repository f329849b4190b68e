// Replay, faults and threads, as far as a session's caller sees them.
#include <gtest/gtest.h>

#include <thread>

#include "test/cuda/sessions.h"
#include "test/support/errors.h"

namespace mxc::testing {
namespace {

constexpr int kRuns = 4;

TEST(CudaReplay, ReadsNewInputs) {
  Session session(cuda_model(kLookup));
  EXPECT_TRUE(runs_right(session, 9, kRuns));
  EXPECT_TRUE(runs_right(session, 0, kRuns));
}

TEST(CudaReplay, FollowsTheArenaWhenItGrows) {
  Session session(cuda_model(kLookup));
  EXPECT_TRUE(runs_right(session, 3, kRuns));
  const std::int64_t small = session.arena_bytes();
  EXPECT_TRUE(runs_right(session, 900, kRuns));
  EXPECT_GT(session.arena_bytes(), small);
  EXPECT_TRUE(runs_right(session, 3, kRuns));
}

TEST(CudaReplay, StartsAgainForAShapeThatWasEvicted) {
  Session session(cuda_model(kLookup), {.cached_shapes = 2});
  for (const std::int64_t n : {9, 8, 7, 9, 7, 8}) {
    EXPECT_TRUE(runs_right(session, n, kRuns));
  }
}

TEST(CudaReplay, TakesTheBranchThatEachRunChooses) {
  Session session(cuda_model(R"(graph(%x: f32[5, 4], %flag: bool[]) {
    %e = tanh %x  %opposite = not %flag
    %y = if %opposite region() { %0 = softmax %e {axis = 1}  yield %0 }
                      region() { %1 = neg %e  yield %1 }
    %z = add %y, %e  yield %z })"));
  Random random(1);
  for (const double flag : {0, 0, 0, 1, 0, 1, 1, 1, 0}) {
    EXPECT_TRUE(runs_right(
        session, {random_tensor(DType::kF32, {5, 4}, random), tensor(DType::kBool, {}, {flag})}));
  }
}

TEST(CudaReplay, IsLeftOutOfAProfile) {
  Session session(cuda_model(kLookup));
  ASSERT_TRUE(runs_right(session, 2, kRuns));
  const std::vector<StepProfile> steps = session.profile(Tensors{i64({2}, {0, 1})});
  ASSERT_EQ(steps.size(), 3);
  EXPECT_EQ(steps[1].kernel, "cublaslt");
  EXPECT_TRUE(runs_right(session, 2));
}

// Directly, in the run that captures, and in a replay.
TEST(CudaFaults, ABadIndexNamesItsInputAndTheSessionGoesOn) {
  for (const int earlier_runs : {0, 1, 2}) {
    Session session(cuda_model(kLookup));
    ASSERT_TRUE(runs_right(session, 3, earlier_runs));
    const Tensors bad{i64({3}, {0, -77, 1})};
    const std::string_view message = R"(input "ids", read by gather "embed": )"
                                     "the index -77 is out of range for a table of 4 entries";
    EXPECT_TRUE(raises([&] { session.run(bad); }, message));
    EXPECT_TRUE(raises([&] { session.profile(bad); }, message));
    EXPECT_TRUE(runs_right(session, 3, 2));
  }
}

TEST(CudaFaults, TheFirstKernelToFailIsNamed) {
  Session session(cuda_model(R"(graph(%x: f32[2], %i: i64[2]) {
    %q = div %i, %i from "ratio"  %next = add %i, 2
    %y = gather_elements %x, %next {axis = 0} from "pick"
    yield %q, %y })"));
  const auto run_with = [&](double index) {
    return [&session, index] { session.run(Tensors{f32({2}, {1, 2}), i64({2}, {-1, index})}); };
  };
  EXPECT_TRUE(raises(run_with(0), R"(div "ratio": an integer is divided by zero)"));
  EXPECT_TRUE(raises(run_with(1), R"(gather_elements "pick": the index 3)"));
  EXPECT_NO_THROW(run_with(-2)());
}

// Each thread opens, captures and closes while the others do, on a device opened by none of them.
TEST(CudaSessions, RunSideBySideOnSeveralThreads) {
  const auto shared = cuda_model(kLookup);
  const auto work = [&](bool loads_its_own_model) {
    for (std::int64_t n = 1; n <= 6; ++n) {
      Session session(loads_its_own_model ? cuda_model(kLookup) : shared);
      EXPECT_TRUE(runs_right(session, n, kRuns));
    }
  };
  const std::jthread first(work, false);
  const std::jthread second(work, false);
  const std::jthread third(work, true);
}

TEST(CudaSessions, MayMoveFromThreadToThread) {
  Session session(cuda_model(kLookup));
  for (int run = 0; run < kRuns; ++run) {
    std::thread([&] { EXPECT_TRUE(runs_right(session, 5)); }).join();
  }
}

TEST(CudaSessions, SurviveAnArenaThatCannotBeHad) {
  Session session(cuda_model(R"(graph(%x: f32[n, 1]) {
    %0 = transpose %x {permutation = [1, 0]}  %1 = matmul %x, %0  yield %1 })"));
  EXPECT_TRUE(runs_right(session, 2, kRuns));
  const Tensors large{Tensor(DType::kF32, {1'000'000, 1})};
  EXPECT_TRUE(raises([&] { session.run(large); }, "out of memory", ErrorKind::kResource));
  EXPECT_TRUE(runs_right(session, 2, kRuns));
}

}  // namespace
}  // namespace mxc::testing
