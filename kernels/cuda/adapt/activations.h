// Takes the activation out of each `linear`.
#pragma once

#include "ir/graph.h"

namespace mxc::cuda {

// cuBLASLt has no erf GELU, and promises nothing about NaNs or accuracy for the activations that it
// has. The sum is rounded to the node's type before the activation, as in the op's decomposition.
void split_linear_activations(Graph& graph);

}  // namespace mxc::cuda
