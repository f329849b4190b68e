// A module as one numbered list, in the order of its text.
#pragma once

#include <cstddef>
#include <string>
#include <unordered_map>
#include <vector>

#include "ir/module.h"

namespace mxc::page {

// The entries from `first` up to `end`.
struct Range {
  std::size_t first = 0;
  std::size_t end = 0;
};

// A node, or an argument of a graph. Whatever a node's regions hold follows it in the list.
struct Entry {
  bool is_constant() const;

  const Node* node = nullptr;  // Null for an argument.
  Values values;               // The node's results, or the argument.
  std::string name;            // Of its first value, as in the IR's text: "%12".
  std::vector<Range> regions;
  std::size_t end = 0;        // Of itself and its regions.
  std::size_t last_user = 0;  // 0 if there is none.
};

// The module must outlive it.
class Listing {
 public:
  explicit Listing(const Module& module);

  const Module& module() const { return *module_; }
  const std::vector<Entry>& entries() const { return entries_; }
  const Entry& operator[](std::size_t index) const { return entries_[index]; }
  std::size_t index_of(const Node& node) const { return index_of_node_.at(&node); }
  std::size_t index_of(const Value& value) const { return index_of_value_.at(&value); }

 private:
  Range add_graph(const Graph& graph);
  std::size_t add_entry(const Node* node, const Values& values);

  const Module* module_;
  std::vector<Entry> entries_;
  std::unordered_map<const Node*, std::size_t> index_of_node_;
  std::unordered_map<const Value*, std::size_t> index_of_value_;
  std::size_t next_number_ = 0;
};

}  // namespace mxc::page
