// -O3 on the back end against -O0 on the interpreter. MXC_RANDOM_GRAPHS sets how many graphs.
#include "test/passes/random_graph.h"

#include <gtest/gtest.h>

#include <cstdlib>
#include <string>

#include "ir/interpreter.h"
#include "ir/text/parser.h"
#include "ir/text/printer.h"
#include "kernels/cpu/backend.h"
#include "passes/pipeline.h"
#include "runtime/session.h"
#include "test/support/tensors.h"

namespace mxc::testing {
namespace {

// Tight enough to see a constant that is off by 2%.
constexpr double kTolerance = 2e-4;

void compare_levels(std::uint64_t seed, RewriteLog& total) {
  const Module source = random_graph(seed);
  Module optimized = clone(source);
  const RewriteLog log = run_passes(optimized, builtin_passes().pipeline(3), {.verify_each = true});
  for (const auto& [rule, count] : log.fired) {
    total.fired[rule] += count;
  }
  total.refusals.insert(log.refusals.begin(), log.refusals.end());

  const std::string text = to_text(optimized);
  Session session(std::make_shared<const Model>(parse(text), cpu::make_backend()), {.threads = 1});
  Random random(seed);
  for (const std::int64_t batch : {kCubeSide, std::int64_t{1}, std::int64_t{0}}) {
    const Tensors inputs = random_inputs(source, {{"n", batch}}, random);
    ASSERT_TRUE(close(session.run(inputs), interpret(source, inputs), kTolerance))
        << "seed " << seed << ", n = " << batch << "\n"
        << to_text(source) << text;
  }
}

TEST(RandomGraphs, KeepTheirNumbersAtO3) {
  const char* wanted = std::getenv("MXC_RANDOM_GRAPHS");  // NOLINT(concurrency-mt-unsafe)
  const std::uint64_t graphs = wanted != nullptr ? std::stoull(wanted) : 1000;
  RewriteLog total;
  for (std::uint64_t seed = 0; seed < graphs && !HasFailure(); ++seed) {
    compare_levels(seed, total);
  }
  // The graphs must reach the rules, and their refusals too.
  for (const char* rule : {"erf-gelu",        "tanh-gelu",
                           "silu-gate",       "rms-norm",
                           "layer-norm",      "norm-residual",
                           "softmax",         "rope",
                           "attention",       "attention-scale",
                           "grouped-keys",    "channel-scale",
                           "channel-bias",    "residual",
                           "activation",      "padded-conv",
                           "pack-linears",    "elementwise-chain",
                           "trim-rows",       "trim-queries",
                           "sink-transpose",  "transposes-around-reshape",
                           "gather-as-slice", "relative-attention",
                           "mask-product",    "factored-mask",
                           "earlier-stride",  "later-upsampling",
                           "allow-winograd",  "joined-conv"}) {
    EXPECT_GT(total.fired[rule], 0) << rule;
  }
  EXPECT_GT(total.refusals.size(), 20);
}

}  // namespace
}  // namespace mxc::testing
