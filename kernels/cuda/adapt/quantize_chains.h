// Saves the pass over memory between elementwise ops and the `quantize` of their result.
#pragma once

#include "ir/graph.h"

namespace mxc::cuda {

// A `quantize` becomes one `fused` region with the elementwise nodes and regions that only it
// needs, as far as they fit in a program. The passes leave it apart, for the writers to see.
void fuse_quantize_chains(Graph& graph);

}  // namespace mxc::cuda
