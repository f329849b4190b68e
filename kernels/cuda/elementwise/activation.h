// The kernel for activation(x + addend) · factor, which needs no program.
#pragma once

#include <optional>

#include "ir/graph.h"
#include "runtime/kernel.h"

namespace mxc::cuda {

// Nothing unless the node, or its `fused` region, is that formula or a part of it, on f16, bf16 or
// f32 operands that all have the result's last axis.
std::optional<Kernel> make_activation_kernel(const Node& node);

}  // namespace mxc::cuda
