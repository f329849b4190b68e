// Gathers nodes into the body of one `fused` node.
#pragma once

#include <span>

#include "ir/builder.h"

namespace mxc {

// A `fused` node that computes the result of the chain's first node. Each other node comes after
// all of its users. Scalar constants, and the bodies of `fused` nodes, move into the new body. The
// chain itself stays.
Value* outline(Builder builder, std::span<const Node* const> chain);

}  // namespace mxc
