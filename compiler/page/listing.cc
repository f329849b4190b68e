#include "compiler/page/listing.h"

#include <utility>

#include "ir/ops/source.h"

namespace mxc::page {

bool Entry::is_constant() const { return node != nullptr && node->is(ops::kConstant); }

Listing::Listing(const Module& module) : module_(&module) { add_graph(*module.graph); }

Range Listing::add_graph(const Graph& graph) {
  const std::size_t first = entries_.size();
  for (Value* argument : graph.arguments()) {
    add_entry(nullptr, {argument});
  }
  for (const Node& node : graph) {
    const std::size_t index = add_entry(&node, node.results());
    index_of_node_.emplace(&node, index);
    for (const Value* operand : node.operands()) {
      if (operand != nullptr) {
        entries_[index_of(*operand)].last_user = index;
      }
    }
    for (const std::unique_ptr<Graph>& region : node.regions()) {
      const Range range = add_graph(*region);
      entries_[index].regions.push_back(range);
    }
    entries_[index].end = entries_.size();
  }
  return {.first = first, .end = entries_.size()};
}

std::size_t Listing::add_entry(const Node* node, const Values& values) {
  const std::size_t index = entries_.size();
  Entry entry{.node = node, .values = values, .end = index + 1};
  if (index < module_->input_names.size()) {
    entry.name = "%" + module_->input_names[index];
  } else if (!values.empty()) {
    entry.name = fmt::format("%{}", next_number_);
    next_number_ += values.size();
  }
  for (const Value* value : values) {
    index_of_value_.emplace(value, index);
  }
  entries_.push_back(std::move(entry));
  return index;
}

}  // namespace mxc::page
