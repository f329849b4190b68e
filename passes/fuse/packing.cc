#include <algorithm>
#include <map>
#include <utility>

#include "ir/folding.h"
#include "ir/ops/assembly.h"
#include "ir/ops/layout.h"
#include "ir/ops/matmul.h"
#include "ir/ops/source.h"
#include "passes/fuse/rules.h"
#include "passes/simplify/rules.h"

namespace mxc {
namespace {

bool is_packable(const Node& node) {
  if (!node.is(ops::kLinear)) {
    return false;
  }
  const Value* bias = node.operand(ops::kBiasOperand);
  return node.get(attr::kActivation) == Activation::kNone &&
         node.operand(ops::kResidualOperand) == nullptr &&
         is_private_constant(node.operand(ops::kWeightOperand)) &&
         (bias == nullptr || is_private_constant(bias));
}

// The constants are made anew, because the old ones may be defined after the first linear.
Value* joined_weights(Builder& builder, const std::vector<Node*>& linears) {
  Values weights;
  for (const Node* linear : linears) {
    weights.push_back(ops::constant(builder, *constant_of(linear->operand(ops::kWeightOperand))));
  }
  return ops::concat(builder, weights, linears.front()->get(attr::kTransposedWeight) ? 0 : 1);
}

Value* joined_biases(Builder& builder, const std::vector<Node*>& linears) {
  const auto bias_of = [](const Node* node) {
    return constant_of(node->operand(ops::kBiasOperand));
  };
  if (std::ranges::none_of(linears, bias_of)) {
    return nullptr;
  }
  Values biases;
  for (const Node* linear : linears) {
    const Value* result = linear->result();
    const Constant* bias = bias_of(linear);
    biases.push_back(ops::constant(
        builder, bias != nullptr ? *bias : Tensor(result->dtype(), {result->dim(-1).value()})));
  }
  return ops::concat(builder, biases, 0);
}

void pack(const std::vector<Node*>& linears) {
  Node& first = *linears.front();
  Builder builder = Builder::before(first);
  builder.set_origin({});
  Value* packed =
      builder.create(ops::kLinear,
                     {first.operand(ops::kInputOperand), joined_weights(builder, linears),
                      joined_biases(builder, linears)},
                     first.attributes());
  Dim start = 0;
  for (const Node* linear : linears) {
    const Dim& width = linear->result()->dim(-1);
    packed->producer()->merge_origin(linear->origin());
    builder.set_origin(linear->origin());
    linear->result()->replace_uses_with(
        ops::slice(builder, packed, packed->rank() - 1, start, width));
    start = start + width;
  }
}

}  // namespace

void pack_linears(Graph& graph, RewriteLog& log) {
  // In the graph's order, so that the result does not depend on addresses.
  std::vector<std::vector<Node*>> families;
  std::map<std::pair<const Value*, bool>, std::size_t> family_of;
  for (Node& node : graph) {
    for (const std::unique_ptr<Graph>& region : node.regions()) {
      pack_linears(*region, log);
    }
    if (is_packable(node)) {
      const std::pair key(node.operand(ops::kInputOperand), node.get(attr::kTransposedWeight));
      const std::size_t family = family_of.emplace(key, families.size()).first->second;
      families.resize(std::max(families.size(), family + 1));
      families[family].push_back(&node);
    }
  }
  for (const std::vector<Node*>& family : families) {
    if (family.size() > 1 && log.allows("pack-linears", family)) {
      pack(family);
      log.count("pack-linears");
    }
  }
  erase_dead_nodes(graph);
}

}  // namespace mxc
