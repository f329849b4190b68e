#include "passes/rules/expression.h"

#include <algorithm>
#include <cmath>
#include <span>
#include <type_traits>

#include "ir/ops/attributes.h"
#include "ir/ops/layout.h"
#include "ir/ops/reduction.h"
#include "passes/rewrite/search.h"

namespace mxc::mxrules {
namespace {

using Kind = Expression::Kind;

double real_of(const Attribute& value) {
  if (const Dim* dim = std::get_if<Dim>(&value)) {
    require(dim->is_constant(), "{} is not known while compiling", *dim);
    return static_cast<double>(dim->value());
  }
  return std::get<double>(value);
}

Dim as_axis(const Dim& axis, std::int64_t rank) {
  return axis.is_constant() && axis.value() < 0 ? axis + rank : axis;
}

bool is_same(const Attribute& actual, const Attribute& wanted, std::int64_t rank) {
  const auto is_same_dim = [rank](const Dim& a, const Dim& b) {
    return proved(equal(a, as_axis(b, rank)));
  };
  if (std::holds_alternative<double>(actual) || std::holds_alternative<double>(wanted)) {
    // Models hold their numbers in f32, so that 1e-5 arrives as 9.99999974e-6.
    const double a = real_of(actual);
    const double b = real_of(wanted);
    return is_rounding_of(a, b, DType::kF32) && is_rounding_of(b, a, DType::kF32);
  }
  if (const Dim* dim = std::get_if<Dim>(&actual)) {
    return is_same_dim(*dim, std::get<Dim>(wanted));
  }
  if (const Shape* list = std::get_if<Shape>(&actual)) {
    return std::ranges::equal(*list, std::get<Shape>(wanted), is_same_dim);
  }
  return identical(actual, wanted);
}

// Not the opposite of `is_same`: for two symbols, neither is proved.
bool differs(const Attribute& a, const Attribute& b) {
  const auto dims_differ = [](const Dim& x, const Dim& y) {
    return prove(equal(x, y)) == Proof::kDisproved;
  };
  if (std::holds_alternative<Dim>(a) && std::holds_alternative<Dim>(b)) {
    return dims_differ(std::get<Dim>(a), std::get<Dim>(b));
  }
  if (const Shape* list = std::get_if<Shape>(&a)) {
    return !std::ranges::equal(*list, std::get<Shape>(b), std::not_fn(dims_differ));
  }
  return !is_same(a, b, 0);
}

bool is_below(const Attribute& a, const Attribute& b, bool or_equal) {
  if (std::holds_alternative<Dim>(a) && std::holds_alternative<Dim>(b)) {
    return proved(at_most(std::get<Dim>(a) + (or_equal ? 0 : 1), std::get<Dim>(b)));
  }
  return or_equal ? real_of(a) <= real_of(b) : real_of(a) < real_of(b);
}

Dim on_integers(std::string_view name, const Dim& a, const Dim& b) {
  if (name == "floordiv" || name == "mod") {
    require(proved(at_least(b, 1)), "{} is not proved to be positive", b);
    return name == "mod" ? a - (floor_div(a, b) * b) : floor_div(a, b);
  }
  if (name == "min" || name == "max") {
    return name == "min" ? min(a, b) : max(a, b);
  }
  if (name == "*") {
    return a * b;
  }
  return name == "+" ? a + b : a - b;
}

double on_reals(std::string_view name, double a, double b) {
  if (name == "min" || name == "max") {
    return name == "min" ? std::min(a, b) : std::max(a, b);
  }
  if (name == "*" || name == "/") {
    return name == "*" ? a * b : a / b;
  }
  return name == "+" ? a + b : a - b;
}

Attribute binary(std::string_view name, const Attribute& a, const Attribute& b) {
  if (name == "==" || name == "!=") {
    return name == "==" ? is_same(a, b, 0) : differs(a, b);
  }
  if (name.starts_with('<') || name.starts_with('>')) {
    const bool or_equal = name.ends_with('=');
    return name.starts_with('<') ? is_below(a, b, or_equal) : is_below(b, a, or_equal);
  }
  if (name != "/" && std::holds_alternative<Dim>(a) && std::holds_alternative<Dim>(b)) {
    return on_integers(name, std::get<Dim>(a), std::get<Dim>(b));
  }
  return on_reals(name, real_of(a), real_of(b));
}

Attribute unary(std::string_view name, const Attribute& a) {
  if (name == "-") {
    const Dim* dim = std::get_if<Dim>(&a);
    return dim != nullptr ? Attribute(-*dim) : Attribute(-real_of(a));
  }
  if (name == "sqrt") {
    return std::sqrt(real_of(a));
  }
  return name == "exp" ? std::exp(real_of(a)) : std::log(real_of(a));
}

Attribute call(const Expression& expression, const Scope& scope) {
  const std::string& name = expression.name;
  const Expression& first = expression.parts.front();
  if (name == "rank") {
    return Dim(scope.value(first.name)->rank());
  }
  if (name == "shape") {
    return scope.value(first.name)->shape();
  }
  if (name == "dtype") {
    return scope.value(first.name)->dtype();
  }
  if (name == "or" || name == "and") {
    const auto part_holds = [&](const Expression& part) { return holds(part, scope); };
    return name == "or" ? std::ranges::any_of(expression.parts, part_holds)
                        : std::ranges::all_of(expression.parts, part_holds);
  }
  const Attribute a = evaluate(first, scope);
  return expression.parts.size() == 1 ? unary(name, a)
                                      : binary(name, a, evaluate(expression.parts[1], scope));
}

Shape list(const Expression& expression, const Scope& scope) {
  Shape elements;
  for (const Expression& part : expression.parts) {
    const Attribute value = evaluate(part, scope);
    const std::span<const Dim> dims = dims_in(value);
    elements.insert(elements.end(), dims.begin(), dims.end());
  }
  return elements;
}

// What each part of a list stands for in `actual`; nothing if the lengths do not fit.
std::optional<std::vector<Attribute>> split(const Shape& actual, const Expression& list) {
  const bool has_rest = std::ranges::count(list.parts, Kind::kRest, &Expression::kind) > 0;
  const std::int64_t spare = std::ssize(actual) - std::ssize(list.parts) + (has_rest ? 1 : 0);
  if (spare < 0 || (spare > 0 && !has_rest)) {
    return std::nullopt;
  }
  std::vector<Attribute> pieces;
  auto next = actual.begin();
  for (const Expression& part : list.parts) {
    if (part.kind == Kind::kRest) {
      pieces.emplace_back(Shape(next, next + spare));
      next += spare;
    } else {
      pieces.emplace_back(*next++);
    }
  }
  return pieces;
}

}  // namespace

Attribute evaluate(const Expression& expression, const Scope& scope) {
  require(!is_wildcard(expression), "`_` and `...` have no value");
  switch (expression.kind) {
    case Kind::kName:
    case Kind::kRest:
      return scope.name(expression.name);
    case Kind::kValue: {
      const std::optional<double> number = scalar_of(scope.value(expression.name));
      if (!number) {
        fail("{} is no scalar constant", expression.name);
      }
      return *number;
    }
    case Kind::kList:
      return list(expression, scope);
    case Kind::kCall:
      return call(expression, scope);
    case Kind::kAnything:
    case Kind::kAbsent:
    case Kind::kLiteral:
      break;
  }
  return expression.literal;
}

double evaluate_number(const Expression& expression, const Scope& scope) {
  return real_of(evaluate(expression, scope));
}

bool holds(const Expression& test, const Scope& scope) {
  return unless_refused([&] { return std::get<bool>(evaluate(test, scope)); });
}

bool unless_refused(const std::function<bool()>& test) {
  try {
    return test();
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::kInput) {
      throw;
    }
    return false;
  }
}

