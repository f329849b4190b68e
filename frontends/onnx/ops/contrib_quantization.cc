// ONNX Runtime's ops on 8-bit integers. But for the products, each means: dequantise, compute in
// floats, quantise.
#include <array>
#include <utility>

#include "frontends/common/axes.h"
#include "frontends/onnx/ops/contrib.h"
#include "frontends/onnx/ops/table.h"
#include "ir/ops/layout.h"
#include "ir/ops/reduction.h"

namespace mxc::from_onnx {
namespace {

// One side of a product. The zero point may be null.
struct Factor {
  Value* integers = nullptr;
  Value* scale = nullptr;
  Value* zero_point = nullptr;
};

Factor read_factor(Call& call, FactorInputs inputs) {
  return {.integers = call.input(inputs.integers),
          .scale = call.input(inputs.scale),
          .zero_point = call.optional_input(inputs.zero_point)};
}

// With one scale and one zero point.
Factor read_uniform(Call& call, FactorInputs inputs) {
  const Factor x = read_factor(call, inputs);
  for (const Value* parameter : {x.scale, x.zero_point}) {
    require(parameter == nullptr || element_count(parameter->shape()) == 1,
            "more than one scale or zero point for input {} is not supported", inputs.integers);
  }
  return x;
}

// An input that its scale and its zero point follow.
FactorInputs triple_at(std::size_t index) {
  return {.integers = index, .scale = index + 1, .zero_point = index + 2};
}

Formula integer_product(Call& call, const Factor& a, const Factor& b) {
  return standard(call, "MatMulInteger", {a.integers, b.integers, a.zero_point, b.zero_point});
}

Formula scaled(Call& call, const Formula& sums, const Factor& a, const Factor& b) {
  const Formula scale =
      sums.lift(as_scalar(call.builder(), a.scale)).widened() * sums.lift(b.scale).widened();
  return standard(call, "Mul", {sums.cast(scale->dtype()), scale}).cast(a.scale->dtype());
}

Values dynamic_quantize_matmul(Call& call) {
  const Values x = standard_outputs(call, "DynamicQuantizeLinear", {call.input(0)}, {}, 3);
  const Factor a{.integers = x[0], .scale = x[1], .zero_point = x[2]};
  const Factor b = read_factor(call, triple_at(1));
  return {plus_optional(call, scaled(call, integer_product(call, a, b), a, b), 4)};
}

Values matmul_integer_to_float(Call& call) {
  const Formula product = scaled_product(call, {.integers = 0, .scale = 2, .zero_point = 4},
                                         {.integers = 1, .scale = 3, .zero_point = 5});
  return {plus_optional(call, product, 6)};
}

Formula read_real(Call& call, std::size_t index) {
  const Factor x = read_uniform(call, triple_at(index));
  return standard(call, "DequantizeLinear", {x.integers, x.scale, x.zero_point});
}

// To the type of the input `like`. The zero point follows the scale.
Value* requantize(Call& call, Value* x, std::size_t scale, std::size_t like = 0) {
  const Factor y = read_uniform(call, {.integers = like, .scale = scale, .zero_point = scale + 1});
  return standard(call, "QuantizeLinear", {x, y.scale, y.zero_point},
                  {{"output_dtype", element_type_code(y.integers->dtype())}});
}

// alpha · scales · (A · B + C), which stays real if the output has no scale.
Values qgemm(Call& call) {
  Factor a = read_uniform(call, triple_at(0));
  Factor b = read_factor(call, triple_at(3));
  for (const auto& [factor, flag] : {std::pair{&a, "transA"}, {&b, "transB"}}) {
    require_rank(factor->integers, 2, "a factor");
    if (call.get_flag(flag)) {
      factor->integers = ops::transpose_matrices(call.builder(), factor->integers);
    }
  }
  Formula result = scaled(call, integer_product(call, a, b), a, b);
  if (call.has_input(6)) {
    result = standard(call, "Add", {result, scaled(call, call.input(6), a, b)});
  }
  if (const double alpha = call.get_real("alpha", 1); alpha != 1) {
    result = result * alpha;
  }
  return {call.has_input(7) ? requantize(call, result, 7, 8) : result};
}

Values binary(Call& call, std::string_view op) {
  return {requantize(call, standard(call, op, {read_real(call, 0), read_real(call, 3)}), 6)};
}

Values unary(Call& call, std::string_view op, const SourceAttributes& attributes = {}) {
  return {requantize(call, standard(call, op, {read_real(call, 0)}, attributes), 3)};
}

Values leaky_relu(Call& call) {
  return unary(call, "LeakyRelu", {{"alpha", call.get_real("alpha", 0.01F)}});
}

Values concat(Call& call) {
  Values parts{read_real(call, 2)};
  for (std::size_t index = 5; call.has_input(index); index += 3) {
    parts.push_back(read_real(call, index));
  }
  Value* whole = standard(call, "Concat", parts, {{"axis", call.get<std::int64_t>("axis")}});
  return {requantize(call, whole, 0, 2)};
}

Values global_average_pool(Call& call) {
  const Formula x = read_real(call, 0);
  require_rank_at_least(x, 3, "the input");
  const std::int64_t first = call.get_flag("channels_last") ? 1 : 2;
  const Axes axes = axis_range(first, first + x->rank() - 2);
  return {requantize(call, ops::reduce(call.builder(), x, Reduction::kMean, axes), 3)};
}

Values average_pool(Call& call) {
  call.require_default("channels_last", 0);
  SourceAttributes attributes;
  pass_on<std::string>(call, "auto_pad", attributes);
  for (const std::string_view name : {"ceil_mode", "count_include_pad"}) {
    pass_on<std::int64_t>(call, name, attributes);
  }
  for (const std::string_view name : {"kernel_shape", "pads", "strides"}) {
    pass_on<Integers>(call, name, attributes);
  }
  return unary(call, "AveragePool", attributes);
}

constexpr auto kConverters = std::to_array<Converter>({
    {"com.microsoft.DynamicQuantizeMatMul", dynamic_quantize_matmul},
    {"com.microsoft.MatMulIntegerToFloat", matmul_integer_to_float},
    {"com.microsoft.QGemm", qgemm},
    {"com.microsoft.QLinearAdd", [](Call& call) { return binary(call, "Add"); }},
    {"com.microsoft.QLinearAveragePool", average_pool},
    {"com.microsoft.QLinearConcat", concat},
    {"com.microsoft.QLinearGlobalAveragePool", global_average_pool},
    {"com.microsoft.QLinearLeakyRelu", leaky_relu},
    {"com.microsoft.QLinearMul", [](Call& call) { return binary(call, "Mul"); }},
    {"com.microsoft.QLinearSigmoid", [](Call& call) { return unary(call, "Sigmoid"); }},
});

}  // namespace

Formula scaled_product(Call& call, FactorInputs a, FactorInputs b) {
  const Factor left = read_uniform(call, a);
  const Factor right = read_factor(call, b);
  return scaled(call, integer_product(call, left, right), left, right);
}

Converters contrib_quantization_converters() { return kConverters; }

}  // namespace mxc::from_onnx
