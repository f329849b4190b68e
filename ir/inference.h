// What an op's type rule works with.
#pragma once

#include <span>
#include <string_view>
#include <vector>

#include "ir/graph.h"

namespace mxc {

// A rule raises an Error for what is plainly wrong, and states the rest as conditions.
class Inference {
 public:
  struct Assumption {
    Condition condition;
    std::string_view reason;
  };

  // The operands' count and the attributes' kinds have been checked against the op.
  Inference(const Op& op, const Values& operands, const Attributes& attributes,
            const Regions& regions)
      : op_(&op), operands_(&operands), attributes_(&attributes), regions_(&regions) {}

  const Op& op() const { return *op_; }
  const Attributes& attributes() const { return *attributes_; }
  std::size_t operand_count() const { return operands_->size(); }
  bool has(std::size_t index) const {
    return index < operands_->size() && (*operands_)[index] != nullptr;
  }
  const TensorType& operand(std::size_t index) const { return operands_->at(index)->type(); }
  const Graph& region(std::size_t index) const { return *regions_->at(index); }
  template <typename T>
  decltype(auto) get(const AttributeKey<T>& key) const {
    return key.read(*find(*attributes_, key));
  }

  // The element type that all present operands from `first` to `last` must share.
  DType common_dtype(std::size_t first = 0, std::size_t last = Arity::kVariadic) const;
  // The same, for an op that needs a floating-point type.
  DType float_dtype(std::size_t first = 0, std::size_t last = Arity::kVariadic) const;
  // The attribute, which must be an axis of the first operand.
  std::int64_t axis(const AttributeKey<std::int64_t>& key) const;

  // `reason` is a literal that completes "needs ...".
  void need(const Condition& condition, std::string_view reason);
  // Needs the two to be equal, and returns one of them.
  Dim unify(const Dim& a, const Dim& b, std::string_view reason);
  // NumPy's rule, in which only a constant 1 stretches. Other dimensions are unified.
  Shape broadcast(std::span<const Dim> a, std::span<const Dim> b);
  // Needs operand `index`, if present, to broadcast to `shape` or to have exactly that shape.
  void need_broadcastable(std::size_t index, std::span<const Dim> shape, std::string_view reason);
  void need_shape(std::size_t index, std::span<const Dim> shape, std::string_view reason);

  // Needs each of the sizes, which an attribute gives, not to be negative.
  void need_sizes(std::span<const Dim> sizes);

  // The conditions that were neither proved nor disproved.
  std::span<const Assumption> assumptions() const { return assumptions_; }

 private:
  const Op* op_;
  const Values* operands_;
  const Attributes* attributes_;
  const Regions* regions_;
  std::vector<Assumption> assumptions_;
};

}  // namespace mxc
