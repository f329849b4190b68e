// Compares two forms of one model node by node, to show where their difference arises and grows.
#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "compiler/observer.h"
#include "compiler/options.h"
#include "ir/module.h"

namespace mxc {

struct NodeError {
  // How much the error grows here; 0 where it shrinks.
  double added() const { return rel_l2 > incoming ? rel_l2 - incoming : 0; }
  // Whether it at least doubles, to more than the rounding of f32.
  bool jumps() const { return rel_l2 > 1e-5 && rel_l2 > 2 * incoming; }

  Origin origin;
  std::string op;
  TensorType type;
  double max_abs = 0;
  double rel_l2 = 0;    // Infinite if a result is wrongly not finite.
  double incoming = 0;  // The largest rel_l2 of the nearest compared nodes that it depends on.
  double own = 0;       // The rel_l2 that arises here: what remains if those nodes are exact.
};

struct NodeComparison {
  // The few with the largest `own`, or the largest `added`; the worst first.
  std::vector<NodeError> worst_sources() const;
  std::vector<NodeError> worst_growth() const;

  std::string inputs;  // In words.
  EngineOptions engine;
  std::vector<NodeError> nodes;  // In the graph's order.
  // Nodes that differ far more than anything computed from them. A pass has given them another
  // meaning, as by moving a factor across them.
  std::vector<NodeError> restated;
};

struct NodeComparisonOptions {
  std::filesystem::path inputs;  // An .npz; if empty, small inputs are generated.
  EngineOptions engine;          // For `compiled`; the reference is always interpreted.
};

// Pairs the floats of the outermost graphs by the names of the source nodes that they stand for.
NodeComparison compare_nodes(const Module& reference, const Module& compiled,
                             const NodeComparisonOptions& options, const Observer& observer);

}  // namespace mxc
