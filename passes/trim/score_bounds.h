// How far below the other keys a key must be for softmax to give it no weight at all.
#pragma once

#include <optional>

#include "passes/precision/magnitudes.h"

namespace mxc {

// A key at `hidden` or below gets a weight of 0 beside one at `open` or above, whatever their
// scores are. See passes/trim/key_mask.h for levels.
struct LevelLimits {
  double open = 0;
  double hidden = 0;
};

class ScoreBounds {
 public:
  explicit ScoreBounds(const Graph& graph) : graph_(&graph) {}

  // Limits by which a key at -penalty is hidden; nothing if its score could make up for that.
  // Against a penalty of 1e30 or more, scores are taken to be below 1e28. Otherwise they are
  // bounded from the weights.
  std::optional<LevelLimits> limits_for(const Node& attention, double penalty);

 private:
  // Infinite if nothing is proved.
  double bound_of(const Value* value);
  double length_of(const Value* heads);  // Euclidean, along the last axis.
  double bound_of_products(const Node& attention);

  const Graph* graph_;
  std::optional<Magnitudes> magnitudes_;  // Made when first needed, since it reads every weight.
};

}  // namespace mxc
