// A program's inputs, and what it assumes of them.
#pragma once

#include <vector>

#include "frontends/torch/graph/scope.h"

namespace mxc::from_torch {

// The types of the inputs that are no constants; an int is an i64 with no axes. The user's names
// for dimensions are not in the archive, so a symbol is named after the first input and axis that
// has it: "ids_1".
std::vector<TensorType> input_types(const Program& program);

// What the program's symbols are worth if it is given `inputs`.
SymbolTable match_symbols(const Program& program, const Objects& inputs);

// Makes each run check the ranges, equalities and guards that the program was exported with.
// Raises an Error if the inputs cannot meet them.
void check_contract(Scope& scope, const Program& program, const Objects& inputs);

}  // namespace mxc::from_torch
