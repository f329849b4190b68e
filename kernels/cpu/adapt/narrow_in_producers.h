// Spares the inputs of narrow products their passes over memory.
#pragma once

#include "ir/graph.h"

namespace mxc::cpu {

// Moves a quantisation or a cast to bf16, with the multiplication by a factor for each channel that
// may precede it, into the kernel that produces the floats; see narrow/narrowing_ops.h. Where no
// producer can take them, the two become one step. Every quantised product must have a kernel.
void narrow_in_producers(Graph& graph);

}  // namespace mxc::cpu
