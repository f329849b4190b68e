// What the driver guarantees, whatever a rule does.
#include "passes/rewrite/driver.h"

#include <gtest/gtest.h>

#include "ir/ops/elementwise.h"
#include "ir/ops/layout.h"
#include "ir/text/parser.h"
#include "ir/text/printer.h"
#include "ir/verifier.h"
#include "passes/pipeline.h"
#include "passes/rewrite/lineage.h"

namespace mxc::testing {
namespace {

using pattern::any;
using pattern::op;

// Applies a fusion of neg(x) that must be refused, and returns why it was.
std::string refusal_of(const std::function<Value*(Builder&, Value* x, Value* other)>& build) {
  const Module module = parse("graph(%x: f32[a], %y: f32[b]) { %0 = neg %x  yield %0 }");
  const std::string before = to_text(module);
  const Pattern x = any();
  RewriteLog log;
  const Rule rule = fusion("bad", op(ops::kNeg, {x})).rewrite([&](Match& m, Builder& b) {
    return build(b, m[x], module.graph->arguments()[1]);
  });
  EXPECT_EQ(apply_rules(*module.graph, {rule}, log), 0);
  EXPECT_EQ(to_text(module), before);
  return log.refusals.empty() ? "" : log.refusals.begin()->reason;
}

TEST(Driver, RefusesAnotherType) {
  EXPECT_EQ(refusal_of([](Builder& b, Value* x, Value*) { return ops::cast(b, x, DType::kF16); }),
            "the result would be f16[a], not f32[a]");
}

TEST(Driver, RefusesANewGuard) {
  EXPECT_EQ(refusal_of([](Builder& b, Value* x, Value* y) { return b.create(ops::kAdd, {x, y}); }),
            "a == b is not proved");
}

TEST(Driver, RefusesWhatATypeRuleDoes) {
  EXPECT_EQ(refusal_of([](Builder& b, Value* x, Value*) {
              return ops::transpose(b, b.create(ops::kAbs, {x}), {1, 0});
            }),
            "transpose: needs a permutation of the axes of f32[a]");
}

TEST(Driver, StopsARuleThatNeverEnds) {
  const Module module = parse("graph(%x: f32[2], %y: f32[2]) { %0 = add %x, %y  yield %0 }");
  const Pattern x = any();
  const Pattern y = any();
  const Rule swap = simplification("swap", x + y).rewrite([=](Match& m, Builder& b) {
    return b.create(ops::kAdd, {m[y], m[x]});
  });
  RewriteLog log;
  EXPECT_THROW(apply_rules(*module.graph, {swap}, log), EndlessRewriting);
  EXPECT_EQ(log.fired["swap"], kMaxGenerations + 2);  // The add and the yield.
  verify(module);
}

std::int64_t rewrites_for(int layers) {
  std::string text = "graph(%h0: f32[b, s, 8]) {\n";
  for (int i = 0; i < layers; ++i) {
    text += fmt::format(R"(%w{0} = constant f32[8, 8] random({0})
      %q{0} = matmul %h{0}, %w{0}
      %k{0} = transpose %h{0} {{permutation = [0, 2, 1]}}
      %s{0} = matmul %q{0}, %k{0}
      %p{0} = softmax %s{0} {{axis = 2}}
      %a{0} = matmul %p{0}, %h{0}
      %r{0} = add %a{0}, %h{0}
      %h{1} = layer_norm %r{0} {{epsilon = 1e-5}}
    )",
                        i, i + 1);
  }
  Module module = parse(text + fmt::format("yield %h{} }}", layers));
  std::int64_t total = 0;
  for (const auto& [rule, count] : optimize(module, 3).fired) {
    total += count;
  }
  return total;
}

TEST(Pipeline, RewritesGrowLinearlyWithTheLayers) {
  const std::int64_t for_ten = rewrites_for(20) - rewrites_for(10);
  EXPECT_GT(for_ten, 0);
  EXPECT_EQ(rewrites_for(110) - rewrites_for(10), 10 * for_ten);
}

}  // namespace
}  // namespace mxc::testing
