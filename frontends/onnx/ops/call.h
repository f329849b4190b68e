// What an op's converter works with: one source node, with its inputs translated.
#pragma once

#include <cstddef>
#include <functional>
#include <initializer_list>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <variant>
#include <vector>

#include "frontends/common/axes.h"
#include "frontends/onnx/ops/block.h"
#include "frontends/onnx/source.h"
#include "ir/builder.h"
#include "ir/formula.h"

namespace mxc::from_onnx {

using namespace decompose;

// A tensor, which is null if it is absent, or a sequence of tensors. Sequences do not reach the IR.
using Operand = std::variant<Value*, Values>;
using Operands = std::vector<Operand>;

bool is_tensor(const Operand& operand);
// These raise an Error for one that is absent or a sequence.
Value* as_tensor(const Operand& operand);
Values as_tensors(const Operands& operands);
Operands as_operands(const Values& tensors);

// Each accessor raises an Error for what is missing or of the wrong kind. A call remembers what
// was read, so that an input or attribute unknown to the converter is refused and not ignored.
class Call {
 public:
  using SubgraphTranslator = std::function<Operands(Block&, const SourceGraph&, Operands inputs)>;

  Call(Block& block, std::int64_t opset, Operands inputs, const Names& outputs,
       SourceAttributes attributes, SubgraphTranslator translate_subgraph);

  Block& block() const { return *block_; }
  // Reading a size may move it into a new region, so hold it by reference.
  Builder& builder() const { return block_->builder(); }
  std::int64_t opset() const { return opset_; }

  bool has_input(std::size_t index) const;
  Formula input(std::size_t index);
  Value* optional_input(std::size_t index);
  // For an op that takes one tensor or more.
  Values inputs();
  Values sequence(std::size_t index);
  Operand operand(std::size_t index) { return read_input(index); }
  Operands operands_from(std::size_t first);

  // The elements of an input that decides a shape. The singular forms need exactly one element.
  //
  // Dimensions may have symbols in them. One that only a run knows becomes a new symbol, and must
  // not be negative then; `scalars` is for an op that gives such numbers a meaning.
  // Integers and reals must be known. If small inputs of the model decide them, the model is
  // translated again once it has their values.
  Values scalars(std::size_t index);
  std::vector<Dim> dims(std::size_t index);
  Dim dim(std::size_t index);
  Integers integers(std::size_t index);
  std::int64_t integer(std::size_t index);
  Reals reals(std::size_t index);
  // For a list that was the attribute `name` until it became an input in the opset `since`.
  std::optional<std::vector<Dim>> moved_list(std::string_view name, std::int64_t since,
                                             std::size_t index);

  std::size_t output_count() const { return outputs_->size(); }
  bool wants_output(std::size_t index) const;

  template <typename T>
  std::optional<T> find(std::string_view name) {
    const SourceAttribute* attribute = read_attribute(name, SourceAttribute(T{}).index());
    return attribute == nullptr ? std::nullopt : std::optional(std::get<T>(*attribute));
  }
  template <typename T>
  T get(std::string_view name) {
    std::optional<T> value = find<T>(name);
    if (!value) {
      fail("the attribute {} is missing", quote(name));
    }
    return *std::move(value);
  }
  std::int64_t get_integer(std::string_view name, std::int64_t fallback);
  double get_real(std::string_view name, double fallback);
  bool get_flag(std::string_view name, bool fallback = false);
  // The attribute "axis", counted from the front.
  std::int64_t get_axis(std::int64_t fallback, std::int64_t rank);
  // The meaning of a string attribute. The first word is the default.
  template <typename T>
  T get_choice(std::string_view name,
               std::initializer_list<std::pair<std::string_view, T>> meanings) {
    const std::string word = find<std::string>(name).value_or(std::string(meanings.begin()->first));
    for (const auto& [known, meaning] : meanings) {
      if (word == known) {
        return meaning;
      }
    }
    fail("{}={} is not supported", name, quote(word));
  }
  // Refuses any value but the default.
  void require_default(std::string_view name, std::int64_t value);
  // For an attribute that has no bearing on the result.
  void ignore(std::string_view name);

  // Appends a subgraph's nodes to `target`, and returns its results.
  Operands translate(Block& target, const SourceGraph& subgraph, Operands inputs = {}) const {
    return translate_subgraph_(target, subgraph, std::move(inputs));
  }

  void require_all_read() const;

 private:
  const Operand& read_input(std::size_t index);
  std::optional<std::vector<Dim>> known_dims(std::size_t index);
  Value* short_input(std::size_t index);
  [[noreturn]] void fail_unknown(std::size_t index);
  const SourceAttribute* read_attribute(std::string_view name, std::size_t kind);

  Block* block_;
  std::int64_t opset_;
  Operands inputs_;
  const Names* outputs_;
  SourceAttributes attributes_;
  SubgraphTranslator translate_subgraph_;
  std::vector<bool> inputs_read_;
  std::vector<std::string_view> attributes_read_;
};

// Whether each of these scalars is a `dims` or a constant.
bool are_known(const Values& scalars);

// `what` has to be a number, but is this dimension.
class UnfixedSize : public Error {
 public:
  UnfixedSize(std::string_view what, Dim size);

  const std::string& subject() const { return subject_; }
  const Dim& size() const { return size_; }

 private:
  std::string subject_;
  Dim size_;
};

// Raises UnfixedSize if an element has a symbol in it.
Integers to_integers(const std::vector<Dim>& dims, std::string_view what);

}  // namespace mxc::from_onnx
