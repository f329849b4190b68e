// Gathers nodes into the body of one `fused` node.
#pragma once

#include <span>

#include "ir/builder.h"

namespace mxc {

// A `fused` node that computes the result of the chain's first node. Each other node comes after
// all of its users. Scalar constants, and the bodies of `fused` nodes, move into the new body. The
// chain itself stays.
Value* outline(Builder builder, std::span<const Node* const> chain);

// The same for a plug-in's op, which takes exactly these operands. Whatever else the chain reads
// must be made of constants and sizes, and moves into the body.
Value* outline(Builder builder, std::span<const Node* const> chain, const Op& op,
               const Values& operands);

// Whether it is a `fused` node with more than elementwise ops in its body, as a rule may make.
bool is_mixed_fusion(const Node& node);
// Replaces each such node with its body. They have no kernel, so nothing is lost.
void inline_mixed_fusions(Graph& graph);

}  // namespace mxc
