// How much a session takes from the heap.
#include <gtest/gtest.h>

#include "test/runtime/models.h"
#include "test/support/heap.h"

namespace mxc::testing {
namespace {

TEST(Allocation, AWarmRunMakesNone) {
  for (const int threads : {1, 2}) {
    Session session(model_of(kEncoder), {.threads = threads});
    const Tensors small{Tensor(DType::kI64, {1, 3})};
    const Tensors large{Tensor(DType::kI64, {4, 100})};
    Tensors small_outputs;
    Tensors large_outputs;
    const auto allocations_of_two_runs = [&] {
      const std::int64_t before = heap().allocations;
      session.run_into(small, small_outputs);
      session.run_into(large, large_outputs);
      return heap().allocations - before;
    };
    EXPECT_GT(allocations_of_two_runs(), 0);
    EXPECT_EQ(allocations_of_two_runs(), 0);
  }
}

TEST(Allocation, ALargeWeightIsPackedByTheSecondRunOrOnRequest) {
  for (const bool on_request : {false, true}) {
    Session session(model_of(R"(graph(%x: f32[3, 300]) {
      %w = constant f32[300, 300] weight(0)  %y = linear %x, %w  yield %y })"));
    const Tensors inputs{Tensor(DType::kF32, {3, 300})};
    Tensors outputs;
    const auto allocations_of_a_run = [&] {
      const std::int64_t before = heap().allocations;
      session.run_into(inputs, outputs);
      return heap().allocations - before;
    };
    if (on_request) {
      session.pack_weights();
    }
    session.run_into(inputs, outputs);
    EXPECT_EQ(allocations_of_a_run() == 0, on_request);
    EXPECT_EQ(allocations_of_a_run(), 0);
  }
}

TEST(Allocation, MemoryLevelsOffOverThousandsOfShapes) {
  Session session(model_of(R"(graph(%x: f32[b, n, 2]) {
    %w = constant f32[2, 2] random(1)
    %0 = linear %x, %w  %1 = softmax %0 {axis = 1}  yield %1 })"),
                  {.threads = 1});
  const auto run_batches = [&](std::int64_t largest, std::int64_t smallest) {
    for (std::int64_t batch = largest; batch >= smallest; --batch) {
      for (std::int64_t length = 2; length < 102; ++length) {
        session.run(Tensors{Tensor(DType::kF32, {batch, length, 2})});
      }
    }
    return std::pair<std::size_t, std::int64_t>(heap().bytes_in_use, session.arena_bytes());
  };
  const auto [early_heap, early_arena] = run_batches(51, 50);
  const auto [late_heap, late_arena] = run_batches(49, 2);
  // The allocator may round a block up a little differently each time.
  EXPECT_LE(late_heap, early_heap + (early_heap / 10));
  EXPECT_EQ(late_arena, early_arena);
}

}  // namespace
}  // namespace mxc::testing
