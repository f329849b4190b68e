// Makes a Rule of a definition, like one that is written in C++.
#pragma once

#include "passes/rewrite/rule.h"
#include "passes/rules/definition.h"

namespace mxc::mxrules {

// `fusion_op` is for a rule that has no replacement.
Rule lower(Definition definition, const Op& fusion_op);

}  // namespace mxc::mxrules
