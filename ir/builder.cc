#include "ir/builder.h"

#include <algorithm>

#include "ir/folding.h"
#include "ir/inference.h"
#include "ir/support/limits.h"
#include "ir/verifier.h"

namespace mxc {
namespace {

void check_operands(const Op& op, const Values& operands) {
  require(operands.size() >= op.arity.required, "needs {} operands, but has {}", op.arity.required,
          operands.size());
  require(operands.size() <= op.arity.most, "takes at most {} operands, but has {}", op.arity.most,
          operands.size());
  const bool is_variadic = op.arity.most == Arity::kVariadic;
  for (std::size_t i = 0; i < (is_variadic ? operands.size() : op.arity.required); ++i) {
    require(operands[i] != nullptr, "lacks operand {}", i);
  }
}

// All of the op's attributes, in the order of its definition.
Attributes complete_attributes(const Op& op, const Attributes& given) {
  for (const NamedAttribute& attribute : given) {
    require(
        std::ranges::find(op.attributes, attribute.key, &AttributeSpec::key) != op.attributes.end(),
        "has no attribute {}", attribute.key->name);
  }
  Attributes complete;
  complete.reserve(op.attributes.size());
  for (const AttributeSpec& spec : op.attributes) {
    const Attribute* value = find(given, *spec.key);
    require(value != nullptr || spec.optional, "needs the attribute {}", spec.key->name);
    complete.push_back({.key = spec.key, .value = value != nullptr ? *value : spec.key->zero()});
  }
  return complete;
}

void check_result(const TensorType& type) {
  require(type.rank() <= kMaxRank, "gives {} axes; the limit is {}", type.rank(), kMaxRank);
  if (is_static(type.shape)) {
    checked_multiply(element_count(evaluate(type.shape)), byte_width(type.dtype));
  }
}

// The verifier would be too late: it, and even a graph's destructor, recurse into regions.
void check_room(const Graph& graph) {
  limits::kNodes.check(graph.size() + 1);
  int depth = 0;
  for (const Graph* outer = graph.parent(); outer != nullptr; outer = outer->parent()) {
    ++depth;
  }
  require(depth <= kMaxRegionDepth, "regions nest too deeply; the limit is {} levels",
          kMaxRegionDepth);
}

}  // namespace

Builder Builder::before(Node& node) {
  Builder builder(node.graph());
  builder.before_ = &node;
  builder.origin_ = node.origin();
  return builder;
}

Node& Builder::insert(const Op& op, Values operands, const Attributes& attributes,
                      Regions regions) {
  while (operands.size() > op.arity.required && operands.back() == nullptr) {
    operands.pop_back();
  }
  const auto name = [&] { return op.name; };
  return with_context(name, [&]() -> Node& {
    check_room(*graph_);
    check_operands(op, operands);
    require(regions.size() == op.regions, "needs {} regions, but has {}", op.regions,
            regions.size());
    Attributes complete = complete_attributes(op, attributes);
    Inference inference(op, operands, complete, regions);
    const Types types = op.infer(inference);
    std::ranges::for_each(types, check_result);
    for (const Inference::Assumption& assumption : inference.assumptions()) {
      add_guard(assumption.condition, op.name, assumption.reason);
    }
    return graph_->insert(before_, op, operands, std::move(complete), std::move(regions), types,
                          origin_);
  });
}

Node& Builder::create_node(const Op& op, Values operands, const Attributes& attributes,
                           Regions regions) {
  Node& node = insert(op, std::move(operands), attributes, std::move(regions));
  if (observer_) {
    observer_(node);
  }
  return node;
}

Value* Builder::create(const Op& op, Values operands, const Attributes& attributes) {
  Node& node = insert(op, std::move(operands), attributes, {});
  if (Value* folded = folding_ ? fold_small(*this, node) : nullptr) {
    graph_->erase(node);
    return folded;
  }
  if (observer_) {
    observer_(node);
  }
  return node.result();
}

void Builder::assume(const Condition& condition, std::string_view reason) {
  require(prove(condition) != Proof::kDisproved, "needs {}, but {} is false", reason, condition);
  add_guard(condition, "the model", reason);
}

void Builder::add_guard(const Condition& condition, std::string_view subject,
                        std::string_view reason) {
  const std::string who = origin_.empty() ? std::string(subject) : format_as(origin_);
  graph_->assume({.condition = condition, .reason = fmt::format("{} needs {}", who, reason)});
}

}  // namespace mxc
