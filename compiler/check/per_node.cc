#include "compiler/check/per_node.h"

#include <algorithm>
#include <functional>
#include <map>
#include <optional>
#include <ranges>
#include <set>
#include <unordered_map>

#include "compiler/check/check_batch.h"
#include "compiler/check/error_meter.h"
#include "compiler/check/inner_values.h"
#include "ir/interpreter.h"
#include "ir/ops/control.h"
#include "ir/ops/elementwise.h"
#include "ir/ops/layout.h"

namespace mxc {
namespace {

constexpr std::size_t kWorstShown = 5;
// A node is restated if its error is above this level, and this many times all that follow it.
constexpr double kRestatedLevel = 1e-3;
constexpr double kRestatedRatio = 30;
// Up to this rank, every order of the axes is tried.
constexpr std::int64_t kMaxPermutedRank = 5;

using Errors = std::unordered_map<const Value*, NodeError>;
using Counterparts = std::vector<std::pair<Value*, Tensor>>;
using TensorsByName = std::multimap<std::string, Tensor>;

std::span<const std::string> names_of(const Value* value) {
  return value->producer() != nullptr ? value->producer()->origin().names()
                                      : std::span<const std::string>();
}

bool only_rearranges(const Node& node) {
  return node.is(ops::kCast) || node.is(ops::kReshape) || node.is(ops::kTranspose) ||
         node.is(ops::kBroadcast);
}

// Of several nodes that stand for the same source nodes, the last gives their result.
Values values_to_compare(const Module& module) {
  Values values = activations_of(module);
  std::set<std::vector<std::string>> seen;
  std::ranges::reverse(values);
  const SymbolRanges input_symbols = module.symbols();
  const auto has_computed_size = [&](const Value* value) {
    SymbolRanges symbols = input_symbols;
    for (const Dim& dim : value->shape()) {
      dim.collect_symbols(symbols);
    }
    return symbols.size() > input_symbols.size();
  };
  std::erase_if(values, [&](const Value* value) {
    const std::span<const std::string> names = names_of(value);
    return names.empty() || has_computed_size(value) || only_rearranges(*value->producer()) ||
           !seen.emplace(names.begin(), names.end()).second;
  });
  std::ranges::reverse(values);
  return values;
}

TensorsByName run_reference(const Module& module, const Tensors& inputs) {
  const Values values = activations_of(module);
  const Tensors tensors = interpret(with_outputs(module, values), inputs);
  TensorsByName by_name;
  for (std::size_t i = 0; i < values.size(); ++i) {
    for (const std::string& name : names_of(values[i])) {
      by_name.emplace(name, tensors[module.output_names.size() + i]);
    }
  }
  return by_name;
}

// The ways in which passes lay a value out anew: with its axes permuted, or regrouped.
Tensors arrangements(const Tensor& tensor, const Extents& shape) {
  if (tensor.size() != element_count(shape)) {
    return {};
  }
  Tensors arranged = {tensor.reshaped(shape)};
  Axes order = identity_permutation(tensor.rank());
  while (tensor.rank() <= kMaxPermutedRank && std::ranges::next_permutation(order).found) {
    if (permute(tensor.shape(), order) == shape) {
      arranged.push_back(tensor.strided_copy(shape, permute(dense_strides(tensor.shape()), order)));
    }
  }
  return arranged;
}

// Which of the source nodes' values a fused node gives is not recorded; it is the closest. The
// result is undefined if none has its size.
Tensor closest_value(const Tensor& actual, std::span<const std::string> names,
                     const TensorsByName& reference) {
  Tensor closest;
  double least = 0;
  for (const std::string& name : names) {
    for (auto [entry, end] = reference.equal_range(name); entry != end; ++entry) {
      for (const Tensor& candidate : arrangements(entry->second, actual.shape())) {
        const double error = error_between(actual, candidate).rel_l2;
        if (!closest.defined() || error < least) {
          closest = candidate;
          least = error;
        }
      }
    }
  }
  return closest;
}

// Moves them from `errors` to the result. The model's outputs count as following what they use.
std::vector<NodeError> take_restated(const Graph& graph, const Tensors& actual,
                                     const Tensors& expected, Errors& errors) {
  std::unordered_map<const Value*, double> following;
  for (std::size_t i = 0; i < expected.size(); ++i) {
    following[graph.results()[i]] = error_between(actual[i], expected[i]).rel_l2;
  }
  std::vector<NodeError> restated;
  for (const Node& node : graph | std::views::reverse) {
    double largest = 0;
    for (const Value* result : node.results()) {
      largest = std::max(largest, following[result]);
      const auto own = errors.find(result);
      if (own == errors.end()) {
        continue;
      }
      if (own->second.rel_l2 > std::max(kRestatedLevel, kRestatedRatio * following[result])) {
        restated.insert(restated.begin(), own->second);
        errors.erase(own);
      } else {
        largest = std::max(largest, own->second.rel_l2);
      }
    }
    for (const Value* input : inputs_of(node)) {
      following[input] = std::max(following[input], largest);
    }
  }
  return restated;
}

// Runs the model once more, with the exact counterpart of each value in its place.
void measure_own_errors(const Module& module, const Counterparts& counterparts, Tensors inputs,
                        const EngineOptions& engine, Errors& errors) {
  Values values;
  for (const auto& [value, exact] : counterparts) {
    values.push_back(value);
    inputs.push_back(exact.cast(value->dtype()));
  }
  const Tensors outputs = make_engine(cut_at(module, values), engine, {})(inputs);
  for (std::size_t i = 0; i < values.size(); ++i) {
    const Tensor& actual = outputs[module.output_names.size() + i];
    errors.at(values[i]).own = error_between(actual, counterparts[i].second).rel_l2;
  }
}

template <typename Figure>
std::vector<NodeError> worst_by(std::vector<NodeError> nodes, Figure figure) {
  std::erase_if(nodes, [&](const NodeError& node) { return std::invoke(figure, node) == 0; });
  std::ranges::stable_sort(nodes, std::greater(), figure);
  nodes.resize(std::min(nodes.size(), kWorstShown));
  return nodes;
}

std::vector<NodeError> trace(const Graph& graph, const Errors& errors) {
  std::unordered_map<const Value*, double> carried;
  std::vector<NodeError> nodes;
  for (const Node& node : graph) {
    double incoming = 0;
    for (const Value* input : inputs_of(node)) {
      incoming = std::max(incoming, carried[input]);
    }
    for (const Value* result : node.results()) {
      carried[result] = incoming;
      if (const auto own = errors.find(result); own != errors.end()) {
        nodes.emplace_back(own->second).incoming = incoming;
        carried[result] = own->second.rel_l2;
      }
    }
  }
  return nodes;
}

}  // namespace

std::vector<NodeError> NodeComparison::worst_sources() const {
  return worst_by(nodes, &NodeError::own);
}

std::vector<NodeError> NodeComparison::worst_growth() const {
  return worst_by(nodes, &NodeError::added);
}

NodeComparison compare_nodes(const Module& reference, const Module& compiled,
                             const NodeComparisonOptions& options, const Observer& observer) {
  observer.stage("running the reference, node by node");
  const auto [batch, description, obstacle] = make_check_batch(
      reference, options.inputs, make_engine(reference, {.interpret = true}, observer), observer);
  require(obstacle.empty(), "the nodes cannot be compared: {}", obstacle);
  const TensorsByName expected = run_reference(reference, batch.inputs);

  observer.stage("comparing the nodes");
  const Values values = values_to_compare(compiled);
  const Tensors actual =
      make_engine(with_outputs(compiled, values), options.engine, {})(batch.inputs);
  Errors errors;
  Counterparts counterparts;
  for (std::size_t i = 0; i < values.size(); ++i) {
    const Tensor& tensor = actual[batch.expected.size() + i];
    if (const Tensor exact = closest_value(tensor, names_of(values[i]), expected);
        exact.defined()) {
      const ErrorFigures error = error_between(tensor, exact);
      const Node& node = *values[i]->producer();
      errors[values[i]] = {.origin = node.origin(),
                           .op = std::string(node.op().name),
                           .type = tensor.type(),
                           .max_abs = error.max_abs,
                           .rel_l2 = error.rel_l2};
      counterparts.emplace_back(values[i], exact);
    }
  }
  NodeComparison comparison{.inputs = description, .engine = options.engine};
  comparison.restated = take_restated(*compiled.graph, actual, batch.expected, errors);
  std::erase_if(counterparts, [&](const auto& entry) { return !errors.contains(entry.first); });
  measure_own_errors(compiled, counterparts, batch.inputs, options.engine, errors);
  comparison.nodes = trace(*compiled.graph, errors);
  for (const Node& node : *compiled.graph) {
    if (!node.regions().empty() && !ops::is_fusion(node.op())) {
      observer.warn(fmt::format("the nodes inside {} are not compared one by one", describe(node)));
    }
  }
  if (comparison.nodes.empty()) {
    observer.warn("no node could be compared: none has both a name and a float result");
  }
  return comparison;
}

}  // namespace mxc
