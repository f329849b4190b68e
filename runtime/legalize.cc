#include "runtime/legalize.h"

#include <algorithm>
#include <string>
#include <vector>

#include "ir/clone.h"
#include "ir/ops/control.h"
#include "ir/ops/dynamic.h"
#include "ir/ops/loops.h"
#include "ir/ops/source.h"
#include "ir/outline.h"
#include "runtime/view.h"

namespace mxc {
namespace {

bool is_control_flow(const Node& node) {
  return node.is_any(
      {&ops::kIf, &ops::kFor, &ops::kWhile, &ops::kBind, &ops::kAssert, &ops::kYield});
}

void collect_kernel_nodes(const Graph& graph, std::vector<const Node*>& nodes) {
  for (const Node& node : graph) {
    if (needs_kernel(node)) {
      nodes.push_back(&node);
      continue;
    }
    for (const std::unique_ptr<Graph>& region : node.regions()) {
      collect_kernel_nodes(*region, nodes);
    }
  }
}

void legalize_graph(Graph& graph, const Backend& backend) {
  for (Node* node = graph.first(); node != nullptr;) {
    if (is_control_flow(*node)) {
      for (const std::unique_ptr<Graph>& region : node->regions()) {
        legalize_graph(*region, backend);
      }
    }
    const bool expand = node->op().is_composite() && needs_kernel(*node) && backend.refusal(*node);
    node = expand ? decompose_in_place(*node) : node->next();
  }
}

// The back end gets the nodes of a body for which there is no one kernel as it does any others.
Module adapt(const Module& module, const Backend& backend) {
  bool has_bodies = false;
  walk(*module.graph, [&](const Node& node) { has_bodies = has_bodies || is_mixed_fusion(node); });
  if (!has_bodies) {
    return backend.adapt(module);
  }
  const Module flat = clone(module);
  inline_mixed_fusions(*flat.graph);
  return backend.adapt(flat);
}

// The nodes of one op that are refused for one reason.
struct Refused {
  const Node* first;
  std::string reason;
  std::int64_t count = 1;
};

void require_kernels(const Graph& graph, const Backend& backend) {
  std::vector<Refused> refused;
  for (const Node* node : kernel_nodes(graph)) {
    if (const auto reason = backend.refusal(*node)) {
      const auto alike = std::ranges::find_if(refused, [&](const Refused& it) {
        return node->is(it.first->op()) && it.reason == *reason;
      });
      if (alike != refused.end()) {
        ++alike->count;
      } else {
        refused.push_back({.first = node, .reason = *reason});
      }
    }
  }
  std::string lines;
  for (const auto& [first, reason, count] : refused) {
    lines += fmt::format("\n  {}{}: {}", describe(*first),
                         count > 1 ? fmt::format(" and {} more", count - 1) : "", reason);
  }
  require(refused.empty(), "the back end {} cannot run these ops:{}", backend.name(), lines);
}

}  // namespace

std::vector<const Node*> kernel_nodes(const Graph& graph) {
  std::vector<const Node*> nodes;
  collect_kernel_nodes(graph, nodes);
  return nodes;
}

bool needs_kernel(const Node& node) {
  return !node.is(ops::kConstant) && !is_control_flow(node) && !is_view(node);
}

Module legalize(const Module& module, const Backend& backend) {
  Module legal = adapt(module, backend);
  legalize_graph(*legal.graph, backend);
  erase_dead_nodes(*legal.graph);
  if (!backend.allows_fallback()) {
    require_kernels(*legal.graph, backend);
  }
  return legal;
}

}  // namespace mxc
