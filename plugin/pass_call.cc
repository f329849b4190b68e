#include "plugin/pass_call.h"

#include "ir/ops/control.h"
#include "ir/verifier.h"

namespace mxc::host {

void run_pass(const mxc_pass& pass, Module& module, const ReplacementGate& allows) {
  PassCall(module, allows).invoke(pass.run);
  erase_dead_nodes(*module.graph);
  with_context([] { return "it leaves an invalid graph"; }, [&] { verify(module); });
}

PassCall::PassCall(Module& module, const ReplacementGate& allows)
    : BuildingCall(nullptr), allows_(&allows) {
  symbols() = module.symbols();
  list(*module.graph);
}

void PassCall::list(Graph& graph) {
  for (Node& node : graph) {
    if (!ops::is_fusion(node.op())) {
      for (const std::unique_ptr<Graph>& region : node.regions()) {
        list(*region);
      }
    }
    entries_[&node] = {.node = &node, .place = {first_nodes_.size(), kNotNew}};
    first_nodes_.push_back(handle_of(&node));
  }
}

std::span<const mxc_node> PassCall::users(const Value& value) {
  std::vector<mxc_node>& handles = user_lists_.emplace_back();
  for (const Use& use : value.uses()) {
    handles.push_back(handle_of(use.user));
  }
  return handles;
}

bool PassCall::is_in_reach(const Value& value, const Node& user) const {
  const Node* level = &user;
  while (level != nullptr && &level->graph() != &value.graph()) {
    level = level->graph().owner();
  }
  return level != nullptr && (value.producer() == nullptr ||
                              entries_.at(value.producer()).place < entries_.at(level).place);
}

Node& PassCall::insert(const Node& before, const Op& op, const Values& operands,
                       const Attributes& attributes) {
  const Entry anchor = entries_.at(&before);
  require(anchor.place.second == kNotNew,
          "new nodes must go in front of one that the pass started with");
  for (const Value* operand : operands) {
    require(operand == nullptr || is_in_reach(*operand, before),
            "it gives a new {} a value that is not defined in front of {}", op.name,
            describe(before));
  }
  Graph& graph = before.graph();
  const std::size_t guards = graph.guards().size();
  Node& node = Builder::before(*anchor.node).create_node(op, operands, attributes);
  const Place place{anchor.place.first, entries_.size()};
  entries_[&node] = {.node = &node, .place = place};
  if (graph.guards().size() > guards) {
    fail("a new {} needs {}, which is not proved, and a pass may not add a guard", op.name,
         graph.guards()[guards].condition);
  }
  return node;
}

void PassCall::substitute(Value* value, Value* with) {
  const std::size_t made =
      with->producer() != nullptr ? entries_.at(with->producer()).place.second : kNotNew;
  std::vector<Use> uses;
  for (const Use& use : value->uses()) {
    if (made != kNotNew && entries_.at(use.user).place.second <= made) {
      continue;
    }
    if (!is_in_reach(*with, *use.user)) {
      fail("it replaces a value with one that is not defined in front of its user {}",
           describe(*use.user));
    }
    uses.push_back(use);
  }
  if (value == with || uses.empty() || !(*allows_)(value->producer())) {
    return;
  }
  if (made != kNotNew && value->producer() != nullptr) {
    with->producer()->merge_origin(value->producer()->origin());
  }
  for (const Use& use : uses) {
    use.user->set_operand(use.operand, with);
  }
}

}  // namespace mxc::host