bool fits(const Attribute& actual, const Expression& expression, const Scope& scope,
          std::int64_t rank) {
  if (is_wildcard(expression)) {
    return true;
  }
  if (expression.kind != Kind::kList) {
    return is_same(actual, evaluate(expression, scope), rank);
  }
  const std::optional<std::vector<Attribute>> pieces = split(std::get<Shape>(actual), expression);
  return pieces && std::ranges::equal(*pieces, expression.parts,
                                      [&](const Attribute& piece, const Expression& part) {
                                        return fits(piece, part, scope, rank);
                                      });
}

std::optional<Attribute> part_named(const std::string& name, const Attribute& actual,
                                    const Expression& expression) {
  const auto is_the_name = [&](const Expression& part) {
    return (part.kind == Kind::kName || part.kind == Kind::kRest) && part.name == name;
  };
  if (is_the_name(expression)) {
    return actual;
  }
  const auto part = std::ranges::find_if(expression.parts, is_the_name);
  if (expression.kind != Kind::kList || part == expression.parts.end()) {
    return std::nullopt;
  }
  const std::optional<std::vector<Attribute>> pieces = split(std::get<Shape>(actual), expression);
  if (!pieces) {
    fail("the list with {} has another length", name);
  }
  return pieces->at(part - expression.parts.begin());
}

Attribute widen(const Attribute& value) {
  if (const auto* integer = std::get_if<std::int64_t>(&value)) {
    return Dim(*integer);
  }
  const auto* integers = std::get_if<Extents>(&value);
  return integers != nullptr ? Attribute(to_shape(*integers)) : value;
}

Attribute narrow(const Attribute& value, const AttributeInfo& key, std::int64_t rank) {
  const auto integer = [&](const Dim& dim) {
    require(dim.is_constant(), "{} is not known while compiling", dim);
    return as_axis(dim, rank).value();
  };
  const Attribute zero = key.zero();
  if (std::holds_alternative<std::int64_t>(zero)) {
    return integer(std::get<Dim>(value));
  }
  if (std::holds_alternative<Extents>(zero)) {
    Extents integers;
    for (const Dim& dim : std::get<Shape>(value)) {
      integers.push_back(integer(dim));
    }
    return integers;
  }
  return std::holds_alternative<double>(zero) ? Attribute(real_of(value)) : value;
}

bool holds_axes(const AttributeInfo& key) {
  return key.name == attr::kAxis.name || key.name == attr::kAxes.name ||
         key.name == attr::kPermutation.name;
}

void walk(const Expression& expression, const std::function<void(const Expression&)>& visit) {
  visit(expression);
  for (const Expression& part : expression.parts) {
    walk(part, visit);
  }
}

bool is_constant(const Expression& expression) {
  const bool combines = expression.kind == Kind::kList || expression.kind == Kind::kCall;
  return expression.kind == Kind::kLiteral ||
         (combines && std::ranges::all_of(expression.parts, is_constant));
}

}  // namespace mxc::mxrules
