// A graph's structure: order, names, inputs, branches and functions.
#include "ir/interpreter.h"
#include "test/onnx/models.h"

namespace mxc::testing {
namespace {

Tensor flag(bool value) { return tensor(DType::kBool, {}, {value ? 1.0 : 0.0}); }

TEST(OnnxGraph, SortsNodes) {
  EXPECT_TRUE(gives("(float[2] x) => (float y) { y = Sub(b, a)  b = Mul(a, a)  a = Neg(x) }",
                    {f32({2}, {2, 3})}, f32({2}, {6, 12})));
}

TEST(OnnxGraph, SortsAVeryLongChain) {
  constexpr int kLength = 50'000;
  std::string nodes;
  for (int i = kLength; i > 0; --i) {
    nodes += fmt::format("v{} = Identity(v{}) ", i, i - 1);
  }
  EXPECT_TRUE(gives(fmt::format("(float v0) => (float v{}) {{ {} }}", kLength, nodes),
                    {f32({}, {3})}, f32({}, {3})));
}

TEST(OnnxGraph, NamesTheNodeAtFault) {
  const auto refuses = [](std::string_view nodes, std::string_view fragment) {
    return is_refused(fmt::format("(float[2, 3] x) => (float y) {{ {} }}", nodes), fragment);
  };
  EXPECT_TRUE(refuses("[first] a = Add(x, y)  y = Neg(a)", "a cycle: node \"first\" (Add)"));
  EXPECT_TRUE(refuses("y = Neg(y)", "cycle"));
  EXPECT_TRUE(refuses("[n] y = Neg(z)", "node \"n\" (Neg): the value \"z\" is not defined"));
  EXPECT_TRUE(
      refuses("y = Neg(x)  [n] y = Abs(x)", "\"n\" (Abs): the value \"y\" is defined twice"));
  EXPECT_TRUE(refuses("x = Neg(y)", "the value \"x\" is defined twice"));
  EXPECT_TRUE(refuses("z = Neg(x)", "output \"y\": the value \"y\" is not defined"));
  EXPECT_TRUE(refuses("y = Add(x)", "(Add): input 1 is missing"));
  EXPECT_TRUE(refuses("y = Neg(x, x)", "input 1 is not supported"));
  EXPECT_TRUE(refuses("y, z = Neg(x)", "output 1 (\"z\") is not supported"));
  EXPECT_TRUE(refuses("y = Neg<fast = 1>(x)", "the attribute \"fast\" is not supported"));
  EXPECT_TRUE(refuses("y = Concat(x)", "the attribute \"axis\" is missing"));
  EXPECT_TRUE(refuses("y = Softmax<axis = 1.0>(x)", "must be an integer, but it is a float"));
  EXPECT_TRUE(refuses("y = Softmax<axis = 2>(x)", "axis 2 is out of range for rank 2"));
  EXPECT_TRUE(refuses("y = Gelu<approximate = \"fast\">(x)", "approximate=\"fast\" is not"));
  EXPECT_TRUE(refuses("y = MatMul(x, x)", "node \"y\" (MatMul)"));
  EXPECT_TRUE(refuses("y = IsNaN(x)", "declared as f32, but the graph computes bool"));
}

TEST(OnnxGraph, ListsEveryUnsupportedOpAtOnce) {
  EXPECT_TRUE(is_refused(R"((float[2, 2] x, bool c) => (float y) {
      [one] a = ImageDecoder(x)
      [two] b = com.example.Relu(x)
      y = If(c) <then_branch = t () => (float r) { [three] r = ImageDecoder(x) },
                 else_branch = e () => (float r) { r = StringSplit(x) }>
    })",
                         "the model uses 3 unsupported ops:\n"
                         "  ImageDecoder: 2 nodes, such as \"one\"\n"
                         "  StringSplit: 1 node, \"r\"\n"
                         "  com.example.Relu: 1 node, \"two\""));
}

TEST(OnnxGraph, RefusesOpsetsThatItDoesNotKnow) {
  const std::string graph = "(float x) => (float y) { y = Relu(x) }";
  EXPECT_TRUE(is_refused({graph, 6}, "opset 6 is not supported"));
  EXPECT_TRUE(is_refused({graph, 99}, "opset 99 is not supported"));
}

TEST(OnnxGraph, NodesKeepTheirNamesAndDeadOnesGo) {
  const Module module =
      import_text("(float[n] x) => (float y) { [act] a = Relu(x)  unused = Exp(x)  y = Neg(a) }");
  ASSERT_EQ(ops_of(module), "relu neg");
  EXPECT_EQ(module.graph->first()->origin().names().front(), "act");
  EXPECT_EQ(module.graph->first()->next()->origin().names().front(), "y");
}

