// The CPU narrows floats inside the kernels that produce them, and changes no bit by it.
#include <fmt/format.h>
#include <gtest/gtest.h>

#include <algorithm>
#include <array>
#include <limits>
#include <variant>

#include "ir/interpreter.h"
#include "ir/text/parser.h"
#include "kernels/cpu/backend.h"
#include "runtime/plan.h"
#include "runtime/session.h"
#include "test/kernels/guarded_backend.h"
#include "test/kernels/suite.h"
#include "test/support/tensors.h"

namespace mxc::testing {
namespace {

using Names = std::vector<std::string_view>;

std::shared_ptr<const Model> model_of(const std::string& text,
                                      std::shared_ptr<const Backend> backend) {
  return std::make_shared<const Model>(parse(text), guarded(std::move(backend)));
}

Names ops_of(const Model& model) {
  Names names;
  for (const Step& step : model.plan().steps) {
    if (const auto* call = std::get_if<Call>(&step)) {
      names.push_back(call->op);
    }
  }
  return names;
}

// The last instruction set has the dot products for bytes and bf16.
Names ops_of(const char* arguments, const char* body) {
  return ops_of(
      *model_of(fmt::format("graph({}) {{ {} }}", arguments, body), backends_under_test().back()));
}

// Each defines %y, whose rows have {0} elements.
struct Producer {
  const char* op;
  const char* arguments;
  const char* body;
};

constexpr auto kProducers = std::to_array<Producer>({
    {"layer_norm", "%x: f32[2, n, {0}], %r: f32[2, n, {0}], %g: f32[{0}], %b: f32[{0}]",
     "%y = layer_norm %x, %g, %b, %r {{epsilon = 1e-5}}"},
    {"rms_norm", "%x: f32[{0}], %g: f32[{0}]", "%y = rms_norm %x, %g {{epsilon = 1e-5}}"},
    {"silu_gate", "%x: f32[n, 400], %up: f32[n, {0}]",
     R"(%gate = slice %x {{axis = 1, start = 3, size = {0}, step = 1}}
        %y = silu_gate %gate, %up)"},
    {"quantized_linear", "%q: u8[n, 36], %r: f32[n, {0}], %b: f32[{0}], %z: u8[n, 1]",
     R"(%w = constant i8[36, {0}] random(1, -127, 127)  %s = constant f32[] [0.04]
        %y = quantized_linear %q, %w, %b, %r, %s, %s, %z {{activation = gelu}})"},
    {"quantized_conv", "%q: u8[n, 1, 1, 8], %r: f32[n, 1, 1, {0}]",
     R"(%w = constant i8[{0}, 8, 2, 2] random(1, -127, 127)  %s = constant f32[] [0.06]
        %z = constant u8[] [2]
        %y = quantized_conv %q, %w, none, %r, %s, %s, %z {{activation = relu, groups = 1,
             strides = [1, 1], dilations = [1, 1], pads_before = [1, 0], pads_after = [0, 1]}})"},
    {"exp", "%x: f32[n, {0}]", "%y = exp %x"},
});

// Each reads %y.
struct Narrower {
  const char* body;
  const char* results;
  bool by_row = false;
  bool has_factors = false;
};

constexpr auto kNarrowers = std::to_array<Narrower>({
    {.body = "%0 = quantize %y, %step {dtype = i8}", .results = "%0"},
    {.body = "%e = mul %y, %factors  %0 = quantize %e, %step, %zero {dtype = u8}",
     .results = "%0",
     .has_factors = true},
    {.body = "%0, %1, %2 = quantize_dynamic %y {per = row}",
     .results = "%0, %1, %2",
     .by_row = true},
    {.body = "%e = mul %factors, %y  %0, %1, %2 = quantize_dynamic %e {per = row}",
     .results = "%0, %1, %2",
     .by_row = true,
     .has_factors = true},
    {.body = "%0 = cast %y {dtype = bf16}", .results = "%0"},
});

std::string expected_op(const Producer& producer, const Narrower& narrower) {
  const std::string op = producer.op;
  if (op == "exp" || (op.starts_with("quantized") && narrower.by_row)) {
    return narrower.has_factors ? "narrow" : op;
  }
  return op + "+narrow";
}

Tensors inputs_with_a_nan(const Module& module, std::int64_t rows, Random& random) {
  Tensors inputs = random_inputs(module, {{"n", rows}}, random);
  const auto floats = std::ranges::find(inputs, DType::kF32, &Tensor::dtype);
  if (rows > 1 && floats->rank() > 1) {
    std::vector<double> values = floats->values<double>();
    values.at(5) = std::numeric_limits<double>::quiet_NaN();
    *floats = f32(floats->shape(), values);
  }
  return inputs;
}

void check(const Producer& producer, const Narrower& narrower, std::int64_t columns,
           const std::shared_ptr<const Backend>& backend) {
  const std::string start =
      fmt::format("graph({}) {{ {}", fmt::format(fmt::runtime(producer.arguments), columns),
                  fmt::format(fmt::runtime(producer.body), columns));
  const std::string end = fmt::format(
      "%step = constant f32[] [0.013]  %zero = constant u8[] [77]  "
      "%factors = constant f32[{}] random(2, 0.5, 2)  {}  yield {}",
      columns, narrower.body, narrower.results);
  const auto alone = model_of(start + " yield %y }", backend);
  const auto dropping = model_of(fmt::format("{} {} }}", start, end), backend);
  const auto keeping = model_of(fmt::format("{} {}, %y }}", start, end), backend);
  SCOPED_TRACE(backend->name() + '\n' + keeping->plan_text());
  EXPECT_EQ(std::ranges::count(ops_of(*dropping), expected_op(producer, narrower)), 1);
  EXPECT_EQ(ops_of(*keeping), ops_of(*dropping));
  const Module reference = parse(fmt::format(
      "graph(%y: {}) {{ {}, %y }}", alone->module().graph->results().front()->type(), end));

  const SessionOptions options{.threads = 3, .replay = false};
  Random random(1);
  for (const std::int64_t rows : {0, 1, 23}) {
    const Tensors inputs = inputs_with_a_nan(alone->module(), rows, random);
    Tensors expected = interpret(reference, Session(alone, options).run(inputs));
    EXPECT_TRUE(close(Session(keeping, options).run(inputs), expected)) << rows << " rows";
    expected.pop_back();
    EXPECT_TRUE(close(Session(dropping, options).run(inputs), expected)) << rows << " rows";
  }
}

TEST(Narrowing, GivesTheBitsOfSeparateSteps) {
  for (const std::shared_ptr<const Backend>& backend : backends_under_test()) {
    for (const Producer& producer : kProducers) {
      for (const Narrower& narrower : kNarrowers) {
        for (const std::int64_t columns : {9, 275}) {
          check(producer, narrower, columns, backend);
        }
      }
    }
  }
}

TEST(Narrowing, LeavesWhatItCannotProve) {
  const auto after_norm = [](const char* body) {
    return ops_of("%x: f32[16, 16], %variable: f32[]",
                  fmt::format(R"(%y = rms_norm %x {{epsilon = 1e-5}}  %step = constant f32[] [0.1]
                      %by_column = constant f32[16] random(1, 1, 2)
                      %by_row = constant f32[16, 1] random(1, 1, 2)  {})",
                              body)
                      .c_str());
  };
  EXPECT_EQ(after_norm("%0 = quantize %y, %variable {dtype = u8}  yield %0"),
            (Names{"rms_norm", "quantize"}));
  EXPECT_EQ(after_norm("%0 = quantize %y, %by_column {dtype = u8}  yield %0"),
            (Names{"rms_norm", "quantize"}));
  EXPECT_EQ(after_norm("%0, %1, %2 = quantize_dynamic %y {per = tensor}  yield %0"),
            (Names{"rms_norm", "quantize_dynamic"}));
  EXPECT_EQ(after_norm("%e = mul %y, %by_row  %0 = quantize %e, %step {dtype = u8}  yield %0"),
            (Names{"rms_norm", "mul", "quantize"}));
  EXPECT_EQ(
      after_norm("%e = mul %y, %by_column  %0 = quantize %e, %step {dtype = u8}  yield %0, %e"),
      (Names{"rms_norm", "mul", "quantize"}));
  EXPECT_EQ(ops_of("%gate: f32[16], %up: f32[4, 16]",
                   "%y = silu_gate %gate, %up  "
                   "%0, %1, %2 = quantize_dynamic %y {per = row}  yield %0"),
            (Names{"silu_gate", "quantize_dynamic"}));
}

TEST(Narrowing, BFloatProductsPassOnBFloats) {
  EXPECT_EQ(ops_of("%x: bf16[n, 4, 4, 16]", R"(
      %filters = constant bf16[16, 16, 2, 2] random(1)  %w = constant bf16[16, 16] random(2)
      %0 = conv %x, %filters {groups = 1, strides = [1, 1], dilations = [1, 1],
                              pads_before = [0, 0], pads_after = [0, 0]}
      %1 = linear %0, %w  %2 = layer_norm %1 {epsilon = 1e-5}  %3 = linear %2, %w  yield %3)"),
            (Names{"bf16_conv", "bf16_linear", "layer_norm+narrow", "bf16_linear"}));
}

}  // namespace
}  // namespace mxc::testing
