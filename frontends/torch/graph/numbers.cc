#include "frontends/torch/graph/numbers.h"

#include <algorithm>
#include <array>
#include <span>
#include <utility>

#include "ir/formula.h"
#include "ir/ops/dynamic.h"
#include "ir/ops/elementwise.h"

namespace mxc::from_torch {
namespace {

// One application of a function. A function of one number has it as both `a` and `b`.
class Operands {
 public:
  Operands(Builder& builder, Scalar a, Scalar b)
      : builder_(&builder), a_(std::move(a)), b_(std::move(b)) {}

  Operands swapped() const { return {*builder_, b_, a_}; }
  const Scalar& first() const { return a_; }
  bool are_bools() const { return a_.dtype() == DType::kBool && b_.dtype() == DType::kBool; }
  bool has_float() const { return is_float(a_.dtype()) || is_float(b_.dtype()); }

  // Gives `on_dims(a, b)` if both are dimensions and that has a result; otherwise `on_values(a,
  // b)`.
  template <typename OnDims, typename OnValues>
  Number apply(const OnDims& on_dims, const OnValues& on_values) const {
    const std::optional<Dim> a = a_.dim();
    const std::optional<Dim> b = b_.dim();
    if (const std::optional<Number> result =
            a && b ? std::optional<Number>(on_dims(*a, *b)) : std::nullopt) {
      return *result;
    }
    return apply_as(has_float() ? DType::kF64 : DType::kI64, on_values);
  }

  template <typename OnValues>
  Number apply_as(DType dtype, const OnValues& on_values) const {
    const Formula a(*builder_, a_.value(*builder_, dtype));
    const Formula b(*builder_, b_.value(*builder_, dtype));
    return {.value = Scalar::element_of(*builder_, on_values(a, b))};
  }

