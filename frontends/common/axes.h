// Checking, adding, removing and merging axes.
#pragma once

#include <cstdint>

#include "ir/builder.h"

namespace mxc::decompose {

// Counts from the front. Raises an Error for an axis that is out of range or given twice.
std::int64_t normalize_axis(std::int64_t axis, std::int64_t rank);
Axes normalize_axes(Axes axes, std::int64_t rank);

// The axes from `first` up to, but without, `last`.
Axes axis_range(std::int64_t first, std::int64_t last);
Shape dims_between(const Value* x, std::int64_t first, std::int64_t last);

// Raise an Error that names the tensor's `role`.
void require_rank(const Value* x, std::int64_t rank, std::string_view role);
void require_rank_at_least(const Value* x, std::int64_t rank, std::string_view role);

// Reshapes the axes from `first` up to `last` into `dims`.
Value* replace_axes(Builder& builder, Value* x, std::int64_t first, std::int64_t last,
                    const Shape& dims);
Value* merge_axes(Builder& builder, Value* x, std::int64_t first, std::int64_t last);
// Makes one axis into [count, the rest].
Value* split_axis(Builder& builder, Value* x, std::int64_t axis, const Dim& count);
// `axes` are positions in the result.
Value* unsqueeze(Builder& builder, Value* x, const Axes& axes);
Value* squeeze(Builder& builder, Value* x, const Axes& axes);
// Reshapes a vector so that it broadcasts along one axis of a tensor with `rank` axes.
Value* along_axis(Builder& builder, Value* vector, std::int64_t axis, std::int64_t rank);
// 0, 1, ..., size - 1, shaped likewise.
Value* positions(Builder& builder, const Dim& size, std::int64_t axis, std::int64_t rank);
// Reshapes a tensor with one element to have no axes.
Value* as_scalar(Builder& builder, Value* x);

}  // namespace mxc::decompose