TEST(OnnxGraph, AnOutputMayBeAnInputOrAnInitializer) {
  const Module module = import_text("(float x) => (float x, float w) <float w = {2}> {}");
  EXPECT_TRUE(close(interpret(module, Tensors{f32({}, {1})}), Tensors{f32({}, {1}), f32({}, {2})}));
  EXPECT_TRUE(is_refused("(float x) => (float y, float y) { y = Neg(x) }", "\"y\""));
}

TEST(OnnxGraph, AnInitializerThatIsAnInputIsFrozenUnlessKept) {
  const OnnxText text = "(float x, float w) => (float y) <float w = {2}> { y = Add(x, w) }";
  const Module frozen = import_text(text);
  EXPECT_EQ(frozen.frozen_inputs, std::vector<std::string>{"w"});
  EXPECT_TRUE(close(run(frozen, {f32({}, {1})}), f32({}, {3})));

  const Module kept = import_text(text, {.kept_inputs = {"w"}});
  EXPECT_TRUE(kept.frozen_inputs.empty());
  EXPECT_TRUE(close(run(kept, {f32({}, {1}), f32({}, {10})}), f32({}, {11})));
  EXPECT_TRUE(raises([&] { import_text(text, {.kept_inputs = {"v"}}); }, "cannot keep \"v\""));
}

TEST(OnnxGraph, ABranchCapturesValuesThatAreDefinedLater) {
  const Module module = import_text(R"((float[n] x, bool c) => (float y) {
      y = If(c) <then_branch = t () => (float r) <float k = {10}> { r = Mul(a, k) },
                 else_branch = e () => (float a) {}>
      a = Neg(x)
    })");
  EXPECT_EQ(ops_of(module), "neg if");
  EXPECT_TRUE(close(run(module, {f32({1}, {2}), flag(true)}), f32({1}, {-20})));
  EXPECT_TRUE(close(run(module, {f32({1}, {2}), flag(false)}), f32({1}, {-2})));
}

// What PyTorch's first exporter makes of x.squeeze(0).
constexpr const char* kSqueezeIfOne = R"((float[n, 2] x) => (float y)
    <int64[1] zero = {0}, int64[1] one = {1}> {
  rows = Shape<end = 1>(x)
  single = Equal(rows, one)
  y = If(single) <then_branch = t () => (float r) { r = Squeeze(x, zero) },
                  else_branch = e () => (float r) { r = Identity(x) }>
})";

TEST(OnnxGraph, InlinesABranchThatTheShapesDecide) {
  EXPECT_EQ(result_type(import_text(kSqueezeIfOne, {.dims = {{"n", {1, 1}}}})), "f32[2]");
  EXPECT_EQ(ops_of(import_text(kSqueezeIfOne, {.dims = {{"n", {2, 9}}}})), "");
  EXPECT_TRUE(is_refused(kSqueezeIfOne, "--dim can settle"));
}

TEST(OnnxGraph, InlinesFunctions) {
  const Module module = import_text(R"((float[2] x) => (float y) {
      [given] a = local.Leak<slope = 0.5>(x)
      y = local.Leak(a)
    }
    <domain: "local", opset_import: ["": 16]>
    Leak <slope: float = 0.25> (p) => (q) { [inner] q = LeakyRelu<alpha: float = @slope>(p) })");
  EXPECT_TRUE(close(run(module, {f32({2}, {-8, 8})}), f32({2}, {-1, 8})));
  EXPECT_EQ(module.graph->first()->origin().names().front(), "given/inner");
}

TEST(OnnxGraph, RefusesARecursiveFunction) {
  EXPECT_TRUE(is_refused(R"((float x) => (float y) { y = local.Again(x) }
    <domain: "local"> Again (p) => (q) { q = local.Again(p) })",
                         "the limit is 64 levels"));
}

TEST(OnnxGraph, SequencesVanish) {
  const Module module = import_text(R"((float[n, 5] x) => (float y)
      <int64 two = {2}, int64 last = {-1}> {
    parts = SplitToSequence<axis = 1>(x, two)
    y = SequenceAt(parts, last)
  })");
  EXPECT_EQ(ops_of(module), "slice");
  EXPECT_TRUE(close(run(module, {counting({2, 5})}), f32({2, 1}, {4, 9})));
}

}  // namespace
}  // namespace mxc::testing
