// Blaming a pass that does not report its rewrites.
#include "compiler/blame/replay.h"

#include <gtest/gtest.h>

#include <array>

#include "compiler/blame/reproducer.h"
#include "ir/ops/elementwise.h"
#include "ir/text/parser.h"
#include "ir/text/printer.h"

namespace mxc::testing {
namespace {

// Takes exp(-x) for exp(x).
void drop_negations(Module& module, RewriteLog& /*log*/) {
  for (Node& node : *module.graph) {
    if (const Node* negation =
            node.is(ops::kExp) ? node.operand(0)->defined_by(ops::kNeg) : nullptr) {
      node.set_operand(0, negation->operand(0));
    }
  }
  erase_dead_nodes(*module.graph);
}

TEST(Replay, APassThatAsksNothingIsOneStepAndIsStillCutDown) {
  const Module source = parse(R"(graph(%x: f32[n]) {
    %0 = sin %x from "a"
    %1 = exp %0 from "b"
    %2 = neg %1 from "c"
    %3 = exp %2 from "d"
    %4 = cos %3 from "e"
    yield %4 })");
  const Pass pass{.name = "wrong", .run = drop_negations};
  const Replay replay(source, {&pass});
  EXPECT_EQ(replay.run_all({}, {}).second, 1);
  EXPECT_EQ(to_text(replay.run(0)), to_text(source));

  const std::array inputs{Tensor(DType::kF32, {3})};
  const Reproducer found =
      find_reproducer(replay.scene_of(1), pass, inputs, 1e-5).value_or(Reproducer());
  EXPECT_EQ(found.nodes, 2) << found.ir;
  EXPECT_EQ(found.site.node, "d");
}

}  // namespace
}  // namespace mxc::testing
