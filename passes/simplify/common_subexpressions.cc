#include <algorithm>
#include <array>
#include <functional>
#include <string_view>
#include <unordered_set>

#include "ir/ops/control.h"
#include "passes/simplify/simplify.h"

namespace mxc {
namespace {

std::size_t mix(std::size_t seed, std::size_t value) {
  return (seed * 0x9e3779b97f4a7c15U) + value;
}

std::size_t hash(const Attribute& value) {
  if (const auto* constant = std::get_if<Constant>(&value)) {
    if (!constant->is_small()) {
      return std::hash<const void*>()(constant->identity());
    }
    const Tensor tensor = constant->load();
    return std::hash<std::string_view>()(
        {reinterpret_cast<const char*>(tensor.data()), tensor.bytes().size()});
  }
  std::size_t seed = 0;
  for (const Dim& dim : dims_in(value)) {
    seed = mix(seed, dim.offset());
  }
  return seed;
}

struct NodeHash {
  std::size_t operator()(const Node* node) const {
    // A sum, so that the order of a commutative op's operands does not matter.
    std::size_t seed = std::hash<const Op*>()(&node->op());
    for (const Value* operand : node->operands()) {
      seed += mix(std::hash<const Value*>()(operand), 0) >> 16U;
    }
    for (const NamedAttribute& attribute : node->attributes()) {
      seed = mix(seed, hash(attribute.value));
    }
    return seed;
  }
};

struct NodeEqual {
  bool operator()(const Node* a, const Node* b) const {
    if (!a->is(b->op())) {
      return false;
    }
    const bool swapped = a->op().traits.commutative && a->operand(0) == b->operand(1) &&
                         a->operand(1) == b->operand(0);
    return (swapped || a->operands() == b->operands()) &&
           std::ranges::equal(a->attributes(), b->attributes(), [](const auto& x, const auto& y) {
             return identical(x.value, y.value);
           });
  }
};

using NodeSet = std::unordered_set<const Node*, NodeHash, NodeEqual>;

// `visible` holds the nodes of the graphs around this one, and is left as it was found.
std::int64_t eliminate(Graph& graph, NodeSet& visible, const RewriteLog& log) {
  std::int64_t eliminated = 0;
  std::vector<const Node*> added;
  for (Node* next = graph.first(); next != nullptr;) {
    Node& node = *next;
    next = node.next();
    for (const std::unique_ptr<Graph>& region : node.regions()) {
      NodeSet nothing;
      eliminated += eliminate(*region, node.op().traits.isolated ? nothing : visible, log);
    }
    if (!node.regions().empty() || node.is(ops::kYield)) {
      continue;
    }
    const auto [twin, is_new] = visible.insert(&node);
    if (is_new) {
      added.push_back(&node);
      continue;
    }
    if (!log.allows(kMergeEqualNodes, std::array<const Node*, 2>{&node, *twin})) {
      continue;
    }
    for (Value* result : node.results()) {
      result->replace_uses_with((*twin)->results()[result->index()]);
    }
    graph.erase(node);
    ++eliminated;
  }
  for (const Node* node : added) {
    visible.erase(node);
  }
  return eliminated;
}

}  // namespace

std::int64_t eliminate_common_subexpressions(Graph& graph, const RewriteLog& log) {
  NodeSet visible;
  return eliminate(graph, visible, log);
}

}  // namespace mxc
