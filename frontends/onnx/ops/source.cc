// Ops that make a tensor from attributes and shapes.
#include "ir/ops/source.h"

#include <algorithm>
#include <array>
#include <cmath>

#include "frontends/common/axes.h"
#include "frontends/onnx/ops/float_sizes.h"
#include "frontends/onnx/ops/table.h"
#include "ir/folding.h"
#include "ir/ops/elementwise.h"
#include "ir/ops/layout.h"

namespace mxc::from_onnx {
namespace {

Values constant(Call& call) {
  std::vector<Constant> given;
  if (const auto value = call.find<Constant>("value")) {
    given.push_back(*value);
  }
  if (const auto value = call.find<double>("value_float")) {
    given.emplace_back(Tensor::from(DType::kF32, {}, Reals{*value}));
  }
  if (const auto values = call.find<Reals>("value_floats")) {
    given.emplace_back(Tensor::from(DType::kF32, {std::ssize(*values)}, *values));
  }
  if (const auto value = call.find<std::int64_t>("value_int")) {
    given.emplace_back(Tensor::from(DType::kI64, {}, Integers{*value}));
  }
  if (const auto values = call.find<Integers>("value_ints")) {
    given.emplace_back(Tensor::from(DType::kI64, {std::ssize(*values)}, *values));
  }
  call.require_all_read();
  require(given.size() == 1, "it needs exactly one value, but has {}", given.size());
  return {ops::constant(call.builder(), given.front())};
}

Values constant_of_shape(Call& call) {
  Builder& builder = call.builder();
  const Constant fill = call.find<Constant>("value").value_or(Tensor(DType::kF32, {}));
  return {ops::broadcast(builder, as_scalar(builder, ops::constant(builder, fill)), call.dims(0))};
}

Values shape(Call& call) {
  const Value* x = call.input(0);
  const auto position = [&](std::string_view name, std::int64_t fallback) {
    const std::int64_t given = call.get_integer(name, fallback);
    return std::clamp<std::int64_t>(given < 0 ? given + x->rank() : given, 0, x->rank());
  };
  const std::int64_t start = position("start", 0);
  const std::int64_t end = std::max(position("end", x->rank()), start);
  return {ops::dims(call.builder(), dims_between(x, start, end), {end - start})};
}

Values size(Call& call) {
  return {ops::dims(call.builder(), {element_count(call.input(0)->shape())}, {})};
}

// A scalar input, if it is a dimension: an integer, or a float that was computed from sizes and is
// whole.
std::optional<Dim> whole_number(Call& call, std::size_t index) {
  const Value* value = call.input(index);
  const std::optional<std::vector<Dim>> sizes = is_float(value->dtype())
                                                    ? whole_sizes(call.builder(), value)
                                                    : contents_of(call.scalars(index).front());
  return sizes ? std::optional(sizes->front()) : std::nullopt;
}

// As an i64 scalar. A step of 0 makes the run fail.
Value* computed_range_length(Call& call) {
  const auto scalar = [&](std::size_t index) {
    const Formula x(call.builder(), as_scalar(call.builder(), call.input(index)));
    return is_float(x->dtype()) ? x.widened() : x.cast(DType::kI64);
  };
  const Formula start = scalar(0);
  const Formula delta = scalar(2);
  Formula steps = splat_of(start) == 0 ? scalar(1) : scalar(1) - start;
  if (is_float(steps->dtype())) {
    steps = splat_of(delta) == 1 ? steps : steps.cast(DType::kF64) / delta.cast(DType::kF64);
    steps = steps.apply(ops::kCeil).cast(DType::kI64);
    if (splat_of(delta).value_or(0) == 0) {
      steps = steps / delta.cast(DType::kBool).cast(DType::kI64);
    }
  } else if (splat_of(delta) != 1) {
    steps = (steps + delta - delta.apply(ops::kSign)) / delta;
  }
  return steps.apply(ops::kMax, steps.number(0));
}

// max(⌈(limit - start) / delta⌉, 0)
Dim range_length(Call& call) {
  const auto is_constant_float = [](const Value* value) {
    return is_float(value->dtype()) && constant_of(value) != nullptr;
  };
  if (std::ranges::all_of(call.inputs(), is_constant_float)) {
    const double length =
        std::ceil((call.reals(1).front() - call.reals(0).front()) / call.reals(2).front());
    require(std::abs(length) < 0x1p62, "the range has no finite length");
    return std::max<std::int64_t>(static_cast<std::int64_t>(length), 0);
  }
  const std::optional<Dim> start = whole_number(call, 0);
  const std::optional<Dim> limit = whole_number(call, 1);
  const std::optional<Dim> delta = whole_number(call, 2);
  if (!start || !limit || !delta) {
    return call.block().sizes(computed_range_length(call)).front();
  }
  if (proved(at_most(*delta, -1))) {
    return max(ceil_div(*start - *limit, -*delta), 0);
  }
  call.builder().assume(at_least(*delta, 1), "a step that is not zero");
  return max(ceil_div(*limit - *start, *delta), 0);
}

Values range(Call& call) {
  Builder& builder = call.builder();
  call.require_default("stash_type", 1);
  const Formula start(builder, as_scalar(builder, call.input(0)));
  const Value* limit = as_scalar(builder, call.input(1));
  const Formula delta(builder, as_scalar(builder, call.input(2)));
  require(call.inputs().size() == 3 && limit->dtype() == start->dtype() &&
              delta->dtype() == start->dtype(),
          "it needs three inputs of one type");

  Formula result =
      start.lift(ops::iota(builder, range_length(call))).cast(start.widened()->dtype());
  if (splat_of(delta) != 1) {
    result = result * delta.widened();
  }
  if (splat_of(start) != 0) {
    result = result + start.widened();
  }
  return {result.cast(start->dtype())};
}

Values eye_like(Call& call) {
  Builder& builder = call.builder();
  const Formula x = call.input(0);
  require_rank(x, 2, "the input");
  const std::optional<std::int64_t> code = call.find<std::int64_t>("dtype");
  const Formula rows = x.lift(positions(builder, x->dim(0), 0, 2));
  const Formula offsets = x.lift(positions(builder, x->dim(1), 1, 2)) - rows;
  Value* diagonal = ops::dims(builder, {call.get_integer("k", 0)}, {});
  return {offsets.apply(ops::kEqual, diagonal).cast(code ? to_dtype(*code) : x->dtype())};
}

constexpr auto kConverters = std::to_array<Converter>({
    {"Constant", constant},
    {"ConstantOfShape", constant_of_shape},
    {"EyeLike", eye_like},
    {"Range", range},
    {"Shape", shape},
    {"Size", size},
});

}  // namespace

Converters source_converters() { return kConverters; }

}  // namespace mxc::from_onnx
