// What PyTorch's symbols, such as s77 and u0, are worth as dimensions.
#pragma once

#include <optional>
#include <string>

#include "frontends/torch/ops/call.h"
#include "frontends/torch/program.h"

namespace mxc::from_torch {

// Sizes are given as their text in the archive.
class SymbolTable {
 public:
  void define(const std::string& symbol, const Dim& value) { values_.emplace(symbol, value); }

  // Nothing if it has a symbol without a value, or is no dimension.
  std::optional<Dim> value_of(const std::string& size) const;
  std::optional<Shape> value_of(const Names& sizes) const;

  // If `size` is a · s + b for a symbol s without a value, gives s the value that makes it `dim`.
  void learn(const std::string& size, const Dim& dim);

  // PyTorch simplifies sizes as if no symbol were 0 or 1. Where one is, they prove nothing.
  bool is_as_traced() const;

  // Whether the recorded shapes are those that a run has. Once one is wrong, so may be all after
  // it.
  bool trusts_shapes() const { return trusts_shapes_; }
  void distrust_shapes() { trusts_shapes_ = false; }

 private:
  Substitution values_;
  bool trusts_shapes_ = true;
};

// The symbol's name, if `size` is nothing more than one.
std::optional<std::string> symbol_in(const std::string& size);

// The range that PyTorch enforces for a size, given the recorded ranges of its symbols.
Interval enforced_range(const std::string& size, const SymbolRanges& recorded);

// Whether an op that copies only where it must, such as `reshape`, gave a view of its operand.
// Nothing if the records do not tell.
std::optional<bool> shares_storage(const TensorRecord& operand, const TensorRecord& result);

}  // namespace mxc::from_torch
