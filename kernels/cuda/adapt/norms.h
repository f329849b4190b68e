// Gives norms the work around them, which then costs no launch and no pass over memory.
#pragma once

#include "ir/graph.h"

namespace mxc::cuda {

// A `layer_norm` or `rms_norm` takes in:
//   - the additions that make its operand, in their own order, and the lookups in tables that they
//     add. The operand may have later users, for which the norm makes it; its parts may not;
//   - casts to f32 of those terms, of its scale and of its shift;
//   - a cast of its result.
void fuse_norm_neighbours(Graph& graph);

}  // namespace mxc::cuda
