// The max pools of quantised models.
#pragma once

#include "ir/graph.h"

namespace mxc::cpu {

// Runs a max pool of 8-bit integers on the f32 kernel, between two casts, which are exact.
void widen_byte_pools(Graph& graph);

}  // namespace mxc::cpu
