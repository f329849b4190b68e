#include <gtest/gtest.h>

#include "ir/interpreter.h"
#include "ir/text/printer.h"
#include "test/runtime/models.h"
#include "test/support/errors.h"
#include "test/support/tensors.h"

namespace mxc::testing {
namespace {

constexpr std::string_view kPrefix = R"(
  symbol k in [1, 6]
  graph(%x: f32[n], %size: i64[1]) {
    %y = bind %size {symbols = [k]} region() {
      guard k <= n because "the prefix must fit"
      %0 = slice %x {axis = 0, start = 0, size = k, step = 1}
      %1 = neg %0
      yield %1
    } from "prefix"
    yield %y
  })";

Tensors prefix_inputs(double size) { return {f32({4}, {1, 2, 3, 4}), i64({1}, {size})}; }

// Both the interpreter and the session must refuse the inputs.
void expect_refusal(Session& session, const Tensors& inputs, std::string_view words) {
  EXPECT_TRUE(raises([&] { session.run(inputs); }, words));
  EXPECT_TRUE(raises([&] { interpret(session.model().module(), inputs); }, words));
}

TEST(BoundSizes, FollowTheContentsOfInputsOfOneShape) {
  Session session(model_of(kPrefix), {.cached_shapes = 2});
  const std::vector<double> negated{-1, -2, -3, -4};
  for (const std::int64_t size : {2, 4, 2, 1, 3, 4}) {
    EXPECT_TRUE(close(session.run(prefix_inputs(size)).front(),
                      f32({size}, {negated.begin(), negated.begin() + size})));
  }
}

TEST(BoundSizes, AreCheckedAgainstTheirRangeAndGuards) {
  Session session(model_of(kPrefix));
  expect_refusal(session, prefix_inputs(-1),
                 "bind \"prefix\": the size k is -1, but must be from 1");
  expect_refusal(session, prefix_inputs(5), "k = 5, n = 4: the prefix must fit");
  EXPECT_TRUE(close(session.run(prefix_inputs(1)).front(), f32({1}, {-1})));
}

TEST(BoundSizes, KeepTheirRangeInText) {
  EXPECT_NE(to_text(parse(kPrefix)).find("symbol k in [1, 6]"), std::string::npos);
}

TEST(BoundSizes, CannotLeaveALoopOrBeBoundTwice) {
  EXPECT_TRUE(raises(
      [] {
        parse(R"(graph(%size: i64[1]) {
          %all = for {size = 2} region(%i: i64[]) {
            %0 = bind %size {symbols = [k]} region() { %1 = iota k  yield %1 }
            yield %0
          }
          yield %all })");
      },
      "whose size is known only inside it"));
  EXPECT_TRUE(raises(
      [] {
        parse(R"(graph(%size: i64[1], %x: f32[n]) {
          %0 = bind %size {symbols = [n]} region() { yield %x }
          yield %0 })");
      },
      "n has a value already"));
}

TEST(Assertion, IsCheckedThoughNoOutputDependsOnIt) {
  Session session(model_of(R"(graph(%x: f32[]) {
    %small = less %x, 1
    assert %small from "model.py:7"
    yield %x })"));
  expect_refusal(session, {f32({}, {2})}, "assert \"model.py:7\": the model assumes this");
  EXPECT_TRUE(close(session.run(Tensors{f32({}, {0})}).front(), f32({}, {0})));
}

TEST(Loop, ThatNeverEndsIsAnError) {
  Session session(model_of(R"(graph(%go: bool[], %x: f32[]) {
    %y = while %go, %x region(%v: f32[]) { yield %go, %v } from "spin"
    yield %y })"),
                  {.threads = 1});
  expect_refusal(session, {tensor(DType::kBool, {}, {1}), f32({}, {3})},
                 "while \"spin\": it has not ended after 1000000 iterations");
}

TEST(Loop, MustKeepTheTypesThatItCarries) {
  EXPECT_TRUE(raises(
      [] {
        parse(R"(graph(%x: f32[2]) {
          %y = for %x {size = 2} region(%i: i64[], %v: f32[2]) {
            %0 = concat %v, %v {axis = 0}
            yield %0
          }
          yield %y })");
      },
      "goes in as f32[2] and comes out as f32[4]"));
}

}  // namespace
}  // namespace mxc::testing
