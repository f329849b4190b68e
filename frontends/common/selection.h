// Picking elements by their position, by their order or by a mask.
#pragma once

#include <cstdint>

#include "ir/formula.h"

namespace mxc::decompose {

// Counts negative indices from the front. A run raises an Error for one that is out of range.
Formula checked_index(Builder& builder, Value* index, const Dim& length);

// Keeps the elements of each matrix with column - row ≥ diagonal if `upper`, and otherwise those
// with ≤. The others become 0. `diagonal` is an i64 scalar.
Value* keep_triangle(Builder& builder, Value* x, Value* diagonal, bool upper);

struct Picked {
  Value* values = nullptr;
  Value* positions = nullptr;  // i64, along the axis.
};

// Both are stable, and a NaN is larger than any number.
Picked sort(Builder& builder, Value* x, std::int64_t axis, bool descending);
Picked top_k(Builder& builder, Value* x, std::int64_t axis, const Dim& k, bool largest);

// A result whose size depends on a mask takes two steps: the front end binds `count_true` to a
// symbol, and passes that on as `count`. A mask may have any type; what is not zero is true.

// An i64 scalar.
Value* count_true(Builder& builder, Value* mask);
// The row-major positions of the true elements, in rising order: an i64[count].
Value* true_positions(Builder& builder, Value* mask, const Dim& count);
// Row-major positions in a tensor of that shape, as a row for each of its axes: i64[rank, count].
Value* coordinates_of(Builder& builder, Value* positions, const Shape& shape);

}  // namespace mxc::decompose
