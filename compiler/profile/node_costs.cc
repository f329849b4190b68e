#include "compiler/profile/node_costs.h"

#include <algorithm>
#include <unordered_set>
#include <utility>

#include "ir/ops/control.h"

namespace mxc {
namespace {

// The body of a fusion is no part of the list: its owner stands for it.
template <typename GraphType, typename NodeType>
void list_nodes(GraphType& graph, std::vector<NodeType*>& nodes) {
  for (NodeType& node : graph) {
    if (!ops::is_fusion(node.op())) {
      for (const std::unique_ptr<Graph>& region : node.regions()) {
        list_nodes<GraphType>(*region, nodes);
      }
    }
    nodes.push_back(&node);
  }
}

}  // namespace

LabelledModule::LabelledModule(const Module& module) : labelled_(clone(module)) {
  std::vector<Node*> copies;
  list_nodes<Graph>(*labelled_.graph, copies);
  list_nodes<const Graph>(*module.graph, nodes_);
  invariant(copies.size() == nodes_.size(), "a copy of a module has other nodes");
  std::unordered_set<std::string> names;
  for (const Node* node : nodes_) {
    names.insert(node->origin().names().begin(), node->origin().names().end());
  }
  for (std::size_t i = 0; i < copies.size(); ++i) {
    std::string label = fmt::format("node {}", i);
    while (names.contains(label)) {
      label += '\'';
    }
    copies[i]->merge_origin(Origin(label));
    index_of_label_.emplace(std::move(label), i);
  }
}

std::vector<const Node*> LabelledModule::nodes_of(const Origin& origin) const {
  std::vector<std::size_t> indices;
  for (const std::string& name : origin.names()) {
    if (const auto found = index_of_label_.find(name); found != index_of_label_.end()) {
      indices.push_back(found->second);
    }
  }
  std::ranges::sort(indices);
  std::vector<const Node*> nodes(indices.size());
  std::ranges::transform(indices, nodes.begin(), [&](std::size_t i) { return nodes_[i]; });
  return nodes;
}

NodeCosts costs_of_nodes(const LabelledModule& module, std::span<const StepProfile> steps) {
  NodeCosts costs;
  for (const StepProfile& step : steps) {
    const std::vector<const Node*> nodes = module.nodes_of(step.origin);
    if (nodes.empty()) {
      continue;
    }
    for (const Node* node : nodes) {
      costs[node].absorbed |= node != nodes.back();
    }
    NodeCost& cost = costs[nodes.back()];
    ++cost.launches;
    cost.milliseconds += step.seconds * 1e3;
    cost.work += work_of(step);
    if (is_copy(step)) {
      cost.copied_bytes += bytes_written(step);
    } else {
      cost.result_bytes = bytes_written(step);
    }
  }
  return costs;
}

}  // namespace mxc
