#include <gtest/gtest.h>

#include <atomic>
#include <future>
#include <thread>

#include "kernels/cpu/system/parallel.h"
#include "kernels/cpu/system/stream.h"
#include "test/runtime/models.h"
#include "test/support/errors.h"

namespace mxc::testing {
namespace {

// With n = 2·10⁹, it would take days.
constexpr std::string_view kNestedLoops = R"(graph(%x: f32[], %length: f32[n, 0]) {
  %y = for %x {size = n} region(%i: i64[], %outer: f32[]) {
    %0 = for %outer {size = n} region(%j: i64[], %inner: f32[]) { %1 = add %inner, 1  yield %1 }
    yield %0
  }
  yield %y })";

Tensors loop_inputs(std::int64_t n) { return {f32({}, {0}), Tensor(DType::kF32, {n, 0})}; }

TEST(Cancel, EndsALoopFromAnotherThreadAndNoOtherRun) {
  Session session(model_of(kNestedLoops));
  EXPECT_FALSE(session.cancel());
  EXPECT_TRUE(close(session.run(loop_inputs(3)).front(), f32({}, {9})));
  std::atomic<int> steps = 0;
  std::future<Tensors> run = std::async(std::launch::async, [&] {
    return session.run(loop_inputs(2'000'000'000), {.should_stop = [&] { return ++steps < 0; }});
  });
  while (steps < 100) {
    std::this_thread::yield();
  }
  EXPECT_TRUE(raises([&] { session.run(loop_inputs(1)); }, "running already"));
  EXPECT_TRUE(session.cancel());
  EXPECT_THROW(run.get(), Cancelled);
  EXPECT_FALSE(session.cancel());
  EXPECT_TRUE(close(session.run(loop_inputs(2)).front(), f32({}, {4})));
}

TEST(Cancel, AtAnyStepOfAFirstRunLeavesTheSessionUsable) {
  const Tensors inputs{Tensor(DType::kI64, {2, 50})};
  const Tensors expected = Session(model_of(kEncoder), {.threads = 2}).run(inputs);
  for (int stop = 0; stop < 6; ++stop) {
    Session session(model_of(kEncoder), {.threads = 2});
    int asked = 0;
    EXPECT_THROW(session.run(inputs, {.should_stop = [&] { return asked++ == stop; }}), Cancelled);
    EXPECT_EQ(asked, stop + 1);
    EXPECT_TRUE(close(session.run(inputs), expected));
  }
}

TEST(Cancel, ThatRacesWithRunsEndsExactlyThoseThatItReports) {
  Session session(model_of(kEncoder), {.threads = 2});
  const Tensors inputs{Tensor(DType::kI64, {2, 50})};
  const Tensors expected = session.run(inputs);
  for (int round = 0; round < 200; ++round) {
    std::future<bool> hit = std::async(std::launch::async, [&] { return session.cancel(); });
    bool cancelled = false;
    try {
      EXPECT_TRUE(close(session.run(inputs), expected));
    } catch (const Cancelled&) {
      cancelled = true;
    }
    EXPECT_EQ(hit.get(), cancelled);
  }
}

TEST(Cancel, EndsALongKernelBetweenChunks) {
  constexpr std::int64_t kItems = 100'000;
  constexpr std::int64_t kItemCycles = 1'000'000;
  for (const int threads : {1, 3}) {
    Cancellation cancellation;
    cpu::CpuStream stream(threads);
    stream.heed(cancellation);
    ASSERT_TRUE(cancellation.begin_run());
    std::atomic<std::int64_t> done = 0;
    const auto body = [&](cpu::Range items, int /*thread*/) {
      done += items.size();
      cancellation.request();
    };
    EXPECT_THROW(cpu::parallel_for({.stream = stream}, kItems, kItemCycles, body), Cancelled);
    EXPECT_LE(done, kItems / 100);
  }
}

}  // namespace
}  // namespace mxc::testing
