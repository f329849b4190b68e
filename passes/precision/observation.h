// What a value held on sample inputs. Its channels lie along its last axis.
#pragma once

#include <algorithm>
#include <cstdint>
#include <memory>
#include <unordered_map>
#include <vector>

#include "ir/graph.h"

namespace mxc {

// Σ xᵢ · xⱼ over the rows, for channels i and j of one block. Blocks keep this smaller than a
// layer's weight; on ResNet-50, the whole matrix rounds the weights hardly any better.
struct ChannelProducts {
  static constexpr std::int64_t kBlock = 256;

  double mean(std::int64_t i, std::int64_t j) const {
    return sums[i][j % kBlock] / static_cast<double>(rows);
  }

  std::vector<std::vector<float>> sums;  // For each channel, with each of its block.
  std::int64_t rows = 0;
};

// For each channel, or for them all if their number is symbolic.
struct ObservedRange {
  // It needs the products.
  double variance(std::int64_t i) const {
    return std::max(products->mean(i, i) - (static_cast<double>(mean[i]) * mean[i]), 0.0);
  }

  std::vector<float> low;
  std::vector<float> high;
  std::vector<float> mean;                          // Optional.
  std::shared_ptr<const ChannelProducts> products;  // Optional, with the mean; all finite.
};
using Observations = std::unordered_map<const Value*, ObservedRange>;

}  // namespace mxc