 private:
  Builder* builder_;
  Scalar a_;
  Scalar b_;
};

Number integer(Dim dim) { return {.value = Scalar::integer(std::move(dim))}; }

Dim distance(const Dim& a, const Dim& b) { return max(a - b, b - a); }

Number truth_of(const Condition& condition) {
  if (const Proof proof = prove(condition); proof != Proof::kUnknown) {
    return {.value = Scalar::boolean(proof == Proof::kProved ? 1 : 0)};
  }
  const auto& [left, relation, right] = condition;
  const Dim excess = relation == Condition::Relation::kEqual ? distance(left, right) : left - right;
  return {.value = Scalar::boolean(1 - min(max(excess, 0), 1)), .condition = condition};
}

auto primitive(const Op& op) {
  return [&op](Formula a, Formula b) { return a.apply(op, b); };
}

// The remainder that has the divisor's sign.
Formula python_remainder(Formula a, Formula b) {
  const Formula remainder = a.apply(ops::kRem, b);
  const Formula differs =
      (remainder.apply(ops::kSign) * b.apply(ops::kSign)).apply(ops::kLess, a.number(0));
  return remainder + differs.cast(a->dtype()) * b;
}

// A dimension's division is defined only where the divisor is not negative.
std::optional<Dim> quotient_of(const Dim& a, const Dim& b) {
  return proved(at_least(b, 0)) ? std::optional(floor_div(a, b)) : std::nullopt;
}

Number add(const Operands& in) {
  return in.apply([](const Dim& a, const Dim& b) { return integer(a + b); }, primitive(ops::kAdd));
}

Number subtract(const Operands& in) {
  return in.apply([](const Dim& a, const Dim& b) { return integer(a - b); }, primitive(ops::kSub));
}

Number multiply(const Operands& in) {
  return in.apply([](const Dim& a, const Dim& b) { return integer(a * b); }, primitive(ops::kMul));
}

Number least(const Operands& in) {
  return in.apply([](const Dim& a, const Dim& b) { return integer(min(a, b)); },
                  primitive(ops::kMin));
}

Number greatest(const Operands& in) {
  return in.apply([](const Dim& a, const Dim& b) { return integer(max(a, b)); },
                  primitive(ops::kMax));
}

Number divide(const Operands& in) { return in.apply_as(DType::kF64, primitive(ops::kDiv)); }

Number floor_divide(const Operands& in) {
  return in.apply(
      [](const Dim& a, const Dim& b) {
        const std::optional<Dim> quotient = quotient_of(a, b);
        return quotient ? std::optional(integer(*quotient)) : std::nullopt;
      },
      [](Formula a, Formula b) {
        const Formula quotient = (a - python_remainder(a, b)) / b;
        return is_float(a->dtype()) ? quotient.apply(ops::kRound) : quotient;
      });
}

Number modulo(const Operands& in) {
  return in.apply(
      [](const Dim& a, const Dim& b) {
        const std::optional<Dim> quotient = quotient_of(a, b);
        return quotient ? std::optional(integer(a - *quotient * b)) : std::nullopt;
      },
      python_remainder);
}

Number power(const Operands& in) {
  static constexpr Interval kExpandedPowers{.low = 0, .high = 8};
  return in.apply(
      [](const Dim& a, const Dim& b) -> std::optional<Number> {
        if (!b.is_constant() || !kExpandedPowers.contains(b.value())) {
          return std::nullopt;
        }
        return integer(element_count(Shape(b.value(), a)));
      },
      primitive(ops::kPow));
}

Number is_equal(const Operands& in) {
  return in.apply([](const Dim& a, const Dim& b) { return truth_of(equal(a, b)); },
                  primitive(ops::kEqual));
}

Number is_unequal(const Operands& in) {
  return in.apply([](const Dim& a, const Dim& b) { return truth_of(at_least(distance(a, b), 1)); },
                  [](Formula a, Formula b) { return a.apply(ops::kEqual, b).apply(ops::kNot); });
}

Number is_less(const Operands& in) {
  return in.apply([](const Dim& a, const Dim& b) { return truth_of(at_most(a + 1, b)); },
                  primitive(ops::kLess));
}

Number is_at_most(const Operands& in) {
  return in.apply([](const Dim& a, const Dim& b) { return truth_of(at_most(a, b)); },
                  primitive(ops::kLessEqual));
}

Number is_greater(const Operands& in) { return is_less(in.swapped()); }
Number is_at_least(const Operands& in) { return is_at_most(in.swapped()); }

// Logical on bools, bitwise on ints.
template <const Op& kOp, Dim (&kOnTruths)(const Dim&, const Dim&)>
Number combine(const Operands& in) {
  if (!in.are_bools()) {
    return in.apply_as(DType::kI64, primitive(kOp));
  }
  return in.apply(
      [](const Dim& a, const Dim& b) { return Number{.value = Scalar::boolean(kOnTruths(a, b))}; },
      [](Formula a, Formula b) { return a.cast(DType::kBool).apply(kOp, b.cast(DType::kBool)); });
}

Number same(const Operands& in) { return {.value = in.first()}; }

Number negate(const Operands& in) {
  return in.apply([](const Dim& a, const Dim&) { return integer(-a); },
                  [](Formula a, Formula) { return -a; });
}

Number magnitude(const Operands& in) {
  return in.apply([](const Dim& a, const Dim&) { return integer(distance(a, 0)); },
                  [](Formula a, Formula) { return a.apply(ops::kAbs); });
}

Number is_zero(const Operands& in) {
  return in.apply([](const Dim& a, const Dim&) { return truth_of(equal(a, 0)); },
                  [](Formula a, Formula) { return a.apply(ops::kEqual, a.number(0)); });
}

Number to_float(const Operands& in) {
  return in.apply_as(DType::kF64, [](Formula a, Formula) { return a; });
}

Number square_root(const Operands& in) {
  return in.apply_as(DType::kF64, [](Formula a, Formula) { return a.apply(ops::kSqrt); });
}

// Without an op, it truncates.
template <const Op* kRounding>
Number to_integer(const Operands& in) {
  return in.apply([](const Dim& a, const Dim&) { return integer(a); },
                  [](Formula a, Formula) {
                    const Op* rounding = is_float(a->dtype()) ? kRounding : nullptr;
                    return (rounding != nullptr ? a.apply(*rounding) : a).cast(DType::kI64);
                  });
}

enum class Takes : std::uint8_t { kOne, kTwo, kAny };

struct Function {
  using Spellings = std::array<std::string_view, 4>;
  using Body = Number (*)(const Operands&);

  constexpr Function(const Spellings& spellings, Takes arity, Body body)
      : names(spellings), takes(arity), apply(body) {}

