// Slices as Python has them, and splitting.
#pragma once

#include <cstdint>
#include <vector>

#include "ir/builder.h"

namespace mxc::decompose {

// x[start:end:step] along an axis: negative positions count from the end, and all are clamped.
Value* slice_axis(Builder& builder, Value* x, std::int64_t axis, const Dim& start, const Dim& end,
                  std::int64_t step);
Values split_into(Builder& builder, Value* x, std::int64_t axis, const std::vector<Dim>& sizes);
// `count` parts of this size, but for the last, which takes the rest.
std::vector<Dim> chunk_sizes(const Dim& length, const Dim& size, std::int64_t count);

}  // namespace mxc::decompose
