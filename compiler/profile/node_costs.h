// What each node of a graph costs in the plan that is made from it.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <unordered_map>
#include <vector>

#include "compiler/profile/step_work.h"
#include "ir/module.h"

namespace mxc {

// A copy of a module in which each node has a name of its own added to its origin. Passes and back
// ends carry origins along, so whatever is made from the copy can be traced to the module's nodes.
// The module must outlive it.
class LabelledModule {
 public:
  explicit LabelledModule(const Module& module);

  Module copy() const { return clone(labelled_); }
  // The module's nodes that something with this origin stands for, in the module's order.
  std::vector<const Node*> nodes_of(const Origin& origin) const;

 private:
  Module labelled_;
  std::vector<const Node*> nodes_;
  std::unordered_map<std::string, std::size_t> index_of_label_;
};

// A launch that computes several nodes is charged to the last of them.
struct NodeCost {
  std::int64_t launches = 0;  // In one run, copies included.
  double milliseconds = 0;
  StepWork work;
  double result_bytes = 0;  // What its last launch wrote; 0 for a view.
  double copied_bytes = 0;  // Of operands that the runtime made dense for it.
  bool absorbed = false;    // Whether a later node's launch computes it on the way.
};

// Constants, free views and nodes that did not run have no entry.
using NodeCosts = std::unordered_map<const Node*, NodeCost>;

// `steps` are of a run of what was made from `module.copy()`.
NodeCosts costs_of_nodes(const LabelledModule& module, std::span<const StepProfile> steps);

}  // namespace mxc
