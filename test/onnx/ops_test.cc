// Each family of ops: what it becomes, and the corners that ONNX's node cases leave out.
#include <cmath>
#include <limits>

#include "test/onnx/models.h"

namespace mxc::testing {
namespace {

constexpr double kInfinity = std::numeric_limits<double>::infinity();

TEST(OnnxOps, CompositesStayWhole) {
  EXPECT_EQ(ops_of(import_text(R"((float[n, 4] x, float[4, 4] w, float[4] v) => (float y) {
    a = Gemm<transB = 1>(x, w, v)
    b = LayerNormalization(a, v, v)
    c = RMSNormalization(b, v)
    d = BatchNormalization(c, v, v, v, v)
    e = Gelu(d)
    f = Relu(e)
    y = Softmax(f)
  })")),
            "linear layer_norm rms_norm batch_norm gelu relu softmax");
}

TEST(OnnxElementwise, ModuloTakesTheSignOfTheDivisorOrTheDividend) {
  const Tensors inputs{i64({4}, {7, -7, 7, -6}), i64({4}, {3, 3, -3, 3})};
  EXPECT_TRUE(gives("(int64[n] a, int64[n] b) => (int64 y) { y = Mod(a, b) }", inputs,
                    i64({4}, {1, 2, -2, 0})));
  EXPECT_TRUE(gives("(int64[n] a, int64[n] b) => (int64 y) { y = Mod<fmod = 1>(a, b) }", inputs,
                    i64({4}, {1, -1, 1, 0})));
}

TEST(OnnxElementwise, AFloatExponentIsNotRoundedToAnIntegerBase) {
  EXPECT_TRUE(gives("(int64[2] x) => (int64 y) <float e = {0.5}> { y = Pow(x, e) }",
                    {i64({2}, {9, 17})}, i64({2}, {3, 4})));
}

TEST(OnnxActivation, SoftplusDoesNotOverflow) {
  EXPECT_TRUE(gives("(float[3] x) => (float y) { y = Softplus(x) }", {f32({3}, {-200, 0, 200})},
                    f32({3}, {0, std::log(2), 200})));
}

// A model may divide by such a value, or take its logarithm.
TEST(OnnxActivation, SmallResultsKeepTheirDigits) {
  EXPECT_TRUE(gives("(float[2] x) => (float y) { s = Softplus(x)  y = Log(s) }",
                    {f32({2}, {-20, -60})}, f32({2}, {-20, -60})));
  for (const std::string_view op : {"Elu", "Celu", "Selu<alpha = 1.0, gamma = 1.0>"}) {
    EXPECT_TRUE(gives(fmt::format("(float[1] x) => (float y) {{ e = {}(x)  y = Div(e, x) }}", op),
                      {f32({1}, {-1e-9})}, f32({1}, {1})))
        << op;
  }
}

TEST(OnnxActivation, ClipHadAttributes) {
  EXPECT_TRUE(gives({"(float[3] x) => (float y) { y = Clip<min = 0.0, max = 6.0>(x) }", 10},
                    {f32({3}, {-1, 3, 7})}, f32({3}, {0, 3, 6})));
}

TEST(OnnxSource, RangeFollowsALength) {
  const OnnxText text = R"((float[n] x) => (float y) <float zero = {0}, float step = {-2}> {
    size = Size(x)
    start = Cast<to = 1>(size)
    y = Range(start, zero, step)
  })";
  EXPECT_TRUE(gives(text, {counting({5})}, f32({3}, {5, 3, 1})));
  EXPECT_TRUE(gives(text, {counting({0})}, f32({0}, {})));
}

TEST(OnnxLayout, ExpandWorksBothWays) {
  EXPECT_TRUE(gives("(float[n, 1] x) => (float y) <int64[2] s = {1, 2}> { y = Expand(x, s) }",
                    {counting({2, 1})}, f32({2, 2}, {0, 0, 1, 1})));
  EXPECT_TRUE(is_refused("(float[3] x) => (float y) <int64[1] s = {2}> { y = Expand(x, s) }",
                         "broadcasts"));
}

TEST(OnnxLayout, SqueezeWithoutAxesNeverChangesItsRank) {
  const Module module = import_text("(float[n, 1] x) => (float y) { y = Squeeze(x) }");
  EXPECT_TRUE(close(run(module, {counting({2, 1})}), counting({2})));
  EXPECT_TRUE(raises([&] { run(module, {counting({1, 1})}); }, "at least 2"));
}

