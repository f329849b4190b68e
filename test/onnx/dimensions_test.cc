// Symbols, and the shapes that a model computes from them.
#include <algorithm>
#include <limits>

#include "test/onnx/models.h"

namespace mxc::testing {
namespace {

TEST(OnnxDimensions, ARepeatedNameIsOneSymbolAndAPlaceholderIsFresh) {
  const Module module = import_text(
      R"((float[n, n, ?, unk__1, unk__1, -1, "?", "a + b", x_2] x) => (float[7] y) { y = Neg(x) })");
  EXPECT_EQ(result_type(module), R"(f32[n, n, x_2_, x_3, x_4, x_5, x_6, "a + b", x_2])");
}

TEST(OnnxDimensions, ValueInfoIsNotTrusted) {
  EXPECT_EQ(result_type(import_text(
                "(float[n] x) => (float[3] y) <float[3] a> { a = Neg(x)  y = Neg(a) }")),
            "f32[n]");
}

TEST(OnnxDimensions, OptionsNarrowAndFixThem) {
  const OnnxText text = "(float[n, m] x) => (float y) { y = Neg(x) }";
  const Module module =
      import_text(text, {.dims = {{"n", {.low = 4, .high = 4}}, {"m", {.low = 1, .high = 8}}}});
  EXPECT_EQ(result_type(module), "f32[4, m]");
  EXPECT_EQ(module.symbols().at("m"), (Interval{.low = 1, .high = 8}));
  EXPECT_TRUE(raises([&] { import_text(text, {.dims = {{"k", {1, 1}}}}); },
                     R"(no dimension "k"; it has "m", "n")"));
  EXPECT_TRUE(raises([&] { import_text(text, {.dims = {{"n", {3, 2}}}}); }, "cannot range"));
}

TEST(OnnxDimensions, ShapePlumbingVanishes) {
  const Module module = import_text(R"((float[b, s, 12] x) => (float y)
      <int64[2] front = {0, 1}, int64[2] heads = {-1, 4}> {
    shape = Shape(x)
    outer = Gather(shape, front)
    target = Concat<axis = 0>(outer, heads)
    y = Reshape(x, target)
  })");
  EXPECT_EQ(ops_of(module), "reshape");
  EXPECT_EQ(result_type(module), "f32[b, s, 3, 4]");
}

TEST(OnnxDimensions, FollowsTheSquareOfASize) {
  EXPECT_EQ(result_type(import_text(R"((float[n] x) => (float y) <int64 two = {2}> {
    side = Shape(x)
    area = Pow(side, two)
    y = ConstantOfShape(area)
  })")),
            "f32[n*n]");
}

TEST(OnnxDimensions, APositionTableBoundsTheLength) {
  const Module module = import_text(R"((float[s] x) => (float y)
      <float[4] table = {1, 2, 3, 4}, int64[1] zero = {0}> {
    length = Shape(x)
    used = Slice(table, zero, length)
    y = Add(x, used)
  })");
  EXPECT_EQ(module.symbols().at("s").high, 4);
  EXPECT_TRUE(module.graph->guards().empty());
  EXPECT_TRUE(close(run(module, {counting({2})}), f32({2}, {1, 3})));
}

TEST(OnnxDimensions, AConstantIndexBoundsTheLength) {
  const auto least_length = [](std::string_view indices) {
    const Module module = import_text(fmt::format(
        "(float[n] x) => (float y) <int64[2] i = {{{}}}> {{ y = Gather(x, i) }}", indices));
    return module.symbols().at("n").low;
  };
  EXPECT_EQ(least_length("0, -1"), 1);
  EXPECT_EQ(least_length("2, 0"), 3);
  EXPECT_EQ(least_length("1, -4"), 4);
}

TEST(OnnxDimensions, SymbolsThatMustBeEqualBecomeOne) {
  const Module module = import_text("(float[?] a, float[?] b) => (float y) { y = Add(a, b) }");
  EXPECT_EQ(module.symbols().size(), 1);
  EXPECT_TRUE(raises([&] { run(module, {counting({2}), counting({3})}); }, "axis 0 has size 3"));
}

TEST(OnnxDimensions, AFactLearntEarlierLetsALaterNodeThrough) {
  // The number of parts is unknown until the product has shown that n is 2.
  const Module module = import_text(R"((float[n] x) => (float y) <float[2] w = {1, 1}> {
    unused = MatMul(x, w)
    parts = SplitToSequence(x)
    y = ConcatFromSequence<axis = 0, new_axis = 1>(parts)
  })");
  EXPECT_EQ(result_type(module), "f32[2, 1]");
}

TEST(OnnxDimensions, ASymbolStretchesToAConstant) {
  const Module module =
      import_text("(float[n] x) => (float y) <float[3] w = {1, 2, 3}> { y = Add(x, w) }");
  EXPECT_TRUE(close(run(module, {f32({1}, {10})}), f32({3}, {11, 12, 13})));
  EXPECT_TRUE(close(run(module, {counting({3})}), f32({3}, {1, 3, 5})));
  EXPECT_TRUE(raises([&] { run(module, {counting({2})}); }, "n = 2"));
}

TEST(OnnxDimensions, AOneElementSliceStretches) {
  EXPECT_TRUE(gives(R"((float[n] x) => (float y)
      <int64[1] zero = {0}, int64[1] last = {-1}, int64[1] one = {1}, int64[1] end = {2147483647}> {
    head = Slice(x, zero, one)
    tail = Slice(x, last, end)
    y = Sum(head, x, tail)
  })",
                    {f32({3}, {1, 2, 4})}, f32({3}, {6, 7, 9})));
}

