// Rounds a layer's weights so that their errors cancel on inputs like the observed ones.
#pragma once

#include <vector>

#include "passes/precision/observation.h"
#include "passes/precision/weights.h"

namespace mxc {

// Gives i8 integers within ±127 for weight · factors[channel] / scales[output].
//
// If an output's weights are off by d, its mean squared error is dᵀ H d, where H holds the mean
// products of the inputs. With H = L Lᵀ that is Σₖ (Lₖₖ dₖ + Σ_{j>k} Lⱼₖ dⱼ)². So the weights are
// rounded from the last to the first, each to the step that makes its own term least.
//
// `input` has products, for as many channels as the weight has.
Tensor round_with_feedback(const Tensor& weight, const WeightLayout& layout,
                           const std::vector<float>& factors, const std::vector<float>& scales,
                           const ObservedRange& input);

}  // namespace mxc
