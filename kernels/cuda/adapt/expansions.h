// Expands narrow weights once, when they are uploaded, and gathers from narrow tables.
#pragma once

#include "ir/graph.h"

namespace mxc::cuda {

// That of runtime/expansions.h, for all types. The interpreter computes the results.
void defer_expansions(Graph& graph);

}  // namespace mxc::cuda
