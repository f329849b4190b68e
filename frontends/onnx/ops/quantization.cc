// Quantisation, and products of 8-bit integers.
#include "ir/ops/quantization.h"

#include <array>

#include "frontends/common/axes.h"
#include "frontends/common/broadcasting.h"
#include "frontends/common/matmul.h"
#include "frontends/onnx/ops/table.h"
#include "frontends/onnx/ops/window.h"
#include "ir/ops/elementwise.h"
#include "ir/ops/gather.h"
#include "ir/ops/layout.h"
#include "ir/ops/source.h"

namespace mxc::from_onnx {
namespace {

bool is_byte(DType dtype) { return dtype == DType::kI8 || dtype == DType::kU8; }

Value* read_bytes(Call& call, std::size_t index) {
  Value* x = call.input(index);
  require(is_byte(x->dtype()), "{} is not supported for input {}", x->dtype(), index);
  return x;
}

// A scale or a zero point, which is null if it is absent. One of a single element has no axes.
Value* read_parameter(Call& call, std::size_t index) {
  Value* x = call.optional_input(index);
  return x != nullptr && element_count(x->shape()) == 1 ? as_scalar(call.builder(), x) : x;
}

Formula read_scale(Call& call, std::size_t index) {
  const Formula given = call.input(index);
  require(is_float(given->dtype()), "a scale of {} is not supported", given->dtype());
  return given.lift(read_parameter(call, index));
}

Value* repeat_over_blocks(Call& call, Value* parameter, std::int64_t block_size) {
  Builder& builder = call.builder();
  const Value* x = call.input(0);
  require(block_size > 0, "block_size must be positive, not {}", block_size);
  require_rank(parameter, x->rank(), "a scale or a zero point for blocks");
  const std::int64_t axis = call.get_axis(1, x->rank());
  builder.assume(equal(parameter->dim(axis), ceil_div(x->dim(axis), block_size)),
                 "a scale and a zero point for each block");
  const Formula elements(builder, ops::iota(builder, x->dim(axis)));
  return ops::gather(builder, parameter, elements / ops::dims(builder, {block_size}, {}), axis);
}

bool is_short(DType dtype) { return dtype == DType::kI16 || dtype == DType::kU16; }

// A parameter of QuantizeLinear or DequantizeLinear, shaped to broadcast to their first input.
Value* along_given_axis(Call& call, Value* parameter) {
  const std::int64_t block_size = call.get_integer("block_size", 0);
  if (parameter == nullptr || parameter->rank() == 0) {
    call.ignore("axis");
    return parameter;
  }
  if (block_size != 0) {
    return repeat_over_blocks(call, parameter, block_size);
  }
  require_rank(parameter, 1, "a scale or a zero point");
  const std::int64_t rank = call.input(0)->rank();
  return along_axis(call.builder(), parameter, call.get_axis(1, rank), rank);
}

DType type_attribute(Call& call, std::string_view name, DType fallback) {
  const std::int64_t code = call.get_integer(name, 0);
  return code == 0 ? fallback : to_dtype(code);
}

Values quantize_linear(Call& call) {
  call.ignore("saturate");  // It concerns the 8-bit floats only.
  const Formula scale = read_scale(call, 1);
  Value* zero_point = along_given_axis(call, read_parameter(call, 2));
  const DType dtype = type_attribute(call, "output_dtype",
                                     zero_point != nullptr ? zero_point->dtype() : DType::kU8);
  require(is_byte(dtype) || is_short(dtype), "quantising to {} is not supported", dtype);
  const DType precision = type_attribute(call, "precision", scale->dtype());
  const Formula x = call.input(0).cast(precision);
  Value* divisor = along_given_axis(call, scale.cast(precision));
  if (is_byte(dtype)) {
    return {ops::quantize(call.builder(), x, divisor, zero_point, dtype)};
  }
  // The cast saturates.
  const Formula steps = (x / divisor).apply(ops::kRound).widened();
  return {(zero_point == nullptr ? steps : steps + x.lift(zero_point).cast(steps->dtype()))
              .cast(dtype)};
}

Values dequantize_linear(Call& call) {
  const auto widen = [&](Value* integers) {
    return integers != nullptr && is_short(integers->dtype())
               ? ops::cast(call.builder(), integers, DType::kI32)
               : integers;
  };
  Value* x = widen(call.input(0));
  x = x->dtype() == DType::kI32 ? x : read_bytes(call, 0);
  const Formula scale = read_scale(call, 1);
  const DType dtype = type_attribute(call, "output_dtype", scale->dtype());
  return {ops::dequantize(call.builder(), x, along_given_axis(call, scale.cast(dtype)),
                          along_given_axis(call, widen(read_parameter(call, 2))))};
}

Values dynamic_quantize_linear(Call& call) {
  Builder& builder = call.builder();
  const Values results = builder
                             .create_node(ops::kQuantizeDynamic, {call.input(0)},
                                          {attr::kGranularity(Granularity::kTensor)})
                             .results();
  return {results[0], as_scalar(builder, results[1]), as_scalar(builder, results[2])};
}

// One side of a product. The zero point may be null.
struct Factor {
  Value* integers = nullptr;
  Value* scale = nullptr;
  Value* zero_point = nullptr;
};

// With a scale of 1 in f64, which holds any sum of an i32.
Factor unscaled_factor(Call& call, std::size_t index) {
  return {.integers = read_bytes(call, index),
          .scale = ops::scalar(call.builder(), DType::kF64, 1),
          .zero_point = read_parameter(call, index + 2)};
}

Factor scaled_factor(Call& call, std::size_t index) {
  return {.integers = read_bytes(call, index),
          .scale = read_scale(call, index + 1).widened(),
          .zero_point = read_parameter(call, index + 2)};
}

Values operands_of(const Factor& x, const Factor& weight, Value* bias = nullptr) {
  return {x.integers, weight.integers, bias,         nullptr,
          x.scale,    weight.scale,    x.zero_point, weight.zero_point};
}

// A vector on the left has an entry for each row.
Factor by_rows(Builder& builder, Factor factor) {
  for (Value** parameter : {&factor.scale, &factor.zero_point}) {
    if (*parameter != nullptr && (*parameter)->rank() == 1) {
      *parameter = unsqueeze(builder, *parameter, {1});
    }
  }
  return factor;
}

bool fits_linear(const Factor& a, const Factor& b) {
  const auto has_rank = [](const Value* parameter, std::int64_t rank) {
    return parameter == nullptr || parameter->rank() == 0 || parameter->rank() == rank;
  };
  const std::int64_t rank = a.integers->rank();
  return b.integers->rank() == 2 && has_rank(b.scale, 1) && has_rank(b.zero_point, 1) &&
         has_rank(a.scale, rank) && has_rank(a.zero_point, rank);
}

// (a - its zero point) · (b - its zero point), in i32.
Value* integer_product(Builder& builder, const Factor& a, const Factor& b) {
  const auto centred = [&](const Factor& factor) -> Value* {
    Value* wide = ops::cast(builder, factor.integers, DType::kI32);
    return factor.zero_point == nullptr
               ? wide
               : elementwise(builder, ops::kSub,
                             {wide, ops::cast(builder, factor.zero_point, DType::kI32)});
  };
  Value* left = centred(a);
  return multiply_matrices(builder, left, centred(b));
}

Values matmul_integer(Call& call) {
  Builder& builder = call.builder();
  const Factor a = by_rows(builder, unscaled_factor(call, 0));
  const Factor b = unscaled_factor(call, 1);
  if (!fits_linear(a, b)) {
    return {integer_product(builder, a, b)};
  }
  return {
      ops::cast(builder, builder.create(ops::kQuantizedLinear, operands_of(a, b)), DType::kI32)};
}

// The ending of QLinearMatMul and QLinearConv.
Value* requantize(Call& call, Value* x) {
  Value* scale = read_scale(call, 6).widened();
  const DType dtype = read_bytes(call, 7)->dtype();
  Value* zero_point = read_parameter(call, 7);
  require(scale->rank() == 0 && zero_point->rank() == 0,
          "more than one scale or zero point for the output is not supported");
  return ops::quantize(call.builder(), x, scale, zero_point, dtype);
}

Values qlinear_matmul(Call& call) {
  Builder& builder = call.builder();
  const Factor a = by_rows(builder, scaled_factor(call, 0));
  const Factor b = scaled_factor(call, 3);
  if (fits_linear(a, b)) {
    return {requantize(call, builder.create(ops::kQuantizedLinear, operands_of(a, b)))};
  }
  const auto real = [&](const Factor& factor) {
    return ops::dequantize(builder, factor.integers, factor.scale, factor.zero_point);
  };
  Value* left = real(a);
  return {requantize(call, multiply_matrices(builder, left, real(b)))};
}

// Gives a channels-last image.
Value* convolve(Call& call, Factor x, const Factor& weight, Value* bias) {
  const Attributes geometry = with(convolution_window(call, weight.integers, false).attributes(),
                                   attr::kGroups(call.get_integer("group", 1)));
  x.integers = ops::to_channels_last(call.builder(), x.integers);
  return call.builder().create(ops::kQuantizedConv, operands_of(x, weight, bias), geometry);
}

Values conv_integer(Call& call) {
  Builder& builder = call.builder();
  const Factor x = unscaled_factor(call, 0);
  Value* sums = convolve(call, x, unscaled_factor(call, 1), nullptr);
  return {ops::to_channels_first(builder, ops::cast(builder, sums, DType::kI32))};
}

Values qlinear_conv(Call& call) {
  Builder& builder = call.builder();
  const Factor x = scaled_factor(call, 0);
  const Factor weight = scaled_factor(call, 3);
  Value* bias = call.optional_input(8);
  if (bias != nullptr) {
    const Formula scale = Formula(builder, x.scale) * weight.scale;
    bias = scale * ops::cast(builder, bias, scale->dtype());
  }
  return {ops::to_channels_first(builder, requantize(call, convolve(call, x, weight, bias)))};
}

constexpr auto kConverters = std::to_array<Converter>({
    {"ConvInteger", conv_integer},
    {"DequantizeLinear", dequantize_linear},
    {"DynamicQuantizeLinear", dynamic_quantize_linear},
    {"MatMulInteger", matmul_integer},
    {"QLinearConv", qlinear_conv},
    {"QLinearMatMul", qlinear_matmul},
    {"QuantizeLinear", quantize_linear},
});

}  // namespace

Converters quantization_converters() { return kConverters; }

}  // namespace mxc::from_onnx
