// A pass that a plug-in defines.
#pragma once

#include <cstdint>
#include <functional>
#include <span>
#include <unordered_map>
#include <utility>

#include "ir/module.h"
#include "plugin/building_call.h"

namespace mxc::host {

// Is asked before each replacement, about the producer of the value; null for an input.
using ReplacementGate = std::function<bool(const Node* producer)>;

// Leaves the module valid, or raises an Error.
void run_pass(const mxc_pass& pass, Module& module, const ReplacementGate& allows);

class PassCall final : public BuildingCall {
 public:
  PassCall(Module& module, const ReplacementGate& allows);

  std::span<const mxc_node> nodes() const { return first_nodes_; }
  std::span<const mxc_node> users(const Value& value);

 private:
  // Orders the nodes of a graph: the place of one of the first nodes, and then the order in which
  // new ones were put in front of it.
  using Place = std::pair<std::size_t, std::size_t>;
  struct Entry {
    Node* node = nullptr;
    Place place;
  };
  static constexpr std::size_t kNotNew = SIZE_MAX;

  bool sees_constants() const override { return true; }
  Node& insert(const Node& before, const Op& op, const Values& operands,
               const Attributes& attributes) override;
  void substitute(Value* value, Value* with) override;

  void list(Graph& graph);
  bool is_in_reach(const Value& value, const Node& user) const;

  const ReplacementGate* allows_;
  std::vector<mxc_node> first_nodes_;
  std::unordered_map<const Node*, Entry> entries_;
  std::deque<std::vector<mxc_node>> user_lists_;
};

}  // namespace mxc::host
