// The values that lower precisions must get right, on the interpreter, which rounds as types say.
#include "passes/precision/precision.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <memory>

#include "ir/folding.h"
#include "ir/interpreter.h"
#include "ir/text/parser.h"
#include "ir/text/printer.h"
#include "passes/pipeline.h"
#include "test/passes/random_graph.h"
#include "test/support/tensors.h"

namespace mxc::testing {
namespace {

Tensor run(const Module& module, const Tensors& inputs) {
  return interpret(module, inputs).front();
}

bool holds(const Module& module, std::string_view text) {
  return to_text(module, without_weights()).find(text) != std::string::npos;
}

double relative_error(const Tensor& actual, const Tensor& expected) {
  const std::vector<double> got = actual.values<double>();
  const std::vector<double> wanted = expected.values<double>();
  double error = 0;
  double size = 0;
  for (std::size_t i = 0; i < got.size(); ++i) {
    error += (got[i] - wanted[i]) * (got[i] - wanted[i]);
    size += wanted[i] * wanted[i];
  }
  return std::sqrt(error / size);
}

Observations observe_input(const Module& module, const Tensor& x) {
  const auto channels = static_cast<std::size_t>(x.shape().back());
  ObservedRange range{.low = std::vector<float>(channels), .high = std::vector<float>(channels)};
  const std::vector<double> values = x.values<double>();
  for (std::size_t i = 0; i < values.size(); ++i) {
    range.low[i % channels] = std::min(range.low[i % channels], static_cast<float>(values[i]));
    range.high[i % channels] = std::max(range.high[i % channels], static_cast<float>(values[i]));
  }
  return {{module.graph->arguments().front(), range}};
}

TEST(Half, AFullyMaskedRowStaysUniform) {
  const Module module = parse(R"(graph(%s: f32[2, 4], %m: f32[2, 4]) {
    %0 = sub 1, %m
    %1 = mul %0, -3.4e38
    %2 = add %s, %1
    %3 = softmax %2 {axis = 1}
    yield %3
  })");
  const Tensors inputs{f32({2, 4}, std::vector(8, -20.0)), f32({2, 4}, {1, 1, 0, 0, 0, 0, 0, 0})};
  for (const DType dtype : {DType::kF16, DType::kBF16}) {
    EXPECT_TRUE(close(run(lower_to_half(module, {.dtype = dtype}).module, inputs),
                      f32({2, 4}, {0.5, 0.5, 0, 0, 0.25, 0.25, 0.25, 0.25})));
  }
}

TEST(Half, AProductMayOverflowOnItsWayToANorm) {
  const Module module = parse(R"(graph(%x: f32[1, 2]) {
    %w = constant f32[2, 2] [200, 200, 200, 200]
    %0 = linear %x, %w
    %1 = add %0, %x
    %2 = rms_norm %1 {epsilon = 1e-6}
    yield %2
  })");
  EXPECT_TRUE(
      close(run(lower_to_half(module, {}).module, {f32({1, 2}, {200, 200})}), f32({1, 2}, {1, 1})));
}

TEST(Half, AnObservedLargeValueStaysWide) {
  const Module module = parse("graph(%x: f32[1]) { %0 = mul %x, 0.5  yield %0 }");
  const Tensor x = f32({1}, {1e5});
  EXPECT_TRUE(std::isinf(run(lower_to_half(module, {}).module, {x}).values<double>().front()));
  const Lowered observed = lower_to_half(module, {.observations = observe_input(module, x)});
  EXPECT_TRUE(close(run(observed.module, {x}), f32({1}, {5e4})));
}

TEST(Half, AKeptLayerKeepsItsWeight) {
  const Module module = parse(R"(graph(%x: f32[1, 40]) {
    %w = constant f32[40, 40] random(1)
    %0 = linear %x, %w from "fc"
    yield %0
  })");
  const Lowered lowered = lower_to_half(module, {.kept = {{layers_of(module).front(), "asked"}}});
  EXPECT_FALSE(holds(lowered.module, "f16"));
  ASSERT_EQ(lowered.kept.size(), 1);
  EXPECT_EQ(lowered.kept[0].node + ": " + lowered.kept[0].reason, "linear \"fc\": asked");
}

