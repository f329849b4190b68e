// Ops that combine elements along axes.
#pragma once

#include <array>
#include <string_view>

#include "ir/builder.h"
#include "ir/ops/attributes.h"

namespace mxc::attr {
inline constexpr auto kReductions =
    std::to_array<std::string_view>({"sum", "mean", "product", "min", "max"});
inline constexpr AttributeKey<Reduction> kReduction{"kind", kReductions};
inline constexpr AttributeKey<Axes> kAxes{"axes"};
inline constexpr AttributeKey<bool> kLastOfTies{"last_of_ties"};
}  // namespace mxc::attr

namespace mxc::ops {

// reduce x {kind, axes}: the axes, in rising order, stay with size 1. A NaN makes min and max NaN.
// Over no elements, each gives its identity (for min and max, the type's extreme); a mean, 0 / 0.
extern const Op kReduce;
// arg_reduce x {kind, axis, last_of_ties}: the i64 position of the min or max; the axis stays.
// A NaN counts as the extreme.
extern const Op kArgReduce;
// scan x {kind, axis}: element i combines elements 0 to i. The kind is not mean.
extern const Op kScan;

// `axes` may be in any order.
Value* reduce(Builder& builder, Value* x, Reduction kind, Axes axes);
Value* arg_reduce(Builder& builder, Value* x, Reduction kind, std::int64_t axis, bool last_of_ties);
Value* scan(Builder& builder, Value* x, Reduction kind, std::int64_t axis);

}  // namespace mxc::ops
