// Symmetric 8-bit weights with a scale for each output channel.
#pragma once

#include <vector>

#include "passes/precision/observation.h"
#include "passes/precision/weights.h"

namespace mxc {

inline constexpr float kLargestWeightInteger = 127;

struct QuantizedWeight {
  Constant integers;  // i8 within ±127, in the weight's own shape.
  Constant scales;    // f32, one for each output channel; 1 for a channel of zeros.
};

// Adding 1.5 · 2²³ leaves no fraction, and so rounds to nearest even without a library call.
inline float round_to_even(float steps) {
  constexpr float kShift = 0x1.8p23F;
  return (steps + kShift) - kShift;
}

// For each output: its largest weight over 127, once those of input channel i are multiplied by
// the factor i.
std::vector<float> weight_steps(const Tensor& weight, const WeightLayout& layout,
                                const std::vector<float>& factors);

// The weights for input channel i are first multiplied by its factor, if there are any factors.
// With the `input`'s products they are rounded with error feedback, and are resident. Otherwise
// each goes to the nearest step, when it is loaded.
QuantizedWeight quantize_weight(const Constant& weight, const WeightLayout& layout,
                                const std::vector<float>& channel_factors = {},
                                const ObservedRange& input = {});

// What rounding the weights takes from each output, for input channels with these means. Inputs
// that are mostly positive, as after a ReLU, make this the larger part of the weights' error.
std::vector<double> mean_shortfall(const Constant& weight, const WeightLayout& layout,
                                   const std::vector<float>& channel_factors,
                                   const QuantizedWeight& quantized,
                                   const std::vector<float>& means);

}  // namespace mxc