TEST(Precision, RandomGraphsStayValidAndClose) {
  std::vector<double> half_errors;
  std::vector<double> int8_errors;
  for (std::uint64_t seed = 0; seed < 200; ++seed) {
    Module module = random_graph(seed);
    optimize(module, 3);
    Random random(seed);
    const Tensors inputs = random_inputs(module, {{"n", 2}}, random);
    const Tensor expected = interpret(module, inputs).back();
    const auto error_of = [&](const Lowered& lowered) {
      const double error = relative_error(interpret(lowered.module, inputs).back(), expected);
      return std::isnan(error) && identical(expected, Tensor(DType::kF32, expected.shape()))
                 ? 0
                 : error;
    };
    half_errors.push_back(error_of(lower_to_half(module, {})));
    int8_errors.push_back(error_of(lower_to_int8(module, {})));
    ASSERT_LT(half_errors.back(), 0.01) << "seed " << seed;
    ASSERT_LT(int8_errors.back(), 0.1) << "seed " << seed;
  }
  EXPECT_GT(std::ranges::max(half_errors), 1e-4);
  EXPECT_GT(std::ranges::max(int8_errors), 1e-3);
}

TEST(Int8, ATinyChannelKeepsItsBias) {
  const Module module = parse(R"(graph(%x: f32[1, 1, 1]) {
    %w = constant f32[2, 1, 1] [1e-9, 0]
    %b = constant f32[2] [3, 4]
    %0 = conv %x, %w, %b {strides = [1], dilations = [1], pads_before = [0], pads_after = [0],
                          groups = 1}
    yield %0
  })");
  const Tensor x = f32({1, 1, 1}, {1});
  const Int8Options options{.scales = ActivationScales::kStatic,
                            .observations = observe_input(module, x)};
  const Module lowered = lower_to_int8(module, options).module;
  EXPECT_TRUE(holds(lowered, "quantized_conv"));
  EXPECT_TRUE(close(run(lowered, {x}), f32({1, 1, 2}, {3, 4})));
}

TEST(Int8, ARowDoesNotDependOnItsBatch) {
  const Module lowered = lower_to_int8(parse(R"(graph(%x: f32[n, 2]) {
    %w = constant f32[2, 1] [0.3, -0.7]
    %0 = linear %x, %w
    yield %0
  })"),
                                       {})
                             .module;
  const double alone = run(lowered, {f32({1, 2}, {0.37, 1})}).values<double>().front();
  const std::vector<double> together =
      run(lowered, {f32({3, 2}, {0.37, 1, 100, -50, 0, 0})}).values<double>();
  EXPECT_EQ(together[0], alone);
  EXPECT_EQ(together[2], 0);
}

// The error of x[16, 256] · w, where one column of x is `factor` times larger and its weights are
// as many times smaller.
double outlier_error(double factor, Int8Options options) {
  Random random(1);
  std::vector<double> x = random_tensor(DType::kF32, {16, 256}, random).values<double>();
  std::vector<double> w = random_tensor(DType::kF32, {256, 8}, random).values<double>();
  for (std::size_t row = 0; row < 16; ++row) {
    x[row * 256] *= factor;
  }
  std::for_each_n(w.begin(), 8, [&](double& weight) { weight /= factor; });
  const Module module = parse(
      "graph(%x: f32[n, 256]) { %w = constant f32[256, 8] weight(0)  %0 = linear %x, %w yield %0 }",
      {.load_weight = [&](auto, auto, const Extents& shape) { return Constant(f32(shape, w)); }});
  const Tensor input = f32({16, 256}, x);
  options.observations = observe_input(module, input);
  return relative_error(run(lower_to_int8(module, options).module, {input}), run(module, {input}));
}

TEST(Int8, AnOutlierChannelMovesIntoTheWeights) {
  for (const Int8Options& options :
       {Int8Options{}, Int8Options{.scales = ActivationScales::kStatic},
        Int8Options{.scales = ActivationScales::kStatic, .symmetric = true}}) {
    EXPECT_LT(outlier_error(500, options), 1.5 * outlier_error(1, options));
    EXPECT_LT(outlier_error(1, options), 0.01);
  }
}

