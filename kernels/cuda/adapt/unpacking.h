// Packed attention that the fused kernel does not take, such as that with wide heads.
#pragma once

#include "ir/graph.h"

namespace mxc::cuda {

// Pads each sequence of such a node to the longest, for a plain `attention`, which decomposes.
void unpack_refused_attention(Graph& graph);

}  // namespace mxc::cuda
