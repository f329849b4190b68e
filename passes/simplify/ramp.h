// Integer tensors whose elements are linear in their own position, as `arange` arithmetic makes.
#pragma once

#include <optional>

#include "ir/graph.h"

namespace mxc {

// The element at `index` is offset + index · strides. An axis of size 1 has stride 0.
struct Ramp {
  Dim offset;
  Shape strides;
};

// Nothing unless `value` is an i64 tensor that provably is one, and never wraps.
std::optional<Ramp> ramp_of(const Value* value);

// The ramp of a - b, for operands that broadcast to `shape`.
std::optional<Ramp> ramp_of_difference(const Value* a, const Value* b, const Shape& shape);

// The extreme elements of a ramp of this shape, if it has any.
struct Extremes {
  Dim least;
  Dim greatest;
};
std::optional<Extremes> extremes(const Ramp& ramp, const Shape& shape);

// Whether every element provably fits in an i64.
bool is_bounded(const Ramp& ramp, const Shape& shape);

// Whether the elements, in row-major order, rise by one each time.
bool is_consecutive(const Ramp& ramp, const Shape& shape);

}  // namespace mxc
