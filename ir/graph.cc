#include "ir/graph.h"

#include <algorithm>
#include <iterator>
#include <ranges>
#include <unordered_set>
#include <utility>

#include "ir/ops/control.h"
#include "ir/ops/dynamic.h"
#include "ir/support/limits.h"

namespace mxc {
namespace {

bool has_used_result(const Node& node) {
  return std::ranges::any_of(node.results(), [](const Value* it) { return !it->uses().empty(); });
}

bool asserts(const Node& node) {
  return node.is(ops::kAssert) || std::ranges::any_of(node.regions(), [](const auto& region) {
           return std::ranges::any_of(*region, asserts);
         });
}

// Whether the condition is proved, is a guard in force, or follows from one of the first `searched`
// guards of a graph. Each of those costs a proof, which for all pairs would be too slow.
bool follows_in(const Graph& graph, const Condition& condition, std::size_t searched) {
  const auto is_same = [&](const Guard& guard) {
    const Condition& known = guard.condition;
    return known.relation == condition.relation && known.right == condition.right &&
           known.left == condition.left;
  };
  const auto implies = [&](const Guard& guard) { return guard.condition.implies(condition); };
  if (proved(condition)) {
    return true;
  }
  for (const Graph* around = &graph; around != nullptr; around = around->parent()) {
    if (std::ranges::any_of(around->guards(), is_same) ||
        std::ranges::any_of(around->guards() | std::views::take(searched), implies)) {
      return true;
    }
  }
  return false;
}

}  // namespace

Value::Value(TensorType type, Graph* graph, Node* producer, std::size_t index)
    : type_(std::move(type)), graph_(graph), producer_(producer), index_(index) {}

Node* Value::defined_by(const Op& op) const {
  return producer_ != nullptr && producer_->is(op) ? producer_ : nullptr;
}

void Value::replace_uses_with(Value* replacement) {
  while (replacement != this && !uses_.empty()) {
    const Use use = uses_.back();
    use.user->set_operand(use.operand, replacement);
  }
}

Node::Node(Graph& graph, const Op& op, std::span<Value* const> operands, Attributes attributes,
           Regions regions, const Types& result_types, Origin origin)
    : graph_(&graph),
      op_(&op),
      operands_(operands.begin(), operands.end()),
      use_slots_(operands.size()),
      attributes_(std::move(attributes)),
      regions_(std::move(regions)),
      origin_(std::move(origin)) {
  for (const TensorType& type : result_types) {
    results_.push_back(&owned_results_.emplace_back(type, graph_, this, results_.size()));
  }
  for (const std::unique_ptr<Graph>& region : regions_) {
    region->parent_ = graph_;
    region->owner_ = this;
  }
  for (std::size_t index = 0; index < operands_.size(); ++index) {
    link(index);
  }
}

Node::~Node() {
  for (std::size_t index = 0; index < operands_.size(); ++index) {
    unlink(index);
  }
}

bool Node::is_any(std::initializer_list<const Op*> ops) const {
  return std::ranges::find(ops, op_) != ops.end();
}

void Node::link(std::size_t index) {
  if (Value* value = operands_[index]) {
    use_slots_[index] = value->uses_.size();
    value->uses_.push_back({.user = this, .operand = index});
  }
}

void Node::unlink(std::size_t index) {
  if (Value* value = operands_[index]) {
    const Use last = value->uses_.back();
    value->uses_[use_slots_[index]] = last;
    last.user->use_slots_[last.operand] = use_slots_[index];
    value->uses_.pop_back();
  }
}

void Node::set_operand(std::size_t index, Value* value) {
  invariant(operands_.at(index)->type() == value->type(), "an operand of type {} is replaced by {}",
            operands_[index]->type(), value->type());
  unlink(index);
  operands_[index] = value;
  link(index);
}

Value* Node::result() const {
  invariant(results_.size() == 1, "{} has {} results, not one", op_->name, results_.size());
  return results_.front();
}

bool Node::is_unused() const {
  return !is_any({&ops::kYield, &ops::kBind}) && !has_used_result(*this) && !asserts(*this);
}

const Attribute& Node::attribute(const AttributeInfo& key) const {
  const Attribute* value = find(attributes_, key);
  invariant(value != nullptr, "{} has no attribute {}", op_->name, key.name);
  return *value;
}

Node* Node::next() const {
  const auto following = std::next(position_);
  return following == graph_->nodes_.end() ? nullptr : &*following;
}

Node* Node::previous() const {
  return position_ == graph_->nodes_.begin() ? nullptr : &*std::prev(position_);
}

std::string describe(const Node& node) {
  return node.origin().empty() ? std::string(node.op().name)
                               : fmt::format("{} {}", node.op().name, node.origin());
}

Graph::~Graph() {
  // Users go first, because each takes itself off its operands' lists.
  while (!nodes_.empty()) {
    nodes_.pop_back();
  }
}

Value* Graph::add_argument(TensorType type) {
  require(type.rank() <= kMaxRank, "a tensor has {} axes; the limit is {}", type.rank(), kMaxRank);
  arguments_.push_back(
      &owned_arguments_.emplace_back(std::move(type), this, nullptr, arguments_.size()));
  return arguments_.back();
}

const Values& Graph::results() const {
  require(!nodes_.empty() && nodes_.back().is(ops::kYield), "a graph does not end with a yield");
  return nodes_.back().operands();
}

Node& Graph::insert(Node* before, const Op& op, const Values& operands, Attributes attributes,
                    Regions regions, const Types& result_types, const Origin& origin) {
  const auto position =
      nodes_.emplace(before != nullptr ? before->position_ : nodes_.end(), *this, op, operands,
                     std::move(attributes), std::move(regions), result_types, origin);
  position->position_ = position;
  return *position;
}

void Graph::erase(Node& node) {
  invariant(!has_used_result(node), "{} is erased while in use", node.op().name);
  nodes_.erase(node.position_);
}

bool Graph::knows(const Condition& condition) const {
  return follows_in(*this, condition, limits::kGuards.most);
}

void Graph::assume(Guard guard) {
  // A guard that is redundant does no harm, so the search may be short.
  constexpr std::size_t kSearched = 16;
  if (!follows_in(*this, guard.condition, kSearched)) {
    limits::kGuards.check(guards_.size() + 1);
    guards_.push_back(std::move(guard));
  }
}

void Graph::drop_guards_from(std::size_t first) { guards_.resize(first); }

void walk(const Graph& graph, const std::function<void(const Node&)>& visit) {
  for (const Node& node : graph) {
    for (const std::unique_ptr<Graph>& region : node.regions()) {
      walk(*region, visit);
    }
    visit(node);
  }
}

Values inputs_of(const Node& node) {
  Values inputs;
  std::unordered_set<const Value*> seen;
  const auto add_outer_operands = [&](const Node& user) {
    for (Value* operand : user.operands()) {
      if (operand != nullptr && !is_inside(operand->graph(), node) && seen.insert(operand).second) {
        inputs.push_back(operand);
      }
    }
  };
  add_outer_operands(node);
  for (const std::unique_ptr<Graph>& region : node.regions()) {
    walk(*region, add_outer_operands);
  }
  return inputs;
}

bool is_inside(const Graph& graph, const Node& node) {
  for (const Graph* region = &graph; region != nullptr; region = region->parent()) {
    if (region->owner() == &node) {
      return true;
    }
  }
  return false;
}

std::size_t erase_dead_nodes(Graph& graph) {
  std::size_t erased = 0;
  for (Node* node = graph.last(); node != nullptr;) {
    Node* previous = node->previous();
    if (node->is_unused()) {
      graph.erase(*node);
      ++erased;
    } else {
      for (const std::unique_ptr<Graph>& region : node->regions()) {
        erased += erase_dead_nodes(*region);
      }
    }
    node = previous;
  }
  return erased;
}

}  // namespace mxc
