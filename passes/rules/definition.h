// A rule as its file states it. docs/rules.md has the grammar.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "passes/rules/expression.h"

namespace mxc::mxrules {

// `float[batch..., n]`. Each part that is left out is `_`.
struct TypePattern {
  enum class Family : std::uint8_t { kAny, kFloat, kInteger };

  Family family = Family::kAny;
  Expression dtype;  // A literal, a name or `_`.
  Expression shape;  // A list or `_`.
  std::string text;
};

// `axes = [-1]`
struct Setting {
  const AttributeInfo* key = nullptr;
  Expression value;
  std::string text;
};

// What defines a value: a parameter, `%1 = OP ...` or `%1 = either ...`.
struct Statement {
  enum class Kind : std::uint8_t { kParameter, kOp, kEither };

  Kind kind = Kind::kParameter;
  std::string name;  // With its `%`.
  const Op* op = nullptr;
  std::vector<Expression> operands;  // Values, `none`, and numbers.
  std::vector<Setting> settings;
  TypePattern type;
  bool is_constant = false;
  bool is_scalar = false;
  bool is_optional = false;
  bool is_certain = false;  // Whether every match has it, whichever alternatives it takes.

  std::string text;
  std::size_t place = 0;
  std::int64_t line = 0;
};

struct Block {
  std::vector<Statement> statements;
  Expression result;  // A value.
};

// `where n <= 64`
struct Clause {
  Expression test;
  std::string refusal;
};

struct Definition {
  std::string name;
  bool is_fusion = true;
  std::vector<Statement> parameters;
  std::string before;  // A pass; empty for the default.
  Block pattern;
  std::string refusal;  // If given, for each of the pattern's types and attributes.
  std::vector<Clause> clauses;
  std::optional<Block> replacement;  // None to keep the matched nodes, as a fusion's body.

  std::string file_name;
  std::int64_t line = 0;
  std::size_t place = 0;
  std::size_t before_place = 0;
};

// Whether the statement's op lets this operand be left out.
inline bool may_be_absent(const Statement& statement, std::size_t operand) {
  return statement.op != nullptr && operand >= statement.op->arity.required &&
         statement.op->arity.most != Arity::kVariadic;
}

// Visits each expression of the statement as a whole: operands, attributes, and then its type.
inline void for_each_expression(const Statement& statement,
                                const std::function<void(const Expression&)>& visit) {
  for (const Expression& operand : statement.operands) {
    visit(operand);
  }
  for (const Setting& setting : statement.settings) {
    visit(setting.value);
  }
  visit(statement.type.dtype);
  visit(statement.type.shape);
}

}  // namespace mxc::mxrules
