// One node of an instance, while its operands and attributes are being chosen.
#pragma once

#include <cstddef>
#include <functional>
#include <utility>

#include "compiler/rule_check/declarations.h"
#include "compiler/rule_check/palette.h"
#include "ir/builder.h"
#include "passes/rewrite/pattern.h"

namespace mxc::rule_check {

class Sketch {
 public:
  // What makes the operands, which may be whole parts of the pattern.
  struct Operands {
    std::function<Value*(std::size_t index, const TensorType& wanted)> make;
    // Whether that operand will have any type that is asked of it.
    std::function<bool(std::size_t index)> is_free;
  };

  Sketch(const Op& op, const Pattern::Form& form, Operands operands, Builder& builder,
         Palette& palette, Declarations& declarations)
      : op_(&op),
        form_(&form),
        source_(std::move(operands)),
        builder_(&builder),
        palette_(&palette),
        declarations_(&declarations) {}

  const Op& op() const { return *op_; }
  Palette& palette() const { return *palette_; }
  Choices& choices() const { return palette_->choices(); }

  // Decides whether an operand is present. Ask once.
  bool has(std::size_t index) const;
  bool is_free(std::size_t index) const { return source_.is_free(index); }
  // Makes an operand, and returns the type that it got. That may not be the one wanted, since the
  // pattern may have used the value already.
  TensorType operand(std::size_t index, const TensorType& wanted);
  void optional_operand(std::size_t index, const TensorType& wanted);

  // Returns what the attribute became, which is what the rule states if it states anything.
  // One that holds axes is set after the first operand.
  template <typename T>
  T set(const AttributeKey<T>& key, T proposal) {
    return key.read(settle(key(std::move(proposal))));
  }
  // The same, for a list that is needed before the first operand. It does not set it.
  Extents expect(const AttributeKey<Extents>& key, const Extents& proposal) const;

  // Chooses the other attributes, and makes a node from the operands so far.
  Value* create();

 private:
  const Attribute& settle(NamedAttribute proposal);

  const Op* op_;
  const Pattern::Form* form_;
  Operands source_;
  Builder* builder_;
  Palette* palette_;
  Declarations* declarations_;
  Values operands_;
  Attributes attributes_;
};

inline TensorType typed(DType dtype, Shape shape) {
  return {.dtype = dtype, .shape = std::move(shape)};
}

inline TensorType ranked(Sketch& s, const TensorType& type, std::int64_t least,
                         std::int64_t most = kMaxRank) {
  return typed(type.dtype, s.palette().ranked(type.shape, least, most));
}

inline TensorType with_dim(TensorType type, std::int64_t axis, const Dim& dim) {
  require(axis >= 0 && axis < type.rank(), "{} has no axis {}", type, axis);
  type.shape[axis] = dim;
  return type;
}

// Chooses operands and attributes that the op accepts, and that give about this type. The op's own
// type rule has the last word.
void fill_in(Sketch& sketch, const TensorType& wanted);

}  // namespace mxc::rule_check