TEST(OnnxSlice, OnlyNumOutputsAllowsAShortLastPart) {
  EXPECT_TRUE(gives("(float[n] x) => (float y) { a, y = Split<num_outputs = 2>(x) }",
                    {counting({5})}, f32({2}, {3, 4})));
  EXPECT_TRUE(is_refused({"(float[5] x) => (float y) { a, y = Split(x) }", 13}, "add up"));
}

TEST(OnnxGather, GatherNDChecksEachAxis) {
  const Module module =
      import_text("(float[a, b] x, int64[k, 2] i) => (float y) { y = GatherND(x, i) }");
  EXPECT_TRUE(
      close(run(module, {counting({2, 3}), i64({2, 2}, {1, -1, -2, 1})}), f32({2}, {5, 1})));
  // As a flat position, 0 · 3 + 3 would be in range.
  EXPECT_TRUE(raises([&] { run(module, {counting({2, 3}), i64({1, 2}, {0, 3})}); }, "index 3"));
}

TEST(OnnxGather, ScatterNDReplacesRows) {
  const OnnxText text =
      "(float[3, 2] x, int64[k, 1] i, float[k, 2] u) => (float y) { y = ScatterND(x, i, u) }";
  EXPECT_TRUE(gives(text, {counting({3, 2}), i64({2, 1}, {-1, 0}), f32({2, 2}, {6, 7, 8, 9})},
                    f32({3, 2}, {8, 9, 2, 3, 6, 7})));
  EXPECT_TRUE(gives(text, {counting({3, 2}), i64({0, 1}, {}), f32({0, 2}, {})}, counting({3, 2})));
}

TEST(OnnxGather, ScatterAppliesUpdatesInOrder) {
  const auto scatter = [](std::string_view reduction, const Tensor& indices) {
    return run(import_text(fmt::format(R"((float[n] x, int64[k] i, float[k] u) => (float y) {{
                                            y = ScatterElements<reduction = "{}">(x, i, u) }})",
                                       reduction)),
               {f32({3}, {1, 2, 3}), indices, f32({3}, {5, 4, NAN})});
  };
  const Tensor indices = i64({3}, {1, -2, 0});
  EXPECT_TRUE(close(scatter("none", indices), f32({3}, {NAN, 4, 3})));
  EXPECT_TRUE(close(scatter("add", indices), f32({3}, {NAN, 11, 3})));
  EXPECT_TRUE(close(scatter("mul", indices), f32({3}, {NAN, 40, 3})));
  EXPECT_TRUE(close(scatter("min", indices), f32({3}, {NAN, 2, 3})));
  EXPECT_TRUE(close(scatter("max", indices), f32({3}, {NAN, 5, 3})));
  EXPECT_TRUE(raises([&] { scatter("none", i64({3}, {0, 1, 3})); }, "index 3 is out of range"));
}

TEST(OnnxMatmul, VectorsAndEmptyProducts) {
  EXPECT_TRUE(gives("(float[k] a, float[2, k, 1] b) => (float y) { y = MatMul(a, b) }",
                    {f32({2}, {1, 10}), counting({2, 2, 1})}, f32({2, 1}, {10, 32})));
  EXPECT_TRUE(gives("(float[1, k] a, float[k, 2] b) => (float y) { y = MatMul(a, b) }",
                    {f32({1, 0}, {}), f32({0, 2}, {})}, f32({1, 2}, {0, 0})));
}

TEST(OnnxEinsum, EqualsItsFormula) {
  const auto einsum = [](std::string_view equation, std::string_view inputs) {
    return fmt::format(
        R"((float[2, 2] a, float[2, 2] b) => (float y) {{ y = Einsum<equation = "{}">({}) }})",
        equation, inputs);
  };
  const Tensors inputs{f32({2, 2}, {1, 2, 3, 4}), f32({2, 2}, {5, 6, 7, 8})};
  EXPECT_TRUE(gives(einsum("kj, ji", "a, b"), inputs, f32({2, 2}, {19, 43, 22, 50})));
  EXPECT_TRUE(gives(einsum("...j,...j->...", "a, b"), inputs, f32({2}, {17, 53})));
  EXPECT_TRUE(gives(einsum("ii,jk->k", "a, b"), inputs, f32({2}, {60, 70})));
  EXPECT_TRUE(gives(einsum("ij,jk,ki->", "a, b, a"), inputs, f32({}, {371})));
  EXPECT_TRUE(is_refused(einsum("ij,jk->z", "a, b"), "is in no input"));
  EXPECT_TRUE(is_refused(einsum("ijk,jk", "a, b"), "\"ijk\" does not fit f32[2, 2]"));
}

