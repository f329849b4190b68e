// Which form of a convolution the CPU takes, and what the forms promise beyond the kernel suite.
#include <gtest/gtest.h>

#include "ir/interpreter.h"
#include "ir/text/parser.h"
#include "kernels/cpu/window/winograd_costs.h"
#include "runtime/session.h"
#include "test/kernels/suite.h"
#include "test/support/tensors.h"

namespace mxc::testing {
namespace {

constexpr std::string_view kSame =
    "strides = [1, 1], dilations = [1, 1], pads_before = [1, 1], pads_after = [1, 1], groups = 1";

TEST(WinogradCosts, SmallImagesWithManyChannelsAreBoundByTheirWeights) {
  const auto tile = [](std::int64_t images, std::int64_t side, std::int64_t channels) {
    return cpu::fastest_winograd_tile(
        {.images = images, .height = side, .width = side, .channels = channels, .filters = 512}, 8);
  };
  EXPECT_EQ(tile(1, 2, 512), 0);
  EXPECT_EQ(tile(1, 7, 512), 2);
  EXPECT_EQ(tile(1, 28, 512), 4);
  EXPECT_EQ(tile(32, 7, 512), 4);
  EXPECT_EQ(tile(1, 224, 3), 0);
}

// The sizes are such that each vector width takes the same form.
TEST(Winograd, EachShapeTakesItsOwnFormAndOnlyWhereItIsAllowed) {
  const Module module = parse(fmt::format(R"(graph(%x: f32[n, h, w, 77], %b: f32[45]) {{
      %w = constant f32[45, 77, 3, 3] random(1, -0.1, 0.1)
      %0 = conv %x, %w {{{0}}}
      %1 = conv %x, %w, %b, %0 {{{0}, activation = silu, winograd = true}}
      yield %1 }})",
                                          kSame));
  const std::vector<std::pair<Bindings, std::string>> forms{
      {{{"n", 1}, {"h", 1}, {"w", 1}}, "gemm"},
      {{{"n", 41}, {"h", 2}, {"w", 2}}, "winograd_2x2"},
      {{{"n", 2}, {"h", 23}, {"w", 19}}, "winograd_4x4"}};
  Random random(1);
  for (const auto& [sizes, form] : forms) {
    const Tensors inputs = random_inputs(module, sizes, random);
    const Tensors expected = interpret(module, inputs);
    for (const std::shared_ptr<const Backend>& backend : backends_under_test()) {
      Session session(std::make_shared<const Model>(clone(module), backend), {.threads = 3});
      EXPECT_TRUE(close(session.run(inputs), expected, 3e-5)) << form << ' ' << backend->name();
      const std::vector<StepProfile> steps = session.profile(inputs);
      EXPECT_EQ(steps.front().kernel, "gemm");
      EXPECT_EQ(steps.back().kernel, form) << backend->name();
    }
  }
}

TEST(SparseProduct, GivesTheDenseSumsExactly) {
  const Module module = parse(fmt::format(R"(graph(%x: f32[1, 9, 11, 100], %b: f32[133]) {{
      %w = constant f32[133, 100, 3, 3] random(1)
      %lowered = sub %x, 1.0
      %rectified = relu %lowered
      %disguised = abs %rectified
      %0 = conv %rectified, %w, %b {{{0}}}
      %1 = conv %disguised, %w, %b {{{0}}}
      yield %0, %1 }})",
                                          kSame));
  Random random(1);
  const Tensors inputs = random_inputs(module, {}, random);
  for (const std::shared_ptr<const Backend>& backend : backends_under_test()) {
    const auto model = std::make_shared<const Model>(clone(module), backend);
    EXPECT_TRUE(model->plan_text().find("<gemm_sparse>") != std::string::npos);
    EXPECT_TRUE(model->plan_text().find("<gemm>") != std::string::npos);
    const Tensors outputs = Session(model).run(inputs);
    EXPECT_EQ(outputs[0].values<double>(), outputs[1].values<double>()) << backend->name();
  }
}

}  // namespace
}  // namespace mxc::testing