TEST(Int8, TheBiasMakesUpForRoundedWeights) {
  // Beside a weight of 127, each group's other three round to 0.
  const Module module = parse(R"(graph(%x: f32[1, 2, 4]) {
    %w = constant f32[2, 2, 2] [127, 0.4, 0.4, 0.4, 127, -0.3, -0.3, -0.3]
    %0 = conv %x, %w {strides = [1], dilations = [1], pads_before = [0], pads_after = [0],
                      groups = 2}
    yield %0
  })");
  const Tensor x = f32({1, 2, 4}, {255, 255, 200, 200, 255, 255, 200, 200});
  Observations observed = observe_input(module, x);
  const auto lowered = [&] { return lower_to_int8(module, {.observations = observed}).module; };
  EXPECT_FALSE(close(run(lowered(), {x}), run(module, {x}), 1e-3));
  observed.begin()->second.mean = {255, 255, 200, 200};
  EXPECT_TRUE(close(run(lowered(), {x}), run(module, {x}), 1e-6));
}

Observations observe_moments(const Module& module, const Tensor& x) {
  constexpr std::int64_t kBlock = ChannelProducts::kBlock;
  const std::int64_t channels = x.shape().back();
  const std::vector<double> values = x.values<double>();
  Observations observed = observe_input(module, x);
  ObservedRange& range = observed.begin()->second;
  ChannelProducts products{.sums = std::vector(channels, std::vector<float>(kBlock)),
                           .rows = x.size() / channels};
  range.mean.resize(channels);
  for (std::int64_t at = 0; at < x.size(); ++at) {
    const std::int64_t i = at % channels;
    const std::int64_t first = i / kBlock * kBlock;
    range.mean[i] += static_cast<float>(values[at] / static_cast<double>(products.rows));
    for (std::int64_t j = first; j < std::min(first + kBlock, channels); ++j) {
      products.sums[i][j - first] += static_cast<float>(values[at] * values[at - i + j]);
    }
  }
  range.products = std::make_shared<const ChannelProducts>(std::move(products));
  return observed;
}

// Whole numbers that reach ±127 in each channel, so that a symmetric grid holds them exactly and
// only the weights are rounded. The channels repeat with a `period`, and each row comes `run`
// times.
Tensor whole_numbers(const Extents& shape, std::int64_t period, std::int64_t run, Random& random) {
  const std::int64_t channels = shape.back();
  std::vector<double> values(element_count(shape));
  for (std::int64_t at = 0; at < std::ssize(values); ++at) {
    if (at < channels) {
      values[at] = 127;
    } else if (at / channels % run != 0) {
      values[at] = values[at - channels];
    } else {
      values[at] = at % channels >= period ? values[at - period]
                                           : static_cast<double>(random.integer(-127, 127));
    }
  }
  return f32(shape, values);
}

// On other inputs than the observed ones: the error with feedback, over that without.
double feedback_gain(const std::string& text, const Extents& shape, std::int64_t period,
                     std::int64_t run_length = 1) {
  const Module module = parse(text);
  Random random(1);
  const Tensor seen = whole_numbers(shape, period, run_length, random);
  const Tensors fresh{whole_numbers(shape, period, run_length, random)};
  const auto error = [&](const Observations& observations) {
    const Int8Options options{
        .scales = ActivationScales::kStatic, .symmetric = true, .observations = observations};
    return relative_error(run(lower_to_int8(module, options).module, fresh), run(module, fresh));
  };
  return error(observe_moments(module, seen)) / error(observe_input(module, seen));
}

TEST(Int8, RoundingErrorsCancelBetweenChannelsThatMoveTogether) {
  const std::string plain = R"(graph(%x: f32[n, 300]) {
    %w = constant f32[300, 70] random(1)
    %0 = linear %x, %w
    yield %0
  })";
  const std::string transposed = R"(graph(%x: f32[n, 300]) {
    %w = constant f32[70, 300] random(1)
    %0 = linear %x, %w {transposed_weight = true}
    yield %0
  })";
  EXPECT_LT(feedback_gain(plain, {200, 300}, 5), 0.4);
  EXPECT_LT(feedback_gain(transposed, {200, 300}, 5), 0.4);
  // A few rows of unrelated channels seem related, which must do no harm.
  EXPECT_LT(feedback_gain(plain, {20, 300}, 300), 1.1);
}

