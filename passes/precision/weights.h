// Reads an f32 weight by channel, whichever way it lies.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "ir/graph.h"

namespace mxc {

// A weight is [outputs, channels / groups, taps], or else [channels, outputs].
struct WeightLayout {
  // For a linear, or a convolution that is not transposed.
  static WeightLayout of(const Node& layer);

  std::int64_t group_channels() const { return channels / groups; }
  std::int64_t group_outputs() const { return outputs / groups; }
  // The number of weights that each output sums over.
  std::int64_t depth() const { return group_channels() * taps; }
  // In elements. The channel is one of the output's group.
  std::int64_t offset(std::int64_t output, std::int64_t channel, std::int64_t tap) const {
    return outputs_first ? (output * depth()) + (channel % group_channels() * taps) + tap
                         : (channel * outputs) + output;
  }

  std::int64_t outputs = 0;
  std::int64_t channels = 0;  // Of the input.
  std::int64_t groups = 1;
  std::int64_t taps = 1;
  bool outputs_first = true;
};

inline std::span<const float> floats(const Tensor& tensor) {
  return {reinterpret_cast<const float*>(tensor.data()), static_cast<std::size_t>(tensor.size())};
}

// Calls `visit(output, channel, element)` in the order of memory.
template <typename Visit>
void for_each_weight(const Tensor& weight, const WeightLayout& layout, const Visit& visit) {
  const float* element = floats(weight).data();
  if (layout.outputs_first) {
    const std::int64_t width = layout.group_channels();
    for (std::int64_t output = 0; output < layout.outputs; ++output) {
      const std::int64_t first = output / layout.group_outputs() * width;
      for (std::int64_t channel = first; channel < first + width; ++channel) {
        for (std::int64_t tap = 0; tap < layout.taps; ++tap) {
          visit(output, channel, *element++);
        }
      }
    }
  } else {
    for (std::int64_t channel = 0; channel < layout.channels; ++channel) {
      for (std::int64_t output = 0; output < layout.outputs; ++output) {
        visit(output, channel, *element++);
      }
    }
  }
  weight.release_pages();
}

// Of an f32 constant. A NaN counts as infinite.
double largest_magnitude(const Constant& constant);

}  // namespace mxc