TEST(OnnxReduction, LogSumExpIsStable) {
  EXPECT_TRUE(gives({"(float[2, 2] x) => (float y) { y = ReduceLogSumExp<axes = [1]>(x) }", 13},
                    {f32({2, 2}, {1000, 1000, -kInfinity, -kInfinity})},
                    f32({2, 1}, {1000 + std::log(2), -kInfinity})));
}

TEST(OnnxNormalization, SoftmaxTookAllLaterAxesBeforeOpset13) {
  const std::string graph = "(float[1, 2, 2] x) => (float y) { y = Softmax<axis = 1>(x) }";
  const Tensors zeros{Tensor(DType::kF32, {1, 2, 2})};
  EXPECT_TRUE(gives({graph, 12}, zeros, f32({1, 2, 2}, {0.25, 0.25, 0.25, 0.25})));
  EXPECT_TRUE(gives({graph, 13}, zeros, f32({1, 2, 2}, {0.5, 0.5, 0.5, 0.5})));
}

TEST(OnnxNormalization, GroupNormScaledGroupsBeforeOpset21) {
  EXPECT_TRUE(gives({R"((float[1, 4] x) => (float y) <float[2] s = {2, 3}, float[2] b = {0, 10}> {
                          y = GroupNormalization<num_groups = 2, epsilon = 0.0>(x, s, b) })",
                     18},
                    {counting({1, 4})}, f32({1, 4}, {-2, 2, 7, 13})));
}

TEST(OnnxNormalization, BatchNormInTrainingUsesTheInputsStatistics) {
  const auto norm = [](std::string_view outputs, std::string_view attributes) {
    return fmt::format(R"((float[n, 1] x) => (float y) <float[1] one = {{1}}> {{
      {} = BatchNormalization<epsilon = 0.0{}>(x, one, one, one, one) }})",
                       outputs, attributes);
  };
  EXPECT_TRUE(gives(norm("y", ", training_mode = 1"), {f32({2, 1}, {3, 9})}, f32({2, 1}, {0, 2})));
  // Before opset 14, asking for the statistics was what meant training.
  EXPECT_TRUE(is_refused({norm("y, mean, variance", ""), 13}, "output 1"));
}

TEST(OnnxControl, DropoutInTrainingIsRefused) {
  EXPECT_TRUE(
      is_refused("(float x) => (float y) <bool t = {1}> { y = Dropout(x, , t) }", "training"));
}

TEST(OnnxWindow, ConvolutionIsChannelsLast) {
  EXPECT_EQ(ops_of(import_text(R"((float[n, 2, h, w] x, float[4, 2, 3, 3] k, float[4] b)
                                  => (float y) { y = Conv(x, k, b) })")),
            "transpose conv transpose");
}

TEST(OnnxWindow, SamePaddingFollowsTheSize) {
  const auto sums = [](std::string_view mode) {
    return fmt::format(R"((float[1, 1, n] x) => (float y) <float[1, 1, 3] k = {{1, 1, 1}}> {{
                            y = Conv<auto_pad = "{}", strides = [2]>(x, k) }})",
                       mode);
  };
  EXPECT_TRUE(gives(sums("SAME_UPPER"), {counting({1, 1, 4})}, f32({1, 1, 2}, {3, 5})));
  EXPECT_TRUE(gives(sums("SAME_LOWER"), {counting({1, 1, 4})}, f32({1, 1, 2}, {1, 6})));
  EXPECT_TRUE(gives(sums("SAME_UPPER"), {counting({1, 1, 5})}, f32({1, 1, 3}, {1, 6, 7})));
}

TEST(OnnxWindow, NoCeilModeWindowStartsInThePadding) {
  const auto pool = [](std::string_view op) {
    return fmt::format(R"((float[1, 1, h, w] x) => (float y) {{
      y = {}<kernel_shape = [3, 3], strides = [3, 3], pads = [1, 1, 1, 1], ceil_mode = 1>(x) }})",
                       op);
  };
  EXPECT_TRUE(gives(pool("MaxPool"), {counting({1, 1, 2, 2})}, f32({1, 1, 1, 1}, {3})));
  EXPECT_TRUE(gives(pool("AveragePool"), {counting({1, 1, 2, 2})}, f32({1, 1, 1, 1}, {1.5})));
  EXPECT_TRUE(gives(pool("MaxPool"), {counting({1, 1, 3, 2})}, f32({1, 1, 2, 1}, {3, 5})));
}

