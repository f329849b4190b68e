// Loops. A body takes the values that are carried round, and yields them again with the same types.
#pragma once

#include <memory>

#include "ir/builder.h"
#include "ir/ops/attributes.h"

namespace mxc::ops {

// for carried... {size}, body(iteration: i64[], carried...) -> (carried..., collected...)
// Runs the body `size` times. The results are the last carried values, and then each collected one,
// stacked along a new first axis.
extern const Op kFor;
// while go, carried..., body(carried...) -> (go, carried...)
// Runs the body for as long as `go`, which is one bool. The results are the last carried values.
extern const Op kWhile;

// A `while` that has run this often raises an Error, so that no model hangs.
inline constexpr std::int64_t kMostIterations = 1'000'000;
[[noreturn]] void fail_endless_loop();

Values for_loop(Builder& builder, const Dim& size, Values carried, std::unique_ptr<Graph> body);
Values while_loop(Builder& builder, Value* go, Values carried, std::unique_ptr<Graph> body);

}  // namespace mxc::ops
