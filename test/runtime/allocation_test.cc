// How much a session takes from the heap.
#include <gtest/gtest.h>

#include <new>

#include "test/runtime/buffers.h"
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

TEST(Allocation, AWarmRunOnBuffersMakesNone) {
  Session session(model_of(kPaddedSum));
  const Tensors inputs{Tensor(DType::kF32, {5}), i64({1}, {3})};
  Tensors outputs{Tensor(DType::kF32, {1}), Tensor(DType::kF32, {3})};
  const std::vector<InputBuffer> from = input_buffers(inputs);
  const std::vector<OutputBuffer> to = output_buffers(outputs);
  session.run_on(from, to);
  const std::int64_t before = heap().allocations;
  session.run_on(from, to, {.should_stop = [] { return false; }});
  EXPECT_EQ(heap().allocations, before);
}

// Whether the allocation of this number was reached. It must then have ended the runs.
bool runs_out_of_memory(Session& session, const Tensors& inputs, std::int64_t allocation) {
  heap().fails_after = allocation;
  try {
    session.run(inputs);
    session.run(inputs);  // This one packs what the first took from where it lay.
  } catch (const std::bad_alloc&) {
    EXPECT_LE(heap().fails_after, 0);
  } catch (const Error& error) {
    EXPECT_EQ(error.kind(), ErrorKind::kResource) << error.what();
  }
  return heap().fails_after.exchange(0) <= 0;
}

TEST(Allocation, ASessionSurvivesTheFailureOfEach) {
  const std::initializer_list<std::pair<std::string_view, Tensors>> cases{
      {kEncoder, {Tensor(DType::kI64, {2, 70})}},
      {kPaddedSum, {f32({4}, {1, 2, 3, 4}), i64({1}, {3})}},
      {R"(graph(%x: f32[1, 256], %wide: f64[2]) {
         %w = constant f32[256, 256] weight(0)  %y = linear %x, %w
         %z = for %wide {size = 2} region(%i: i64[], %v: f64[2]) { %0 = exp %v  yield %0 }
         yield %y, %z })",
       {f32({}, {1}).broadcast_to({1, 256}), tensor(DType::kF64, {2}, {0, 1})}}};
  for (const auto& [text, inputs] : cases) {
    const Module module = parse_with_weights(text);
    const auto new_session = [&] {
      return Session(std::make_shared<const Model>(clone(module), cpu::make_backend()),
                     {.threads = 2});
    };
    const Tensors expected = new_session().run(inputs);
    std::int64_t allocation = 1;
    for (;; ++allocation) {
      Session session = new_session();
      if (!runs_out_of_memory(session, inputs, allocation)) {
        break;
      }
      ASSERT_TRUE(close(session.run(inputs), expected)) << "after allocation " << allocation;
    }
    EXPECT_GT(allocation, 20);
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
