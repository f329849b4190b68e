// Keeps narrow weights narrow until a kernel packs them.
#pragma once

#include "ir/graph.h"
#include "kernels/cpu/simd/simd.h"

namespace mxc::cpu {

// That of runtime/expansions.h, for results of f32, which the vector code computes.
void defer_expansions(Graph& graph, const Simd& simd);

}  // namespace mxc::cpu
