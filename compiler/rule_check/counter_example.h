// A counter-example as a module that carries its own inputs, and how `mxc-opt` runs one again.
#pragma once

#include <span>
#include <string>
#include <string_view>

#include "ir/module.h"
#include "passes/pipeline.h"

namespace mxc::rule_check {

// "f32[2] [1, nan]"
std::string tensor_text(const Tensor& tensor);

// Puts each input in the metadata, as `"check.NAME" = "f32[2] [1, nan]"`. As constants they would
// be folded, or would change what the rule matches.
Module with_inputs(const Module& source, std::span<const Tensor> inputs);
bool has_inputs(const Module& module);

// Raises an Error of kind kCheck if `check-rules` would tell the two apart on the source's inputs.
void check_on_own_inputs(const Module& source, const Module& rewritten);

// A pass that makes the first rewrite of this rule, and no other. A user's rule hides a built-in
// one of its name. Raises an Error if there is neither.
Pass single_rewrite(const PassSet& passes, std::string_view rule);

}  // namespace mxc::rule_check
