// Keeps narrow weights narrow until a kernel packs them.
#pragma once

#include <functional>

#include "ir/graph.h"

namespace mxc {

// Computes a node's result from its operands, on any thread, after the node is gone.
using Expansion = std::function<Tensor(const Tensors& operands)>;
// For a `cast` or a `dequantize` of constants. An empty function leaves the node as it is.
using ExpansionOf = std::function<Expansion(const Node& node)>;

// A gather from such a node reads the narrow table and expands only its rows. For all other users
// the node becomes a deferred constant, so that no run repeats it.
void defer_expansions(Graph& graph, const ExpansionOf& expansion_of);

}  // namespace mxc