// The specification's rule, on numbers.
std::vector<double> sliced(std::int64_t length, std::int64_t start, std::int64_t end,
                           std::int64_t step) {
  const std::int64_t last = step > 0 ? length : length - 1;
  start = std::min(std::max<std::int64_t>(start < 0 ? start + length : start, 0), last);
  end = std::min(std::max<std::int64_t>(end < 0 ? end + length : end, step > 0 ? 0 : -1), last);
  std::vector<double> elements;
  for (std::int64_t i = start; step > 0 ? i < end : i > end; i += step) {
    elements.push_back(static_cast<double>(i));
  }
  return elements;
}

void check_slice(std::int64_t start, std::int64_t end, std::int64_t step) {
  SCOPED_TRACE(fmt::format("[{}:{}:{}]", start, end, step));
  const Module module = import_text(fmt::format(
      R"((float[n] x) => (float y)
         <int64[1] start = {{{}}}, int64[1] end = {{{}}}, int64[1] step = {{{}}}>
         {{ y = Slice(x, start, end, , step) }})",
      start, end, step));
  for (std::int64_t length = 0; length <= 5; ++length) {
    const std::vector<double> expected = sliced(length, start, end, step);
    EXPECT_TRUE(close(run(module, {counting({length})}), f32({std::ssize(expected)}, expected)))
        << length;
  }
}

TEST(OnnxDimensions, SliceClampsForEveryLength) {
  using Limits = std::numeric_limits<std::int64_t>;
  const Extents positions{Limits::min(), -3, -1, 0, 1, 4, Limits::max()};
  for (const std::int64_t start : positions) {
    for (const std::int64_t end : positions) {
      for (const std::int64_t step : {-2, -1, 1, 3}) {
        check_slice(start, end, step);
      }
    }
  }
}

TEST(OnnxDimensions, SliceTakesAPositionOfEitherSign) {
  const Module module = import_text(R"((float[n] x) => (float y)
      <int64[1] four = {4}, int64[1] end = {1000}> {
    length = Shape(x)
    start = Sub(four, length)
    y = Slice(x, start, end)
  })");
  EXPECT_TRUE(close(run(module, {counting({3})}), f32({2}, {1, 2})));
  EXPECT_TRUE(close(run(module, {counting({5})}), f32({1}, {4})));
}

TEST(OnnxDimensions, ReshapeCopiesZerosAndGuardsItsDivision) {
  const Module module =
      import_text("(float[b, n] x) => (float y) <int64[3] to = {0, -1, 2}> { y = Reshape(x, to) }");
  EXPECT_TRUE(close(run(module, {counting({3, 4})}), counting({3, 2, 2})));
  EXPECT_TRUE(raises([&] { run(module, {counting({2, 3})}); }, "as many elements"));
  EXPECT_TRUE(is_refused("(float[4] x) => (float y) <int64[2] s = {-1, -1}> { y = Reshape(x, s) }",
                         "more than one -1"));
}

