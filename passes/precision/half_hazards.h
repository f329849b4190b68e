// Finds what a 16-bit float would get wrong.
#pragma once

#include <string_view>
#include <unordered_map>
#include <unordered_set>

#include "passes/precision/magnitudes.h"

namespace mxc {

// For a graph without `fused` nodes. A reason is empty where there is no hazard.
class HalfHazards {
 public:
  // `observed` has the largest magnitude that sample inputs gave some values.
  HalfHazards(const Graph& graph, DType dtype,
              const std::unordered_map<const Value*, double>& observed);

  // Why the value cannot be held in the type.
  std::string_view of(const Value* value) const;
  // Why the node cannot take its operands and give its result in the type. An attention's bias
  // does not count, since it may stay f32.
  std::string_view of(const Node& node) const;
  // Whether a linear or convolution would be safe without its residual.
  bool is_product_safe(const Node& layer) const;

 private:
  using ValueSet = std::unordered_set<const Value*>;

  void trace_needs(const Node& node);
  void inherit_needs(const Value& argument, const Value& operand);
  std::string_view of_constant(const Value* value) const;

  DType dtype_;
  double limit_;
  Magnitudes magnitudes_;
  ValueSet observed_large_;
  ValueSet exact_;  // They need every digit.
  // What the state of a loop is computed from.
  ValueSet carried_;
  ValueSet unchecked_;  // They reach a norm by sums, so nothing in training kept them small.
};

}  // namespace mxc
