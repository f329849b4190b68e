// Brings a module down to the ops that a back end has kernels for.
#pragma once

#include <vector>

#include "ir/module.h"
#include "runtime/backend.h"

namespace mxc {

// The nodes that need a kernel, in order, inside control flow too.
std::vector<const Node*> kernel_nodes(const Graph& graph);

// Whether the node needs a kernel. The runtime itself handles constants, views and control flow.
bool needs_kernel(const Node& node);

// The back end's adapted copy, with each composite that it refuses replaced by its decomposition.
// What it still refuses are primitives, which will run on their reference evaluators. If the back
// end allows no fallback, this raises one Error that lists them all.
Module legalize(const Module& module, const Backend& backend);

}  // namespace mxc
