// Python's arithmetic on symbolic numbers. Ints stay dimensions for as long as they can; anything
// else is computed by nodes when the model runs.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "frontends/torch/ops/call.h"
#include "ir/builder.h"

namespace mxc::from_torch {

struct Number {
  Scalar value;
  std::optional<Condition> condition;  // What a comparison of dimensions says.
  std::string source_line;             // Where the user's code took it from a tensor.
};

// Functions go by their names in Python ("floordiv", "sym_max") or in sympy ("FloorDiv", "Max").
bool is_number_function(std::string_view name);
Number compute(Builder& builder, std::string_view function, const Scalars& operands);

// Makes each run check that `truth` holds: by a guard if it is about dimensions, and otherwise by
// an `assert`. `claim` says who assumes what.
void check_when_running(Builder& builder, const Number& truth, const std::string& claim);

}  // namespace mxc::from_torch
