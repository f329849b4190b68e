// Bends the types and attributes that the generator proposes to those that a text rule states.
#pragma once

#include <cstdint>
#include <map>
#include <string>

#include "compiler/rule_check/palette.h"
#include "passes/rules/definition.h"

namespace mxc::rule_check {

// A name gets its value from the first proposal that it meets, and keeps it. Nothing here has to be
// exact: the rule itself decides whether an instance is one of its own.
class Declarations {
 public:
  explicit Declarations(Palette& palette) : palette_(&palette) {}

  // The type nearest to `wanted` that the statement allows for its value.
  TensorType type(const mxrules::Statement& statement, TensorType wanted);
  // The same for an attribute. `rank` is that of the op's first operand.
  Attribute attribute(const mxrules::Statement& statement, const NamedAttribute& proposal,
                      std::int64_t rank);
  void define(const mxrules::Statement& statement, const Value* value);
  // By their names in the rule, with the `%`.
  const std::map<std::string, const Value*>& values() const { return values_; }

 private:
  Attribute nearest(const mxrules::Expression& expression, const Attribute& proposal);
  Shape nearest_list(const mxrules::Expression& list, Shape proposal);
  mxrules::Scope scope();

  Palette* palette_;
  std::map<std::string, Attribute> names_;
  std::map<std::string, const Value*> values_;
};

}  // namespace mxc::rule_check
