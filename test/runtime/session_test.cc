#include <gtest/gtest.h>

#include <limits>
#include <thread>

#include "ir/interpreter.h"
#include "test/runtime/models.h"
#include "test/support/errors.h"
#include "test/support/tensors.h"

namespace mxc::testing {
namespace {

constexpr double kTolerance = 1e-4;

Tensors encoder_inputs(std::int64_t batch, std::int64_t length) {
  Random random((batch * 1000) + length);
  return {random_tensor(DType::kI64, {batch, length}, random)};
}

Tensor flag(bool value) { return tensor(DType::kBool, {}, {value ? 1.0 : 0.0}); }

TEST(Session, OneModelServesShapesThatComeAndGoFromABoundedCache) {
  const auto model = model_of(kEncoder);
  Session session(model, {.cached_shapes = 2});
  Tensors outputs;
  for (const std::int64_t length : {5, 40, 5, 1, 40, 7, 5}) {
    const Tensors inputs = encoder_inputs(2, length);
    session.run_into(inputs, outputs);
    EXPECT_TRUE(close(outputs, interpret(model->module(), inputs), kTolerance));
    EXPECT_LE(session.cached_shapes(), 2);
  }
}

TEST(Session, ResultsOutliveLaterRuns) {
  const auto model = model_of(kEncoder);
  Session session(model);
  const Tensors first = session.run(encoder_inputs(1, 3));
  session.run(Tensors{i64({1, 3}, {3, 3, 3})});
  EXPECT_TRUE(close(first, interpret(model->module(), encoder_inputs(1, 3)), kTolerance));
}

TEST(Session, ManyRunOneModelAtOnce) {
  const auto model = model_of(kEncoder);
  std::vector<std::jthread> callers;
  for (int caller = 1; caller <= 4; ++caller) {
    callers.emplace_back([&model, caller] {
      const Tensors inputs = encoder_inputs(caller, 60 + caller);
      const Tensors expected = interpret(model->module(), inputs);
      Session session(model, {.threads = 1 + (caller % 2)});
      for (int run = 0; run < 20; ++run) {
        EXPECT_TRUE(close(session.run(inputs), expected, kTolerance));
      }
    });
  }
}

TEST(Session, ChecksTheContractWhateverIsCached) {
  Session session(model_of(kEncoder));
  session.run(encoder_inputs(1, 3));
  EXPECT_TRUE(raises([&] { session.run(Tensors{f32({1, 3}, {0, 0, 0})}); }, "\"ids\""));
  EXPECT_TRUE(raises([&] { session.run(Tensors{i64({3}, {0, 0, 0})}); }, "\"ids\""));
  EXPECT_TRUE(raises([&] { session.run({}); }, "input"));
  EXPECT_EQ(session.cached_shapes(), 1);
}

TEST(Session, RefusesSenselessOptions) {
  const auto model = model_of(kEncoder);
  EXPECT_TRUE(raises([&] { Session(model, {.threads = -1}); }, "threads"));
  EXPECT_TRUE(raises([&] { Session(model, {.threads = kMaxThreads + 1}); }, "threads"));
  EXPECT_TRUE(raises([&] { Session(model, {.cached_shapes = 0}); }, "at least one"));
  EXPECT_TRUE(raises([&] { Session(model, {.arena_limit = 0}); }, "must be positive"));
}

TEST(Session, TheFirstBadIndexIsReportedWithItsInputAndNode) {
  const auto model = model_of(kEncoder);
  Session session(model, {.threads = 3});
  std::vector<double> ids(3000);
  ids[1500] = 77;
  ids[2999] = -99;
  const auto run = [&] { session.run(Tensors{i64({300, 10}, ids)}); };
  EXPECT_TRUE(raises(run, R"(input "ids", read by gather "embed")"));
  EXPECT_TRUE(raises(run, "77"));
  const Tensors inputs = encoder_inputs(300, 10);
  EXPECT_TRUE(close(session.run(inputs), interpret(model->module(), inputs), kTolerance));
}

TEST(Session, ErrorsOfOtherKernelsNameTheirNode) {
  Session session(model_of(R"(graph(%x: f32[2], %i: i64[2]) {
    %q = div %i, %i from "ratio"
    %next = add %q, %i
    %y = gather_elements %x, %next {axis = 0} from "pick"
    yield %y })"));
  const auto run_with = [&](double index) {
    return [&session, index] { session.run(Tensors{f32({2}, {1, 2}), i64({2}, {-1, index})}); };
  };
  EXPECT_TRUE(raises(run_with(0), R"(div "ratio": an integer is divided by zero)"));
  EXPECT_TRUE(raises(run_with(1), R"(gather_elements "pick")"));
}

TEST(Session, AnArenaThatCannotBeHadIsAResourceError) {
  Session session(model_of(R"(graph(%x: f32[n]) {
    %0 = iota n * n * n * n * n  %1 = reduce %0 {kind = sum, axes = [0]}  yield %1 })"),
                  {.arena_limit = std::numeric_limits<std::int64_t>::max()});
  EXPECT_TRUE(raises([&] { session.run(Tensors{Tensor(DType::kF32, {2000})}); }, "cannot allocate",
                     ErrorKind::kResource));
  EXPECT_TRUE(close(session.run(Tensors{Tensor(DType::kF32, {2})}).front(), i64({1}, {496})));
}

TEST(Session, RefusesATensorOrAnArenaBeyondItsLimit) {
  Session session(model_of(R"(graph(%x: f32[n, 0]) {
    %0 = iota n  %1 = scan %0 {kind = sum, axis = 0}  %2 = scan %1 {kind = sum, axis = 0}
    yield %2 })"),
                  {.arena_limit = 10'000});
  const auto run_with = [&](std::int64_t n) {
    return [&session, n] { session.run(Tensors{Tensor(DType::kF32, {n, 0})}); };
  };
  EXPECT_TRUE(raises(run_with(2'000'000'000), "a tensor of 16000000000 bytes, but the limit",
                     ErrorKind::kResource));
  EXPECT_TRUE(raises(run_with(1024), "an arena of ", ErrorKind::kResource));
  EXPECT_EQ(session.arena_bytes(), 0);
  run_with(100)();
  EXPECT_TRUE(raises(run_with(1024), "arena is 10000", ErrorKind::kResource));
}

TEST(Session, ChangesItsThreadsBetweenRuns) {
  Session session(model_of(kEncoder), {.threads = 1});
  const Tensors inputs = encoder_inputs(3, 90);
  const Tensors expected = session.run(inputs);
  for (const int threads : {4, 2, 1}) {
    session.set_threads(threads);
    EXPECT_TRUE(raises([&] { session.set_threads(-1); }, "threads"));
    EXPECT_EQ(session.threads(), threads);
    EXPECT_TRUE(close(session.run(inputs), expected, kTolerance));
  }
}

TEST(Session, TakesItsOutputsBackAsInputs) {
  Session session(model_of(
      "graph(%a: f32[], %b: f32[]) { %0 = add %a, %b  %1 = sub %0, %a  yield %0, %1, %a }"));
  Tensors outputs = session.run(Tensors{f32({}, {1}), f32({}, {2})});
  session.run_into(std::span(outputs).first(2), outputs);
  session.run_into(Tensors{outputs[0], outputs[2]}, outputs);
  EXPECT_TRUE(close(outputs, Tensors{f32({}, {8}), f32({}, {3}), f32({}, {5})}));
}

TEST(Session, TheProfileListsEachLaunch) {
  const std::vector<StepProfile> steps = Session(model_of(kEncoder)).profile(encoder_inputs(2, 5));
  ASSERT_EQ(steps.size(), 6);
  EXPECT_EQ(steps[1].op, "linear");
  EXPECT_EQ(steps[1].kernel, "gemm");
  EXPECT_EQ(steps[1].origin.names().front(), "project");
  EXPECT_EQ(steps[1].result, (TensorType{.shape = {2, 5, 48}}));
  EXPECT_GT(steps[1].seconds, 0);
}

// Each branch needs a dense copy of the captured %t, and so does the code after them.
TEST(Regions, EachPathThroughNestedBranchesIsRight) {
  const auto model = model_of(R"(graph(%x: f32[n, 4], %a: bool[], %b: bool[]) {
    %e = exp %x
    %t = transpose %e {permutation = [1, 0]}
    %y, %z = if %a region() {
      %0 = softmax %t {axis = 1}
      %1 = if %b region() { %2 = neg %0  yield %2 } region() { yield %t }
      yield %1, %x
    } region() {
      %3 = rms_norm %t {epsilon = 0.1}  %4 = tanh %e  yield %3, %4
    }
    %after = layer_norm %t, none, none, %y {epsilon = 0.1}
    yield %after, %z })");
  Random random(1);
  for (const bool a : {false, true}) {
    for (const bool b : {false, true}) {
      const Tensors inputs{random_tensor(DType::kF32, {5, 4}, random), flag(a), flag(b)};
      EXPECT_TRUE(
          close(Session(model).run(inputs), interpret(model->module(), inputs), kTolerance));
    }
  }
}

TEST(Regions, GuardsHoldOnlyForTheBranchThatIsTaken) {
  Session session(model_of(R"(graph(%x: f32[n], %c: bool[]) {
    %y = if %c region() {
      guard 3 <= n because "three to drop"
      %rest = slice %x {axis = 0, start = 3, size = n - 3, step = 1}
      %0 = neg %rest  %1 = reduce %0 {kind = sum, axes = [0]}  yield %1
    } region() { %2 = reduce %x {kind = sum, axes = [0]}  yield %2 }
    yield %y })"));
  const Tensor two = f32({2}, {1, 2});
  EXPECT_TRUE(close(session.run(Tensors{two, flag(false)}).front(), f32({1}, {3})));
  EXPECT_TRUE(raises([&] { session.run(Tensors{two, flag(true)}); }, "three to drop"));
  EXPECT_TRUE(
      close(session.run(Tensors{f32({4}, {1, 2, 3, 4}), flag(true)}).front(), f32({1}, {-4})));
}

}  // namespace
}  // namespace mxc::testing