TEST(OnnxDimensions, ARunRefusesAComputedShapeThatMeansNothing) {
  const Module module = import_text("(float[4] x, int64[2] s) => (float y) { y = Reshape(x, s) }");
  const auto reshape = [&](const Extents& to) {
    return run(module, {counting({4}), Tensor::from(DType::kI64, {2}, to)});
  };
  EXPECT_TRUE(close(reshape({-1, 2}), counting({2, 2})));
  EXPECT_TRUE(raises([&] { reshape({3, -1}); }, "as many elements"));
  for (const Extents& to : {Extents{-1, -1}, Extents{-2, -2}, Extents{4, 0}}) {
    EXPECT_TRUE(raises([&] { reshape(to); }, "must be from 0"));
  }
}

TEST(OnnxDimensions, FollowsSizesThroughFloats) {
  // ceil(n / 7) · 7 and int(n · 1.5)
  const Module module = import_text(R"((float[n] x) => (float y)
      <float seven = {7}, float factor = {1.5}> {
    shape = Shape(x)
    size = Cast<to = 1>(shape)
    ratio = Div(size, seven)
    windows = Ceil(ratio)
    padded = Mul(windows, seven)
    scaled = Mul(size, factor)
    both = Concat<axis = 0>(padded, scaled)
    target = Cast<to = 7>(both)
    y = ConstantOfShape(target)
  })");
  EXPECT_EQ(run(module, {counting({7})}).shape(), (Extents{7, 10}));
  EXPECT_EQ(run(module, {counting({8})}).shape(), (Extents{14, 12}));
}

TEST(OnnxDimensions, FollowsAClippedSizeThroughSharedOperands) {
  // max(n - 3, 0), then x + x - x forty times over.
  std::string nodes;
  for (int i = 0; i < 40; ++i) {
    nodes += fmt::format("t{0} = Add(v{0}, v{0})  v{1} = Sub(t{0}, v{0}) ", i, i + 1);
  }
  const Module module = import_text(fmt::format(R"((float[n] x) => (float y)
      <float zero = {{0}}, float three = {{3}}> {{
    shape = Shape(x)
    size = Cast<to = 1>(shape)
    excess = Sub(size, three)
    v0 = Clip(excess, zero)
    {}
    target = Cast<to = 7>(v40)
    y = ConstantOfShape(target)
  }})",
                                                nodes));
  EXPECT_EQ(run(module, {counting({2})}).size(), 0);
  EXPECT_EQ(run(module, {counting({5})}).size(), 2);
}

TEST(OnnxDimensions, DoesNotFollowFloatsThatRound) {
  // In f32, n / 41 · 41 falls below n for some n.
  const Module rounded = import_text(R"((float[n] x) => (float y) <float k = {41}> {
    shape = Shape(x)
    size = Cast<to = 1>(shape)
    ratio = Div(size, k)
    back = Mul(ratio, k)
    target = Cast<to = 7>(back)
    y = ConstantOfShape(target)
  })");
  EXPECT_TRUE(close(run(rounded, {counting({1})}), Tensor(DType::kF32, {0})));
  EXPECT_TRUE(close(run(rounded, {counting({41})}), Tensor(DType::kF32, {41})));
}

TEST(OnnxDimensions, PadsToAMultipleOrCrops) {
  const auto pad_by = [](std::string_view amount) {
    return import_text(fmt::format(R"((float[n] x) => (float y)
        <int64[1] zero = {{0}}, int64[1] three = {{3}}> {{
      length = Shape(x)
      negated = Neg(length)
      amount = {}
      pads = Concat<axis = 0>(zero, amount)
      y = Pad(x, pads)
    }})",
                                   amount));
  };
  EXPECT_TRUE(
      close(run(pad_by("Mod(negated, three)"), {counting({4})}), f32({6}, {0, 1, 2, 3, 0, 0})));
  const Module to_three = pad_by("Sub(three, length)");
  EXPECT_EQ(result_type(to_three), "f32[3]");
  EXPECT_TRUE(close(run(to_three, {counting({2})}), f32({3}, {0, 1, 0})));
  EXPECT_TRUE(close(run(to_three, {counting({5})}), counting({3})));
}

TEST(OnnxDimensions, AHugeFilledTensorIsNotEvaluated) {
  EXPECT_EQ(ops_of(import_text(R"((float x) => (float y) <int64[2] shape = {800000, 800000}> {
    zeros = ConstantOfShape(shape)
    y = Add(zeros, x)
  })")),
            "broadcast add");
}

}  // namespace
}  // namespace mxc::testing
