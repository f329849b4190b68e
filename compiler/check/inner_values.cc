#include "compiler/check/inner_values.h"

#include <algorithm>
#include <unordered_set>

#include "ir/clone.h"
#include "ir/ops/control.h"
#include "ir/ops/dynamic.h"
#include "ir/ops/source.h"

namespace mxc {
namespace {

void collect_activations(const Graph& graph, std::unordered_set<const Value*>& weights,
                         Values& activations) {
  for (const Node& node : graph) {
    if (node.is(ops::kBind)) {
      collect_activations(node.region(0), weights, activations);
    }
    const Values inputs = inputs_of(node);
    const bool reads_only_weights =
        !inputs.empty() &&
        std::ranges::all_of(inputs, [&](const Value* input) { return weights.contains(input); });
    for (Value* result : node.results()) {
      if (node.is(ops::kConstant) || reads_only_weights) {
        weights.insert(result);
      } else {
        activations.push_back(result);
      }
    }
  }
}

// Leaves the region of each `bind` open, so that its values stay in reach. Returns the results.
Values copy_nodes(const Graph& graph, Builder& builder, ops::SizeBinder& binder, Cloner& cloner) {
  for (const Guard& guard : graph.guards()) {
    builder.graph().assume(guard);
  }
  for (const Node& node : graph) {
    if (node.is(ops::kBind)) {
      std::vector<Symbol> symbols;
      for (const Dim& dim : node.get(attr::kSymbols)) {
        symbols.push_back(*dim.symbol());
      }
      builder.set_origin(node.origin());
      binder.bind(cloner[node.operand(0)], symbols);
      builder.set_origin({});
      const Values results = copy_nodes(node.region(0), builder, binder, cloner);
      for (const Value* result : node.results()) {
        cloner.map(result, results[result->index()]);
      }
    } else if (!node.is(ops::kYield)) {
      cloner.clone(builder, node);
    }
  }
  return cloner[graph.results()];
}

}  // namespace

Values activations_of(const Module& module) {
  Values activations = unconditional_activations_of(module);
  std::erase_if(activations, [&](const Value* it) { return &it->graph() != module.graph.get(); });
  return activations;
}

Values unconditional_activations_of(const Module& module) {
  Values activations = module.graph->arguments();
  std::unordered_set<const Value*> weights;
  collect_activations(*module.graph, weights, activations);
  std::erase_if(activations, [](const Value* value) { return !is_float(value->dtype()); });
  return activations;
}

Module with_outputs(const Module& module, const Values& values,
                    const std::function<Values(Builder&, Value*)>& expose) {
  Module copy{.input_names = module.input_names, .output_names = module.output_names};
  Cloner cloner;
  for (const Value* argument : module.graph->arguments()) {
    cloner.map(argument, copy.graph->add_argument(argument->type()));
  }
  Builder builder(*copy.graph);
  ops::SizeBinder binder(builder);
  Values results = copy_nodes(*module.graph, builder, binder, cloner);
  for (Value* original : values) {
    // Right behind its producer, so that a value which is only summarised need not live long.
    Value* value = cloner[original];
    Node* next = value->producer() != nullptr ? value->producer()->next() : copy.graph->first();
    Builder here = next != nullptr ? Builder::before(*next) : builder;
    for (Value* exposed : expose(here, value)) {
      copy.output_names.push_back(fmt::format("inner value {}", results.size()));
      results.push_back(exposed);
    }
  }
  results = binder.finish(results);
  ops::yield(builder, results);
  return copy;
}

Module cut_at(const Module& module, const Values& values) {
  Cloner cloner;
  Module copy = cloner.clone_module(module);
  Values exposed;
  for (Value* value : cloner[values]) {
    copy.output_names.push_back(fmt::format("inner value {}", copy.output_names.size()));
    copy.input_names.push_back("given " + copy.output_names.back());
    exposed.push_back(value);
  }
  Values results = copy.graph->results();
  results.insert(results.end(), exposed.begin(), exposed.end());
  for (Value* value : exposed) {
    Value* given = copy.graph->add_argument(value->type());
    value->replace_uses_with(given);
    std::replace(results.begin(), results.end() - std::ssize(exposed), value, given);
  }
  copy.graph->erase(*copy.graph->last());
  Builder builder(*copy.graph);
  ops::yield(builder, results);
  return copy;
}

}  // namespace mxc
