// Ops that make a tensor from numbers. One that PyTorch leaves uninitialised is zeros.
#include "ir/ops/source.h"

#include <array>
#include <cmath>

#include "frontends/torch/ops/operands.h"
#include "frontends/torch/ops/table.h"
#include "ir/ops/elementwise.h"
#include "ir/ops/layout.h"

namespace mxc::from_torch {
namespace {

// The recorded type has the last word: it also reflects the default dtype of the exporting process.
DType read_dtype(Call& call) {
  for (const std::string_view name : {"dtype", "pin_memory", "stride", "physical_layout"}) {
    call.ignore(name);
  }
  return call.result_dtype();
}

// `self` gives its shape where there is no size.
Shape read_shape(Call& call) {
  call.ignore("self");
  return call.has("size") ? call.get<Shape>("size") : call.tensor()->shape();
}

template <int kValue>
Values constant(Call& call) {
  const Shape shape = read_shape(call);
  return {filled(call.builder(), read_dtype(call), shape, kValue)};
}

Values full(Call& call) {
  const Shape shape = read_shape(call);
  Value* value = call.operand(call.has("value") ? "value" : "fill_value", read_dtype(call));
  return {ops::broadcast(call.builder(), value, shape)};
}

Values scalar_tensor(Call& call) { return {call.operand("s", read_dtype(call))}; }

// An int, or a float that is a whole number.
std::optional<Dim> whole_number(const Scalar& scalar) {
  const std::optional<double> number = scalar.number();
  if (scalar.dim() || !number || std::abs(*number) > 0x1p53 || std::trunc(*number) != *number) {
    return scalar.dim();
  }
  return Dim(static_cast<std::int64_t>(*number));
}

// ⌈(end - start) / step⌉
Dim range_length(Call& call, const Scalar& start, const Scalar& end, const Scalar& step) {
  Builder& builder = call.builder();
  require(step.number() != 0, "the step is 0");
  const std::optional<Dim> first = whole_number(start);
  const std::optional<Dim> last = whole_number(end);
  const std::optional<Dim> stride = whole_number(step);
  if (first && last && stride) {
    const std::int64_t sign = proved(at_most(*stride, 0)) ? -1 : 1;
    builder.assume(at_least(*stride * sign, 1), "a step that is not 0");
    return max(ceil_div((*last - *first) * sign, *stride * sign), 0);
  }
  if (const std::optional<Shape> recorded = call.site().result_shape(0)) {
    require(recorded->size() == 1, "its result must be a vector");
    return recorded->front();
  }
  const Formula span =
      Formula(builder, end.value(builder, DType::kF64)) - start.value(builder, DType::kF64);
  const Formula length = (span / step.value(builder, DType::kF64)).apply(ops::kCeil);
  return call.site().bind_size(length.cast(DType::kI64), kAnySize.high);
}

Values range(Call& call) {
  Builder& builder = call.builder();
  const DType dtype = read_dtype(call);
  const auto start = call.get<Scalar>("start", {});
  const auto step = call.get<Scalar>("step", Scalar::integer(1));
  const Dim length = range_length(call, start, call.get<Scalar>("end"), step);
  const bool is_whole = !is_float(dtype) || (whole_number(start) && whole_number(step));
  const DType exact = is_whole ? DType::kI64 : DType::kF64;
  Formula values = Formula(builder, ops::iota(builder, length)).cast(exact);
  values = step.number() == 1 ? values : values * step.value(builder, exact);
  values = start.number() == 0 ? values : values + start.value(builder, exact);
  return {values.cast(dtype)};
}

// Each half is measured from its own end, so that both ends are exact.
Values linspace(Call& call) {
  Builder& builder = call.builder();
  const DType dtype = read_dtype(call);
  const Dim count = call.get<Dim>("steps");
  const auto end_point = [&](std::string_view name) {
    return call.operand(name, dtype).cast(DType::kF64);
  };
  const Formula start = end_point("start");
  const Formula end = end_point("end");
  const Formula last = size_value(builder, max(count - 1, 1), DType::kF64);
  const Formula step = (end - start) / last;
  const Formula index = start.lift(ops::iota(builder, count)).cast(DType::kF64);
  const Formula is_early = (index * 2.0).apply(ops::kLess, last);
  return {
      choose(builder, is_early, start + (step * index), end - (step * (last - index))).cast(dtype)};
}

Values eye(Call& call) {
  Builder& builder = call.builder();
  const Dim height = call.get<Dim>("n");
  const Dim width = call.get<Dim>("m", height);
  const Formula rows(builder, positions(builder, height, 0, 2));
  return {rows.apply(ops::kEqual, ops::iota(builder, width)).cast(read_dtype(call))};
}

Values shape_as_tensor(Call& call) {
  const Formula x = call.tensor();
  return {ops::dims(call.builder(), x->shape(), {x->rank()})};
}

constexpr auto kConverters = std::to_array<Converter>({
    {"_shape_as_tensor", shape_as_tensor},
    {"arange", range},
    {"empty", constant<0>},
    {"empty_like", constant<0>},
    {"empty_permuted", constant<0>},
    {"empty_strided", constant<0>},
    {"eye", eye},
    {"fill", full},
    {"full", full},
    {"full_like", full},
    {"linspace", linspace},
    {"new_empty", constant<0>},
    {"new_empty_strided", constant<0>},
    {"new_full", full},
    {"new_ones", constant<1>},
    {"new_zeros", constant<0>},
    {"ones", constant<1>},
    {"ones_like", constant<1>},
    {"scalar_tensor", scalar_tensor},
    {"zero", constant<0>},
    {"zeros", constant<0>},
    {"zeros_like", constant<0>},
});

}  // namespace

Converters source_converters() { return kConverters; }

}  // namespace mxc::from_torch
