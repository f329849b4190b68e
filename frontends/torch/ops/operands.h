// PyTorch's rules for operands: type promotion, broadcasting, and axes of tensors that have none.
#pragma once

#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <limits>
#include <string_view>

#include "frontends/common/axes.h"
#include "frontends/common/broadcasting.h"
#include "frontends/common/comparisons.h"
#include "frontends/torch/ops/call.h"

namespace mxc::from_torch {

using namespace decompose;

inline constexpr double kInfinity = std::numeric_limits<double>::infinity();

// The type in which the named tensors and numbers meet, as `torch.result_type` gives it.
DType common_dtype(Call& call, std::initializer_list<std::string_view> names);
// f32 for a 16-bit float, in which PyTorch computes those; otherwise `dtype`.
DType working_dtype(DType dtype);

// Two tensors or numbers, converted, that can meet in an elementwise op.
struct Pair {
  Formula left;
  Formula right;
};
Pair read_pair(Call& call, DType dtype, std::string_view left = "self",
               std::string_view right = "other");

// Whether an argument is a number that is fixed at this value. One that is absent is `fallback`.
bool is_number(Call& call, std::string_view name, double value, double fallback);
// x times an argument that defaults to 1.
Formula scaled_by(Call& call, const Formula& x, std::string_view name);

// A tensor and one of its axes. A tensor with no axes counts as a vector of one element.
struct Along {
  const Dim& length() const { return x->dim(axis); }

  Formula x;
  std::int64_t axis;
};
Along read_along(Call& call, std::int64_t default_axis = 0);
Value* at_least_vector(Builder& builder, Value* x);

// One entry for each of `count` axes. A single entry stands for all, and none for `fallback`.
template <typename List>
List read_list(Call& call, std::string_view name, std::int64_t count, const List& fallback = {}) {
  List list = call.get<List>(name, {});
  list = list.empty() ? fallback : list;
  list = list.size() == 1 ? List(count, list.front()) : list;
  require(std::ssize(list) == count, "{} must have {} entries, not {}", name, count, list.size());
  return list;
}

// What a shape's entry is when the model runs, as a tensor with no axes.
Formula size_value(Builder& builder, const Dim& size, DType dtype = DType::kI64);
Formula filled(Builder& builder, DType dtype, const Shape& shape, double value);
Shape broadcast_shape(Builder& builder, const Values& tensors);

}  // namespace mxc::from_torch
