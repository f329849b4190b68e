// One run of a plug-in's function: what it may see of the graph, and how it fails.
#pragma once

#include <mxc/plugin.h>

#include <atomic>
#include <cstdint>
#include <deque>
#include <exception>
#include <functional>
#include <map>
#include <mutex>
#include <optional>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "ir/graph.h"

struct mxc_call {};

namespace mxc::host {

// A plug-in's text, which may be NULL.
inline std::string_view text_of(const char* text) { return text != nullptr ? text : ""; }

// The functions that a plug-in gets; see plugin/host_table.cc.
const mxc_host& host_table();

// No node is erased while a call lives, so no handle of its own goes stale. What it has described
// once costs no allocation when it is asked for again.
class Call : public mxc_call {
 public:
  // `subject` may be null.
  explicit Call(const Node* subject);
  Call(const Call&) = delete;
  Call& operator=(const Call&) = delete;
  virtual ~Call();

  // Runs the function, if there is one, and raises its first failure.
  void invoke(const mxc_function& function);

  // These two may be called from any thread. All else needs the mutex.
  void record(std::exception_ptr failure) noexcept;
  bool has_failed() const { return has_failed_.load(std::memory_order_relaxed); }
  std::recursive_mutex& mutex() { return mutex_; }

  const Node& subject() const;

  // Null gives 0.
  mxc_node handle_of(const Node* node);
  mxc_value handle_of(Value* value);
  // They raise an Error unless this call gave out the handle.
  const Node& node(mxc_node handle);
  Value* value(mxc_value handle);

  const mxc_node_info& node_info(mxc_node handle);
  const mxc_value_info& value_info(mxc_value handle);
  const mxc_attribute& attribute(mxc_node handle, std::string_view name);
  const mxc_tensor* constant(mxc_value handle);

  // They read the IR's text, in which only symbols that the call has met may appear.
  Condition parse_condition(std::string_view text) const;
  Shape parse_shape(std::string_view text) const;
  Attributes parse_attributes(const Op& op, std::string_view text) const;

 protected:
  SymbolRanges& symbols() { return symbols_; }

 private:
  struct AttributeEntry {
    mxc_attribute info{};
    std::string text;
    std::vector<std::int64_t> integers;
    std::vector<double> reals;
  };
  struct NodeEntry {
    const Node* node = nullptr;
    mxc_node_info info{};
    std::string op;
    std::vector<mxc_value> operands;
    std::vector<mxc_value> results;
    std::map<std::string_view, AttributeEntry> attributes;
  };
  struct ValueEntry {
    Value* value = nullptr;
    mxc_value_info info{};
    std::vector<std::string> texts;
    std::vector<mxc_dim> dims;
    Tensor elements;
    mxc_tensor constant{};
  };

  // What an op means may not depend on which of its operands are constants.
  virtual bool sees_constants() const { return false; }

  NodeEntry& node_entry(mxc_node handle);
  ValueEntry& value_entry(mxc_value handle);

  const Node* subject_;
  // A handle is one of these, plus a place in `nodes_` or `values_`.
  std::uint64_t first_node_;
  std::uint64_t first_value_;
  std::deque<NodeEntry> nodes_;
  std::deque<ValueEntry> values_;
  std::unordered_map<const void*, std::uint64_t> handles_;
  SymbolRanges symbols_;

  std::recursive_mutex mutex_;
  std::atomic<bool> has_failed_ = false;
  std::exception_ptr failure_;
};

}  // namespace mxc::host
