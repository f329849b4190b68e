// Outputs whose padded positions the user has declared unused.
//
// A position is padded if it is masked as a key, for every query of every masked self-attention.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "ir/module.h"
#include "passes/rewrite/log.h"

namespace mxc {

inline constexpr const char* kZeroPadding = "zero-padding";

// Sets those positions to zero in each output that has a row for each token, and records that in
// the module's metadata. Unlike other passes, this changes what the model computes.
void zero_padding(Module& module, RewriteLog& log);

// The names of the outputs to which that was done.
std::vector<std::string> outputs_with_zero_padding(const Module& module);

// What `module` should give on these inputs for its output `name`, where its source gives `output`.
Tensor with_zero_padding(const Module& module, std::span<const Tensor> inputs,
                         const std::string& name, const Tensor& output);

}  // namespace mxc
