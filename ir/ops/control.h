// Ops that own or end a region.
#pragma once

#include <memory>

#include "ir/builder.h"

namespace mxc::ops {

// yield results...: ends a graph.
extern const Op kYield;
// if condition, then, else: the condition is one bool. The regions have no arguments, and yield
// the same types.
extern const Op kIf;
// fused operands..., body: means its body, an isolated region with an argument for each operand.
extern const Op kFused;

// Whether it is `fused`, or a plug-in's op that means the same and has a kernel of its own.
inline bool is_fusion(const Op& op) { return op.traits.isolated; }

void yield(Builder& builder, Values results);
Values if_else(Builder& builder, Value* condition, std::unique_ptr<Graph> then_region,
               std::unique_ptr<Graph> else_region);
Values fused(Builder& builder, Values operands, std::unique_ptr<Graph> body);

}  // namespace mxc::ops