TEST(Int8, RoundingErrorsCancelWithinGroupsAndBetweenTaps) {
  const auto convolution = [](std::string_view weight, int groups) {
    return fmt::format(R"(graph(%x: f32[n, 3, 5, 270]) {{
      %w = constant f32[{}] random(1)
      %0 = conv %x, %w {{strides = [1, 1], dilations = [1, 1], pads_before = [0, 0],
                        pads_after = [0, 0], groups = {}}}
      yield %0
    }})",
                       weight, groups);
  };
  // The third group straddles two blocks.
  EXPECT_LT(feedback_gain(convolution("6, 90, 1, 1", 3), {12, 3, 5, 270}, 3), 0.5);
  EXPECT_LT(feedback_gain(convolution("270, 1, 3, 5", 270), {12, 3, 5, 270}, 270, 15), 0.6);
}

TEST(Int8, ChannelsThatDifferOnlyByChanceAreNotEqualised) {
  const Module module = parse(R"(graph(%x: f32[n, 200]) {
    %w = constant f32[200, 30] random(1)
    %0 = linear %x, %w
    yield %0
  })");
  Random random(1);
  const Tensor x = random_tensor(DType::kF32, {16, 200}, random);
  const Int8Options options{.scales = ActivationScales::kStatic,
                            .observations = observe_moments(module, x)};
  EXPECT_FALSE(holds(lower_to_int8(module, options).module, "mul"));
}

TEST(Int8, AConvolutionWithOneTapTakesAScaleForEachPixel) {
  // The observed input had two pixels 100 times larger than those that the error is taken on.
  const auto error = [](std::string_view weight, int pad, int groups, std::string_view op) {
    const Module module = parse(fmt::format(R"(graph(%x: f32[1, h, 5, 16]) {{
      %w = constant f32[{0}] random(1)
      %b = constant f32[6] random(2)
      %0 = conv %x, %w, %b {{strides = [2, 3], dilations = [1, 1], pads_before = [0, 0],
                            pads_after = [0, {1}], groups = {2}, activation = relu}}
      yield %0
    }})",
                                            weight, pad, groups));
    Random random(1);
    const Tensor x = random_tensor(DType::kF32, {1, 7, 5, 16}, random);
    std::vector<double> large = x.values<double>();
    std::for_each_n(large.begin(), 32, [](double& value) { value *= 100; });
    const Module lowered =
        lower_to_int8(module, {.observations = observe_input(module, f32(x.shape(), large))})
            .module;
    EXPECT_TRUE(holds(lowered, op)) << weight;
    return relative_error(run(lowered, {x}), run(module, {x}));
  };
  EXPECT_LT(error("6, 16, 1, 1", 0, 1, "quantized_linear"), 0.02);
  EXPECT_GT(error("6, 16, 1, 2", 0, 1, "quantized_conv"), 0.05);
  EXPECT_GT(error("6, 16, 1, 1", 2, 1, "quantized_conv"), 0.05);
  EXPECT_GT(error("6, 8, 1, 1", 0, 2, "quantized_conv"), 0.05);
}

TEST(Int8, ATiedEmbeddingIsStoredOnce) {
  const Module module = parse(R"(graph(%ids: i64[n]) {
    %table = constant f32[100, 20] random(1)
    %0 = gather %table, %ids {axis = 0}
    %1 = linear %0, %table {transposed_weight = true}
    yield %1
  })");
  const Module lowered = lower_to_int8(module, {.embeddings = true}).module;
  std::int64_t bytes = 0;
  walk(*lowered.graph, [&](const Node& node) {
    const Constant* constant = node.results().size() == 1 ? constant_of(node.result()) : nullptr;
    bytes += constant != nullptr ? constant->byte_size() : 0;
  });
  EXPECT_EQ(bytes, 2000 + (2 * 400));
  const Tensors ids{i64({2}, {7, 99})};
  EXPECT_LT(relative_error(run(lowered, ids), run(module, ids)), 0.01);
}

}  // namespace
}  // namespace mxc::testing
