#include "frontends/torch/ops/operands.h"

#include <algorithm>
#include <array>

#include "ir/ops/elementwise.h"
#include "ir/ops/layout.h"
#include "ir/ops/source.h"

namespace mxc::from_torch {
namespace {

// Bools, then integers, then floats.
int category(DType dtype) { return is_float(dtype) ? 2 : static_cast<int>(is_integer(dtype)); }

DType promote(DType a, DType b) {
  if (a == b || category(a) != category(b)) {
    return category(a) > category(b) ? a : b;
  }
  if (byte_width(a) == byte_width(b)) {
    require(byte_width(a) == 1 || is_float(a), "{} and {} have no common type", a, b);
    return is_float(a) ? DType::kF32 : DType::kI16;
  }
  return byte_width(a) > byte_width(b) ? a : b;
}

}  // namespace

// Tensors with axes decide. Those without, and after them numbers, count only if they are of a
// higher category.
DType common_dtype(Call& call, std::initializer_list<std::string_view> names) {
  std::array<DType, 3> by_priority{DType::kBool, DType::kBool, DType::kBool};
  for (const std::string_view name : names) {
    if (call.is_tensor(name)) {
      const Formula x = call.tensor(name);
      DType& dtype = by_priority.at(x->rank() > 0 ? 0 : 1);
      dtype = promote(dtype, x->dtype());
    } else {
      const DType dtype = call.get<Scalar>(name).dtype();
      by_priority.back() = promote(by_priority.back(), is_float(dtype) ? DType::kF32 : dtype);
    }
  }
  return *std::ranges::max_element(by_priority, {}, category);
}

DType working_dtype(DType dtype) {
  return dtype == DType::kF16 || dtype == DType::kBF16 ? DType::kF32 : dtype;
}

Pair read_pair(Call& call, DType dtype, std::string_view left, std::string_view right) {
  Builder& builder = call.builder();
  const Values both = stretch(builder, {call.operand(left, dtype), call.operand(right, dtype)});
  return {.left = {builder, both[0]}, .right = {builder, both[1]}};
}

bool is_number(Call& call, std::string_view name, double value, double fallback) {
  return !call.is_tensor(name) && call.get<Scalar>(name, Scalar::real(fallback)).number() == value;
}

Formula scaled_by(Call& call, const Formula& x, std::string_view name) {
  if (is_number(call, name, 1, 1)) {
    return x;
  }
  const Formula wide = x.widened();
  const Op& multiply = x->dtype() == DType::kBool ? ops::kAnd : ops::kMul;
  return wide.apply(multiply, call.operand(name, wide->dtype())).cast(x->dtype());
}

Value* at_least_vector(Builder& builder, Value* x) {
  return x->rank() == 0 ? ops::reshape(builder, x, {1}) : x;
}

Along read_along(Call& call, std::int64_t default_axis) {
  const Formula x(call.builder(), at_least_vector(call.builder(), call.tensor()));
  return {.x = x, .axis = normalize_axis(call.get<std::int64_t>("dim", default_axis), x->rank())};
}

Formula size_value(Builder& builder, const Dim& size, DType dtype) {
  return {builder, Scalar::integer(size).value(builder, dtype)};
}

Formula filled(Builder& builder, DType dtype, const Shape& shape, double value) {
  return {builder, ops::broadcast(builder, ops::scalar(builder, dtype, value), shape)};
}

Shape broadcast_shape(Builder& builder, const Values& tensors) {
  Shape shape;
  for (const Value* tensor : stretch(builder, tensors)) {
    const std::int64_t rank = std::max(tensor->rank(), std::ssize(shape));
    const Shape own = with_rank(tensor->shape(), rank);
    shape = with_rank(shape, rank);
    for (std::int64_t axis = 0; axis < rank; ++axis) {
      if (shape[axis] == 1) {
        shape[axis] = own[axis];
      } else if (own[axis] != 1) {
        builder.assume(equal(shape[axis], own[axis]), "shapes that broadcast");
      }
    }
  }
  return shape;
}

}  // namespace mxc::from_torch
