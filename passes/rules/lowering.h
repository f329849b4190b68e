// Makes a Rule of a definition, like one that is written in C++.
#pragma once

#include <string_view>

#include "passes/rewrite/rule.h"
#include "passes/rules/definition.h"

namespace mxc::mxrules {

// `fusion_op` is for a rule that has no replacement.
Rule lower(Definition definition, const Op& fusion_op);

// A refusal without the part that says what the node has, so that like ones are equal.
std::string_view without_finding(std::string_view refusal);

}  // namespace mxc::mxrules
