// What the CPU's attention kernels promise beyond the kernel suite.
#include <gtest/gtest.h>

#include "ir/text/parser.h"
#include "kernels/cpu/backend.h"
#include "runtime/session.h"
#include "test/support/errors.h"
#include "test/support/tensors.h"

namespace mxc::testing {
namespace {

std::shared_ptr<const Model> model_of(std::string_view text, const std::string& set = "") {
  return std::make_shared<const Model>(parse(text), cpu::make_backend({.instruction_set = set}));
}

TEST(CpuAttention, BadStartsAreAnErrorAndLeaveTheSessionUsable) {
  Session session(model_of(R"(graph(%x: f32[6, 1, 4], %queries: i64[3], %keys: i64[3]) {
      %y = packed_attention %x, %x, %x, %queries, %keys {longest = 4, scale = 1.0}  yield %y })"));
  const Tensor x(DType::kF32, {6, 1, 4});
  const Tensor good = i64({3}, {0, 4, 6});
  for (const Tensor& bad : {i64({3}, {1, 4, 6}), i64({3}, {0, 4, 7}), i64({3}, {0, -1, 6}),
                            i64({3}, {0, 5, 6}), i64({3}, {0, 1e18, 6})}) {
    EXPECT_TRUE(raises([&] { session.run(Tensors{x, bad, good}); }, "must rise from 0 to 6"));
    EXPECT_TRUE(raises([&] { session.run(Tensors{x, good, bad}); }, "must rise from 0 to 6"));
  }
  EXPECT_TRUE(close(session.run(Tensors{x, good, good}).front(), x));
}

TEST(CpuAttention, ARowBeyondItsTableIsAnError) {
  Session session(model_of(R"(graph(%x: f32[1, 2, 1, 4], %table: f32[1, 5, 4], %rows: i64[3]) {
      %y = relative_attention %x, %x, %x, none, none, none, %table, %rows {scale = 1.0}
      yield %y })"));
  const Tensor x(DType::kF32, {1, 2, 1, 4});
  const Tensor table(DType::kF32, {1, 5, 4});
  for (const double row : {5, -6}) {
    EXPECT_TRUE(
        raises([&] { session.run(Tensors{x, table, i64({3}, {0, row, 1})}); }, "out of range"));
  }
  EXPECT_TRUE(close(session.run(Tensors{x, table, i64({3}, {-5, 4, 1})}).front(), x));
}

TEST(CpuAttention, TheNumberOfThreadsChangesNoBit) {
  constexpr std::string_view kText = R"(graph(%x: f32[1, 600, 1, 8]) {
      %key = iota 600  %query = reshape %key {shape = [600, 1]}  %offset = sub %key, %query
      %distance = abs %offset  %seen = less %distance, 150
      %y = attention %x, %x, %x, none, %seen {scale = 0.3, masked_score = -inf}  yield %y })";
  Random random(1);
  const Tensors x{random_tensor(DType::kF32, {1, 600, 1, 8}, random)};
  const auto model = model_of(kText);
  EXPECT_TRUE(
      close(Session(model, {.threads = 5}).run(x), Session(model, {.threads = 1}).run(x), 0));
}

TEST(CpuAttention, OnlyABFloatGraphGetsBFloatProducts) {
  const auto plan_of = [](std::string_view dtype) {
    return model_of(fmt::format("graph(%x: {}[1, 9, 1, 8]) {{"
                                "  %y = attention %x, %x, %x {{scale = 1.0}}  yield %y }}",
                                dtype),
                    cpu::instruction_sets().back())
        ->plan_text();
  };
  EXPECT_NE(plan_of("bf16").find("<tiled_bf16>"), std::string::npos);
  EXPECT_NE(plan_of("f16").find("<tiled>"), std::string::npos);
}

}  // namespace
}  // namespace mxc::testing
