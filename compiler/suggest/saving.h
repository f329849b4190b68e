// Estimates what one kernel in place of several would save.
#pragma once

#include <cstdint>
#include <vector>

#include "compiler/profile/node_costs.h"

namespace mxc {

// Nodes of one graph, the root first. Only the root's result is used by other nodes.
using Subgraph = std::vector<const Node*>;

struct Saving {
  Saving& operator+=(const Saving& other);

  std::int64_t launches = 0;
  double milliseconds = 0;  // In those launches.
  double bytes = 0;         // Of the inner values, as they are written and as they are read back.
  double gain_ms = 0;
  double merit = 0;  // The gain, against the effort of writing the kernel.
};

class SavingModel {
 public:
  // The costs must outlive it. `sizes` are those of the run's inputs.
  SavingModel(const NodeCosts& costs, Bindings sizes);

  // All zeros for a node that did not run.
  const NodeCost& cost(const Node& node) const;
  Saving of(const Subgraph& subgraph) const;

 private:
  // The node whose launch computes this one, or reads it if it is a view.
  const Node& launch_of(const Node& node, const Subgraph& subgraph) const;
  std::vector<double> inner_bytes(const Subgraph& subgraph) const;
  std::vector<double> reread_bytes(const Subgraph& subgraph) const;
  double gain_ms(const NodeCost& cost, double saved_bytes) const;
  double merit_of(const Subgraph& subgraph, const Saving& saving) const;

  const NodeCosts* costs_;
  Bindings sizes_;
  double bytes_per_ms_ = 0;  // The best that any launch reaches.
};

}  // namespace mxc
