#include "ir/extract.h"

#include <algorithm>
#include <unordered_set>

#include "ir/clone.h"
#include "ir/ops/control.h"

namespace mxc {
namespace {

bool is_source(const Node* node) {
  return node != nullptr && node->operands().empty() && node->regions().empty();
}

// Those of `graph` and of the graphs around it that concern the module's symbols alone.
void copy_guards(const Graph& graph, const Substitution& sizes, Module& module) {
  const SymbolRanges known = module.symbols();
  for (const Graph* scope = &graph; scope != nullptr; scope = scope->parent()) {
    for (const Guard& guard : scope->guards()) {
      const Condition condition = guard.condition.substitute(sizes);
      SymbolRanges needed;
      condition.left.collect_symbols(needed);
      condition.right.collect_symbols(needed);
      if (std::ranges::all_of(needed, [&](const auto& it) { return known.contains(it.first); })) {
        module.graph->assume({.condition = condition, .reason = guard.reason});
      }
    }
  }
}

}  // namespace

Extract extract_module(std::span<const Node* const> nodes, const Substitution& sizes) {
  const Graph& graph = nodes.front()->graph();
  const std::unordered_set<const Node*> chosen(nodes.begin(), nodes.end());
  std::vector<const Node*> ordered;
  for (const Node& node : graph) {
    if (chosen.contains(&node)) {
      ordered.push_back(&node);
    }
  }
  invariant(ordered.size() == chosen.size(), "the nodes to extract are not of one graph");

  Extract part;
  Module& module = part.module;
  Cloner copies(sizes);
  std::vector<const Node*> sources;
  std::unordered_set<const Value*> seen;
  for (const Node* node : ordered) {
    for (Value* input : inputs_of(*node)) {
      if (chosen.contains(input->producer()) || !seen.insert(input).second) {
        continue;
      }
      if (is_source(input->producer())) {
        sources.push_back(input->producer());
        continue;
      }
      module.input_names.push_back(fmt::format("x{}", part.inputs.size()));
      part.inputs.push_back(input);
      copies.map(input, module.graph->add_argument(
                            {.dtype = input->dtype(), .shape = substitute(input->shape(), sizes)}));
    }
  }
  copy_guards(graph, sizes, module);

  Builder builder(*module.graph);
  for (const Node* node : sources) {
    copies.clone(builder, *node);
  }
  const auto is_outside = [&](const Use& use) {
    return std::ranges::none_of(ordered, [&](const Node* node) {
      return use.user == node || is_inside(use.user->graph(), *node);
    });
  };
  for (const Node* node : ordered) {
    copies.clone(builder, *node);
    for (Value* result : node->results()) {
      if (std::ranges::any_of(result->uses(), is_outside)) {
        module.output_names.push_back(fmt::format("y{}", part.outputs.size()));
        part.outputs.push_back(result);
      }
    }
  }
  ops::yield(builder, copies[part.outputs]);
  return part;
}

}  // namespace mxc
