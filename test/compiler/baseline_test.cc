#include "compiler/precision/baseline.h"

#include <gtest/gtest.h>

#include <utility>

#include "compiler/check/inner_values.h"
#include "ir/text/parser.h"

namespace mxc::testing {
namespace {

Tensor matrix(Extents shape, const std::vector<double>& values) {
  return Tensor::from(DType::kF32, std::move(shape), values);
}

TEST(Baseline, KeepsTheExtremesOfEachChannelOverTheObservedRuns) {
  const Module module = parse("graph(%x: f32[n, 2]) -> (y) { %y = neg %x yield %y }");
  Baseline baseline(module, activations_of(module), {.threads = 1});
  EXPECT_EQ(baseline.run_and_observe(Tensors{matrix({2, 2}, {1, -2, 3, 4})}).size(), 1);
  baseline.run_and_observe(Tensors{matrix({1, 2}, {-5, 0})});
  baseline.run(Tensors{matrix({1, 2}, {100, 100})});
  const ObservedRange range =
      std::move(baseline).observations().at(module.graph->results().front());
  EXPECT_EQ(range.low, (std::vector<float>{-3, -4}));
  EXPECT_EQ(range.high, (std::vector<float>{5, 2}));
}

TEST(Baseline, MomentsWeighEveryFiniteRowAlike) {
  constexpr std::int64_t kChannels = ChannelProducts::kBlock + 2;
  const Module module =
      parse(fmt::format("graph(%x: f32[n, 1, {}]) -> (y) {{ %y = neg %x yield %y }}", kChannels));
  Baseline baseline(module, module.graph->arguments(), {.threads = 1, .moments = true});
  // Channel i of a row holds i times the row's number.
  const auto observe = [&](const std::vector<double>& numbers) {
    std::vector<double> values;
    for (const double number : numbers) {
      for (std::int64_t i = 0; i < kChannels; ++i) {
        values.push_back(number * static_cast<double>(i));
      }
    }
    baseline.run_and_observe(Tensors{matrix({std::ssize(numbers), 1, kChannels}, values)});
  };
  observe({1, 2, 3});
  observe({});
  observe({1e20});  // Its squares overflow.
  observe({6});
  const ObservedRange range = std::move(baseline).observations().begin()->second;
  EXPECT_EQ(range.products->rows, 4);
  EXPECT_EQ(range.mean[257], 3 * 257);
  EXPECT_EQ(range.products->mean(2, 255), 12.5 * 2 * 255);
  EXPECT_EQ(range.products->mean(257, 256), 12.5 * 257 * 256);
  EXPECT_EQ(range.variance(2), 3.5 * 2 * 2);
}

TEST(Baseline, AVaryingLastAxisHasOneRange) {
  const Module module = parse("graph(%x: f32[n, m]) -> (y) { %y = neg %x yield %y }");
  Baseline baseline(module, module.graph->arguments(), {.threads = 1});
  baseline.run_and_observe(Tensors{matrix({1, 2}, {1, 2})});
  baseline.run_and_observe(Tensors{matrix({1, 3}, {0, 7, 3})});
  EXPECT_EQ(std::move(baseline).observations().begin()->second.high, std::vector<float>{7});
}

TEST(Baseline, LeavesOutWhatHeldNoNumber) {
  const Module module = parse("graph(%x: f32[n, 2]) -> (y) { %y = sqrt %x yield %y }");
  Baseline baseline(module, module.graph->results(), {.threads = 1, .moments = true});
  baseline.run_and_observe(Tensors{matrix({1, 2}, {-1, -2})});
  EXPECT_TRUE(std::move(baseline).observations().empty());
}

}  // namespace
}  // namespace mxc::testing