  Spellings names;
  Takes takes;
  Body apply;
};

constexpr auto kFunctions = std::to_array<Function>({
    {{"add", "Add", "sym_sum"}, Takes::kAny, add},
    {{"sub"}, Takes::kTwo, subtract},
    {{"mul", "Mul"}, Takes::kAny, multiply},
    {{"min", "sym_min", "Min"}, Takes::kAny, least},
    {{"max", "sym_max", "Max"}, Takes::kAny, greatest},
    {{"truediv", "IntTrueDiv", "FloatTrueDiv", "Rational"}, Takes::kTwo, divide},
    {{"floordiv", "FloorDiv", "CleanDiv"}, Takes::kTwo, floor_divide},
    {{"mod", "Mod", "PythonMod"}, Takes::kTwo, modulo},
    {{"pow", "Pow", "PowByNatural", "FloatPow"}, Takes::kTwo, power},
    {{"eq"}, Takes::kTwo, is_equal},
    {{"ne"}, Takes::kTwo, is_unequal},
    {{"lt"}, Takes::kTwo, is_less},
    {{"le"}, Takes::kTwo, is_at_most},
    {{"gt"}, Takes::kTwo, is_greater},
    {{"ge"}, Takes::kTwo, is_at_least},
    {{"and_"}, Takes::kAny, combine<ops::kAnd, min>},
    {{"or_"}, Takes::kAny, combine<ops::kOr, max>},
    {{"pos", "Integer", "Identity"}, Takes::kOne, same},
    {{"neg"}, Takes::kOne, negate},
    {{"abs", "Abs"}, Takes::kOne, magnitude},
    {{"sym_not", "not_"}, Takes::kOne, is_zero},
    {{"float", "sym_float", "ToFloat"}, Takes::kOne, to_float},
    {{"sqrt", "sym_sqrt", "_sym_sqrt"}, Takes::kOne, square_root},
    {{"int", "trunc", "sym_int", "TruncToInt"}, Takes::kOne, to_integer<nullptr>},
    {{"floor", "FloorToInt"}, Takes::kOne, to_integer<&ops::kFloor>},
    {{"ceil", "ceiling", "CeilToInt"}, Takes::kOne, to_integer<&ops::kCeil>},
    {{"round", "RoundToInt"}, Takes::kOne, to_integer<&ops::kRound>},
});

constexpr std::string_view kChoice = "sym_ite";

const Function* find_function(std::string_view name) {
  const auto* found = std::ranges::find_if(kFunctions, [&](const Function& function) {
    return !name.empty() && std::ranges::count(function.names, name) > 0;
  });
  return found == kFunctions.end() ? nullptr : found;
}

Number choose(Builder& builder, const Scalar& condition, const Scalar& yes, const Scalar& no) {
  const DType dtype = std::max(yes.dtype(), no.dtype());
  const std::optional<Dim> truth = condition.dim();
  const std::optional<Dim> a = yes.dim();
  const std::optional<Dim> b = no.dim();
  if (truth && a && b && condition.dtype() == DType::kBool && dtype == DType::kI64) {
    return integer(*b + *truth * (*a - *b));
  }
  Value* chosen =
      builder.create(ops::kSelect, {condition.value(builder, DType::kBool),
                                    yes.value(builder, dtype), no.value(builder, dtype)});
  return {.value = Scalar::element_of(builder, chosen)};
}

}  // namespace

bool is_number_function(std::string_view name) {
  return name == kChoice || find_function(name) != nullptr;
}

Number compute(Builder& builder, std::string_view function, const Scalars& operands) {
  if (function == kChoice && operands.size() == 3) {
    return choose(builder, operands[0], operands[1], operands[2]);
  }
  const Function* found = find_function(function);
  const bool fits =
      found != nullptr && !operands.empty() &&
      (found->takes == Takes::kAny || operands.size() == (found->takes == Takes::kOne ? 1U : 2U));
  if (!fits) {
    fail("the function {} of {} numbers is not supported", quote(function), operands.size());
  }
  if (found->takes == Takes::kOne) {
    return found->apply({builder, operands.front(), operands.front()});
  }
  Number result{.value = operands.front()};
  for (const Scalar& operand : std::span(operands).subspan(1)) {
    result = found->apply({builder, result.value, operand});
  }
  return result;
}

void check_when_running(Builder& builder, const Number& truth, const std::string& claim) {
  if (const std::optional<Dim> dim = truth.value.dim()) {
    const Condition condition = truth.condition.value_or(at_least(distance(*dim, 0), 1));
    if (prove(condition) != Proof::kDisproved) {
      builder.graph().assume({.condition = condition, .reason = "it assumes " + quote(claim)});
      return;
    }
    // A branch that always fails need not be taken.
    require(builder.graph().parent() != nullptr, "the model assumes {}, which is false",
            quote(claim));
  }
  Builder named = builder;
  named.set_origin(Origin(claim));
  ops::assert_true(named, truth.value.value(builder, DType::kBool));
}

}  // namespace mxc::from_torch
