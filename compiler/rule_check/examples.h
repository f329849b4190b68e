// Examples for the built-in rules that look far beyond their patterns. They are in examples.mxir.
#pragma once

#include <string_view>
#include <vector>

#include "compiler/rule_check/palette.h"
#include "ir/builder.h"
#include "ir/module.h"

namespace mxc::rule_check {

std::vector<const Module*> examples_for(std::string_view rule);

// Whether its metadata says that the rule is meant only for ordinary values.
bool needs_ordinary_values(const Module& example);

// Copies an example with other sizes and types, and with a few changes that may make it a near
// miss. Returns its result. Raises an Error if the changes do not fit together.
Value* vary_example(const Module& example, Palette& palette, Builder& builder);

}  // namespace mxc::rule_check
