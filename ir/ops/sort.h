// Ordering elements.
#pragma once

#include "ir/builder.h"
#include "ir/ops/attributes.h"

namespace mxc::attr {
inline constexpr AttributeKey<bool> kDescending{"descending"};
}  // namespace mxc::attr

namespace mxc::ops {

// arg_sort x {axis, descending}: the i64 positions that gather_elements takes to sort x along the
// axis. Equal elements keep their order in both directions, and a NaN is larger than any number.
extern const Op kArgSort;

Value* arg_sort(Builder& builder, Value* x, std::int64_t axis, bool descending = false);

}  // namespace mxc::ops
