// The state of a translation.
#pragma once

#include <map>
#include <memory>
#include <string>
#include <unordered_map>
#include <variant>
#include <vector>

#include "frontends/common/expansion.h"
#include "frontends/torch/graph/memory.h"
#include "frontends/torch/graph/numbers.h"
#include "frontends/torch/graph/symbols.h"
#include "frontends/torch/program.h"
#include "ir/ops/dynamic.h"

namespace mxc::from_torch {

// What a name in a graph stands for: None, a tensor or a number.
using Object = std::variant<std::monostate, Memory::Slot*, Number>;
using Objects = std::vector<Object>;

// One graph of the IR, while it is being built.
class Region {
 public:
  explicit Region(Graph& graph);
  // For a region of a node in `outer`.
  Region(Graph& graph, const Region& outer);

  Builder& builder() { return builder_; }
  Memory& memory() { return memory_; }

  // A number becomes a tensor with no axes.
  Value* tensor_of(const Object& object);

  // Makes a dimension of an integer that is computed when the model runs.
  Dim bind(Value* size, Interval range);
  // The number, as a dimension if it has been made one.
  Scalar resolve(const Scalar& number);
  // See SizeBinder::finish.
  Values finish(Values results) { return binder_.finish(std::move(results)); }

 private:
  Builder builder_;
  ops::SizeBinder binder_{builder_};
  Memory memory_{builder_};
  std::map<const Value*, Dim> sizes_;
  std::shared_ptr<SymbolRanges> taken_;  // The symbols of the whole module.
  Expansion expansion_;
};

// One graph of a program. Several may go into one region.
class Scope {
 public:
  // `prefix` goes in front of the nodes' origins.
  Scope(Region& region, SymbolTable symbols, std::string prefix = {});

  // An empty scope for a subgraph, which knows what this one does of the symbols.
  Scope nested(Region& region) const;

  Region& region() const { return *region_; }
  Builder& builder() const { return region_->builder(); }
  Memory& memory() const { return region_->memory(); }
  const std::shared_ptr<SymbolTable>& symbols() const { return symbols_; }
  std::string origin_of(const SourceNode& node) const { return prefix_ + node.origin(); }

  // Whether torch.autocast is on.
  bool autocasts() const { return autocasts_; }
  void set_autocast(bool enabled) { autocasts_ = enabled; }

  // For a reference, a number or None.
  Object look_up(const SourceArgument& argument) const;
  Objects look_up(const SourceArguments& arguments) const;
  Number number(const SourceArgument& argument) const;
  Argument argument(const SourceArgument& argument) const;

  void define(const std::string& name, Object object);
  // Also compares a tensor with its record, and learns the symbols in that.
  void define(const SourceArgument& result, Object object);
  // Gives the value to a tensor, or its one element to a number.
  Object object_for(const SourceArgument& result, Value* value) const;

 private:
  Region* region_;
  std::shared_ptr<SymbolTable> symbols_;
  std::string prefix_;
  bool autocasts_ = false;
  std::unordered_map<std::string, Object> objects_;
};

// The record of a tensor; null for anything else.
const TensorRecord* record_of(const SourceArgument& argument);

}  // namespace mxc::from_torch
