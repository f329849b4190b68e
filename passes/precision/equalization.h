// Shares the differences between a layer's input channels out among its input and its weight.
#pragma once

#include <cstdint>
#include <vector>

#include "passes/precision/observation.h"
#include "passes/precision/weights.h"

namespace mxc {

// Where the 8-bit steps of a layer's input lie.
enum class InputGrid : std::uint8_t {
  kPerToken,   // Between each token's extremes.
  kStatic,     // Between the observed extremes.
  kSymmetric,  // Around 0, up to the largest observed magnitude.
};

// The distance between a static grid's steps, once the channels are divided by their `factors`,
// if there are any. It is 0 for an input of zeros.
struct StaticSteps {
  static StaticSteps of(const ObservedRange& range, const std::vector<float>& factors,
                        InputGrid grid);

  double low = 0;  // The least value that they cover; at most 0.
  double step = 0;
};

// One scale for all input channels leaves the small ones few steps. Dividing a channel by a factor,
// and multiplying its weights by it, changes no product. The result has a factor for each channel,
// or is empty if they are not worth the extra op.
std::vector<float> equalizing_factors(const Constant& weight, const WeightLayout& layout,
                                      const ObservedRange& range, InputGrid grid);

}  // namespace mxc
