#include "ir/contract.h"

#include <gtest/gtest.h>

#include "ir/text/parser.h"
#include "test/support/errors.h"

namespace mxc::testing {
namespace {

TEST(Contract, NamesWhatAnInputBreaks) {
  const Module module = parse(R"(symbol s in [2, 64]
    graph(%ids: i64[b, s], %mask: f32[b, 3]) {
      guard 2*floordiv(s, 2) == s because "halving needs an even length"
      yield %ids
    })");
  const auto bind = [&](const Tensor& ids, const Extents& mask) {
    return bind_inputs(module, Tensors{ids, Tensor(DType::kF32, mask)});
  };
  const auto refuses = [&](const Tensor& ids, const Extents& mask, std::string_view message) {
    return raises([&] { bind(ids, mask); }, message);
  };
  const Tensor ids(DType::kI64, {5, 4});
  EXPECT_EQ(bind(ids, {5, 3}), (Bindings{{"b", 5}, {"s", 4}}));
  EXPECT_TRUE(refuses(ids.cast(DType::kF32), {5, 3}, "input \"ids\": has element type f32"));
  EXPECT_TRUE(refuses(ids, {5}, "input \"mask\": is f32[5], of rank 1"));
  EXPECT_TRUE(refuses(ids, {5, 2}, "axis 1 has size 2, but the model takes f32[b, 3]"));
  EXPECT_TRUE(refuses(ids, {6, 3}, "axis 0 has size 6, but b is 5"));
  EXPECT_TRUE(refuses({DType::kI64, {5, 65}}, {5, 3}, "size 65, but s must be from 2 to 64"));
  EXPECT_TRUE(refuses({DType::kI64, {5, 7}}, {5, 3}, "s = 7: halving needs an even length"));
}

TEST(Contract, SolvingGuardsNarrowsAndMergesSymbols) {
  const Module module = parse(R"(graph(%x: f32[a, b, c, d]) {
    guard a == b
    guard b + 2 <= 514
    guard 3 <= floordiv(c, 2)
    guard 3*d == 12
    yield %x
  })");
  const Module solved = clone(module, solve_guards(*module.graph));
  EXPECT_EQ(format_as(solved.graph->arguments()[0]->type()), "f32[a, a, c, 4]");
  EXPECT_EQ(solved.symbols(), (SymbolRanges{{"a", {.low = 0, .high = 512}},
                                            {"c", {.low = 6, .high = kAnySize.high}}}));
  EXPECT_TRUE(solved.graph->guards().empty());
}

TEST(Contract, APeriodicGuardStays) {
  const Module module = parse("graph(%x: f32[n]) { guard 32*floordiv(n, 32) == n  yield %x }");
  EXPECT_TRUE(solve_guards(*module.graph).empty());
}

TEST(Contract, AGuardThatNarrowsARangeWithoutEndTeachesNothing) {
  // No n meets the first guard, but that can only be proved for one n at a time.
  const Module module = parse(R"(graph(%x: f32[n, m]) {
    guard 3*floordiv(n*n, 3) + 2 == n*n
    guard m <= 8
    yield %x
  })");
  const Module solved = clone(module, solve_guards(*module.graph));
  EXPECT_EQ(solved.symbols(), (SymbolRanges{{"m", {.low = 0, .high = 8}}, {"n", kAnySize}}));
  EXPECT_TRUE(solve_guards(*solved.graph).empty());
}

}  // namespace
}  // namespace mxc::testing