TEST(OnnxWindow, BadAttributesAreNamed) {
  const auto refuses = [](std::string_view attributes, std::string_view fragment) {
    return is_refused(
        fmt::format("(float[1, 1, 4] x, float[1, 1, 2] k) => (float y) {{ y = Conv<{}>(x, k) }}",
                    attributes),
        fragment);
  };
  EXPECT_TRUE(refuses("strides = [0]", "strides must be at least 1"));
  EXPECT_TRUE(refuses("pads = [1]", "pads must have 2 entries"));
  EXPECT_TRUE(refuses("kernel_shape = [3]", "kernel_shape"));
  EXPECT_TRUE(refuses("auto_pad = \"VALID\", pads = [1, 1]", "exclude each other"));
}

// Resizes 0, 1, 2..., so that a linear result is its source coordinate, clamped.
::testing::AssertionResult resizes(std::string_view attributes, std::int64_t length, double scale,
                                   const std::vector<double>& expected) {
  return gives(fmt::format(R"((float[n] x) => (float y) <float[1] scale = {{{}}}> {{
                                y = Resize<{}>(x, , scale) }})",
                           scale, attributes),
               {counting({length})}, f32({std::ssize(expected)}, expected));
}

std::string linear(std::string_view coordinates) {
  return fmt::format(R"(mode = "linear", coordinate_transformation_mode = "{}")", coordinates);
}

TEST(OnnxResize, CoordinatesAtAScaleOfTwoAndAHalf) {
  EXPECT_TRUE(resizes(linear("half_pixel"), 3, 2.5, {0, 0.1, 0.5, 0.9, 1.3, 1.7, 2}));
  EXPECT_TRUE(resizes(linear("pytorch_half_pixel"), 3, 2.5, {0, 0.1, 0.5, 0.9, 1.3, 1.7, 2}));
  EXPECT_TRUE(resizes(linear("half_pixel_symmetric"), 3, 2.5, {0, 0.2, 0.6, 1, 1.4, 1.8, 2}));
  EXPECT_TRUE(resizes(linear("asymmetric"), 3, 2.5, {0, 0.4, 0.8, 1.2, 1.6, 2, 2}));
  EXPECT_TRUE(resizes(linear("align_corners"), 2, 2.5, {0, 0.25, 0.5, 0.75, 1}));
}

TEST(OnnxResize, CoordinatesOfASingleOutput) {
  EXPECT_TRUE(resizes(linear("half_pixel"), 4, 0.25, {1.5}));
  EXPECT_TRUE(resizes(linear("pytorch_half_pixel"), 4, 0.25, {0}));
  EXPECT_TRUE(resizes(linear("align_corners"), 4, 0.25, {0}));
}

TEST(OnnxResize, RoundingModes) {
  const auto nearest = [](std::string_view rounding) {
    return fmt::format(R"(coordinate_transformation_mode = "asymmetric", nearest_mode = "{}")",
                       rounding);
  };
  EXPECT_TRUE(resizes(nearest("floor"), 2, 4, {0, 0, 0, 0, 1, 1, 1, 1}));
  EXPECT_TRUE(resizes(nearest("round_prefer_floor"), 2, 4, {0, 0, 0, 1, 1, 1, 1, 1}));
  EXPECT_TRUE(resizes(nearest("round_prefer_ceil"), 2, 4, {0, 0, 1, 1, 1, 1, 1, 1}));
  EXPECT_TRUE(resizes(nearest("ceil"), 2, 4, {0, 1, 1, 1, 1, 1, 1, 1}));
}

TEST(OnnxResize, AScaleIsTheFractionThatItRoundsFrom) {
  const Module module =
      import_text("(float[n] x) => (float y) <float[1] s = {0.7}> { y = Resize(x, , s) }");
  EXPECT_EQ(run(module, {counting({10})}).size(), 7);
  EXPECT_EQ(run(module, {counting({9})}).size(), 6);
}

TEST(OnnxResize, CroppingByScalesIsRefused) {
  EXPECT_TRUE(is_refused(R"((float[n] x, float[2] roi) => (float y) <float[1] s = {2}> {
      y = Resize<coordinate_transformation_mode = "tf_crop_and_resize">(x, roi, s) })",
                         "tf_crop_and_resize by scales is not supported"));
}

TEST(OnnxAttention, AQueryThatSeesNoKeyGivesZeros) {
  const Module module = import_text(R"((float[1, s, 1] x, bool[s, s] mask) => (float y) {
    y = Attention<q_num_heads = 1, kv_num_heads = 1>(x, x, x, mask) })");
  EXPECT_EQ(ops_of(module), "reshape reshape reshape attention reshape");
  EXPECT_TRUE(
      close(run(module, {f32({1, 2, 1}, {3, 5}), tensor(DType::kBool, {2, 2}, {0, 1, 0, 0})}),
            f32({1, 2, 1}, {5, 0})));
}

}  // namespace
}  // namespace mxc::testing
