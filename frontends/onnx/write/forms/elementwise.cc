// Elementwise ops. They work in whatever order their operands are held.
#include "ir/ops/elementwise.h"

#include <algorithm>
#include <array>

#include "frontends/onnx/write/forms/rewrites.h"
#include "frontends/onnx/write/forms/table.h"
#include "ir/formula.h"
#include "ir/ops/activation.h"
#include "ir/ops/reduction.h"

namespace mxc::to_onnx {
namespace {

constexpr std::int64_t kGeluOpset = 20;

void write_as(Writer& writer, const Node& node, const std::string& op,
              const Settings& settings = {}, std::optional<DType> dtype = std::nullopt) {
  const Axes order = writer.common_order(node);
  Wires inputs;
  for (const Value* operand : node.operands()) {
    inputs.push_back(writer.fetch_aligned(operand, order));
  }
  writer.define(node.result(), writer.emitter().apply(op, inputs, settings, dtype), order);
}

// A string literal as a template's argument.
template <std::size_t kSize>
struct OpName {
  // NOLINTNEXTLINE(modernize-avoid-c-arrays): a literal is such an array.
  consteval OpName(const char (&literal)[kSize]) : letters(std::to_array(literal)) {}

  std::array<char, kSize> letters;
};

template <OpName kName>
void write_plain(Writer& writer, const Node& node) {
  write_as(writer, node, kName.letters.data());
}

template <OpName kName>
void write_test(Writer& writer, const Node& node) {
  write_as(writer, node, kName.letters.data(), {}, DType::kBool);
}

template <OpName kName>
void write_logic(Writer& writer, const Node& node) {
  const std::string prefix = node.result()->dtype() == DType::kBool ? "" : "Bitwise";
  write_as(writer, node, prefix + kName.letters.data());
}

void write_remainder(Writer& writer, const Node& node) {
  write_as(writer, node, "Mod", {{"fmod", 1}});
}

// Runtimes find a norm by the Pow under its mean.
void write_product(Writer& writer, const Node& node) {
  const Value* x = node.operand(0);
  const Value* result = node.result();
  if (x != node.operand(1) || !is_float(x->dtype()) || !result->has_one_use() ||
      !result->uses().front().user->is(ops::kReduce)) {
    write_as(writer, node, "Mul");
    return;
  }
  Emitter& emitter = writer.emitter();
  const Axes order = writer.order_of(x);
  writer.define(
      result, emitter.apply("Pow", {writer.fetch(x, order), emitter.scalar(x->dtype(), 2)}), order);
}

void write_cast(Writer& writer, const Node& node) {
  const Axes order = writer.common_order(node);
  const Wire x = writer.fetch(node.operand(0), order);
  writer.define(node.result(), writer.emitter().cast(x, node.result()->dtype()), order);
}

Values rewrite_relu(Builder& builder, const Node& node, std::int64_t /*opset*/) {
  return is_float(node.result()->dtype()) ? Values{} : decompose(builder, node);
}

// Both formulas are spelt as ONNX Runtime looks for them, which is with a Pow for the cube.
Values rewrite_gelu(Builder& builder, const Node& node, std::int64_t opset) {
  if (opset >= kGeluOpset) {
    return {};
  }
  if (node.get(attr::kGeluForm) == GeluForm::kErf) {
    return decompose(builder, node);
  }
  const Formula x = Formula(builder, node.operand(0)).widened();
  const Formula inner = x + (x.apply(ops::kPow, x.number(3)) * kGeluCubicWeight);
  const Formula gate = (inner * kGeluTanhScale).apply(ops::kTanh) + 1.0;
  return {(x * 0.5 * gate).cast(node.result()->dtype())};
}

void write_gelu(Writer& writer, const Node& node) {
  write_as(writer, node, "Gelu",
           {{"approximate", node.get(attr::kGeluForm) == GeluForm::kErf ? "none" : "tanh"}});
}

constexpr auto kForms = std::to_array<Form>({
    {.op = &ops::kAbs, .write = write_plain<"Abs">},
    {.op = &ops::kAdd, .write = write_plain<"Add">},
    {.op = &ops::kAnd, .write = write_logic<"And">},
    {.op = &ops::kCast, .write = write_cast},
    {.op = &ops::kCeil, .write = write_plain<"Ceil">},
    {.op = &ops::kCos, .write = write_plain<"Cos">},
    {.op = &ops::kDiv, .write = write_plain<"Div">},
    {.op = &ops::kEqual, .write = write_test<"Equal">},
    {.op = &ops::kErf, .write = write_plain<"Erf">},
    {.op = &ops::kExp, .write = write_plain<"Exp">},
    {.op = &ops::kFloor, .write = write_plain<"Floor">},
    {.op = &ops::kGelu, .rewrite = rewrite_gelu, .write = write_gelu},
    {.op = &ops::kIsNan, .write = write_test<"IsNaN">},
    {.op = &ops::kLess, .write = write_test<"Less">},
    {.op = &ops::kLessEqual, .write = write_test<"LessOrEqual">},
    {.op = &ops::kLog, .write = write_plain<"Log">},
    {.op = &ops::kMax, .write = write_plain<"Max">},
    {.op = &ops::kMin, .write = write_plain<"Min">},
    {.op = &ops::kMul, .write = write_product},
    {.op = &ops::kNeg, .write = write_plain<"Neg">},
    {.op = &ops::kNot, .write = write_logic<"Not">},
    {.op = &ops::kOr, .write = write_logic<"Or">},
    {.op = &ops::kPow, .write = write_plain<"Pow">},
    {.op = &ops::kRelu, .rewrite = rewrite_relu, .write = write_plain<"Relu">},
    {.op = &ops::kRem, .write = write_remainder},
    {.op = &ops::kRound, .write = write_plain<"Round">},
    {.op = &ops::kSelect, .write = write_plain<"Where">},
    {.op = &ops::kSigmoid, .write = write_plain<"Sigmoid">},
    {.op = &ops::kSign, .write = write_plain<"Sign">},
    {.op = &ops::kSin, .write = write_plain<"Sin">},
    {.op = &ops::kSqrt, .write = write_plain<"Sqrt">},
    {.op = &ops::kSub, .write = write_plain<"Sub">},
    {.op = &ops::kTanh, .write = write_plain<"Tanh">},
    {.op = &ops::kXor, .write = write_logic<"Xor">},
});

}  // namespace

Forms elementwise_forms() { return kForms; }

}  // namespace mxc::to_onnx
