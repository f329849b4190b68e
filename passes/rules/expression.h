// The expressions of a rule file: in types, attributes, operands and conditions.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "ir/graph.h"

namespace mxc::mxrules {

struct Expression {
  enum class Kind : std::uint8_t {
    kAnything,  // `_`
    kLiteral,
    kName,    // Of a size, a number, an element type or an attribute's value.
    kValue,   // `%x`. In arithmetic, the number that a scalar holds.
    kAbsent,  // `none`
    kRest,    // In a list: `...`, or `name...`.
    kList,
    kCall,  // Of a function, or of an operator by its spelling.
  };

  Kind kind = Kind::kAnything;
  std::string name;
  Attribute literal;
  std::vector<Expression> parts;
  std::size_t place = 0;  // In the file's text.
};

// `_` or `...`
inline bool is_wildcard(const Expression& expression) {
  return expression.kind == Expression::Kind::kAnything ||
         (expression.kind == Expression::Kind::kRest && expression.name.empty());
}

// What the names and the values in an expression stand for.
struct Scope {
  std::function<Attribute(const std::string& name)> name;
  std::function<const Value*(const std::string& name)> value;
};

// An integer is a Dim, and a list of them a Shape. A comparison is true only if it is proved.
// Raises an Error if there is no result, as for the square root of a symbol.
Attribute evaluate(const Expression& expression, const Scope& scope);
// The same, for an expression that gives an integer or a real number.
double evaluate_number(const Expression& expression, const Scope& scope);
// The same, for a condition. One that has no result does not hold.
bool holds(const Expression& test, const Scope& scope);
// What `test` gives, or false if it raises an Error about the input.
bool unless_refused(const std::function<bool()>& test);

// Whether `actual` has the form of `expression`, in which `_` and `...` stand for anything.
// Where the integers are axes, a negative one is taken to have `rank` added.
bool fits(const Attribute& actual, const Expression& expression, const Scope& scope,
          std::int64_t rank = 0);

// The part of `actual` that `name` stands for, if `expression` is that name or lists it.
// Raises an Error if the list's length does not fit.
std::optional<Attribute> part_named(const std::string& name, const Attribute& actual,
                                    const Expression& expression);

// An attribute as expressions give it, and back. `rank` is as for `fits`.
Attribute widen(const Attribute& value);
Attribute narrow(const Attribute& value, const AttributeInfo& key, std::int64_t rank);
// Whether the attribute's integers are axes of the op's first operand.
bool holds_axes(const AttributeInfo& key);

// Visits the expression, and then its parts.
void walk(const Expression& expression, const std::function<void(const Expression&)>& visit);
// Whether it has no name and no value in it.
bool is_constant(const Expression& expression);

}  // namespace mxc::mxrules
