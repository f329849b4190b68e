// Division, minimum and maximum of dimensions. Each makes an atom only where it cannot simplify.
#include <algorithm>
#include <numeric>
#include <utility>

#include "ir/condition.h"
#include "ir/dim.h"
#include "ir/support/limits.h"

namespace mxc {
namespace {

using Term = Dim::Term;
using Kind = Dim::Atom::Kind;

Dim make_atom(Kind kind, std::string_view name, const Dim& left, const Dim& right,
              Interval bounds) {
  if (bounds.low == bounds.high) {
    return bounds.low;
  }
  std::string text = fmt::format("{}({}, {})", name, left, right);
  limits::kAtomText.check(text.size());
  return Dim(
      Term{.coefficient = 1,
           .factors = {std::make_shared<const Dim::Atom>(Dim::Atom{.kind = kind,
                                                                   .left = left,
                                                                   .right = right,
                                                                   .bounds = bounds,
                                                                   .text = std::move(text)})}});
}

Dim make_floor_div(const Dim& dividend, const Dim& divisor) {
  const Interval over = dividend.bounds();
  const std::int64_t least = std::max<std::int64_t>(divisor.bounds().low, 1);
  const std::int64_t most = std::max(divisor.bounds().high, least);
  Interval bounds{.low = -Interval::kInfinity, .high = Interval::kInfinity};
  if (over.low > -Interval::kInfinity) {
    bounds.low = floor_div(over.low, over.low < 0 ? least : most);
  }
  if (over.high < Interval::kInfinity) {
    bounds.high = floor_div(over.high, over.high < 0 ? most : least);
  }
  return make_atom(Kind::kFloorDiv, "floordiv", dividend, divisor, bounds);
}

// The atom, if `term` is exactly a floor division by a constant.
const Dim::Atom* as_division(const Term& term) {
  const Dim::Atom& atom = *term.factors.front();
  const bool is_division = term.coefficient == 1 && term.factors.size() == 1 &&
                           atom.kind == Kind::kFloorDiv && atom.right.is_constant();
  return is_division ? &atom : nullptr;
}

Dim divide_by_constant(const Dim& dividend, std::int64_t divisor) {
  require(divisor > 0, "a size is divided by {}", divisor);
  // ⌊(q·d + r) / d⌋ = q + ⌊r / d⌋
  Dim whole = floor_div(dividend.offset(), divisor);
  Dim rest;
  std::int64_t common = divisor;
  for (const Term& term : dividend.terms()) {
    if (term.coefficient % divisor == 0) {
      whole = whole + Dim(Term{.coefficient = term.coefficient / divisor, .factors = term.factors});
    } else {
      rest = rest + Dim(term);
      common = std::gcd(common, term.coefficient);
    }
  }
  if (rest.is_constant()) {
    return whole;
  }
  const std::int64_t remainder = dividend.offset() % divisor;
  rest = rest + (remainder < 0 ? remainder + divisor : remainder);
  if (common > 1) {
    return whole + divide_by_constant(divide_by_constant(rest, common), divisor / common);
  }
  // ⌊(⌊n / a⌋ + r) / d⌋ = ⌊(n + a·r) / (a·d)⌋
  for (const Term& term : rest.terms()) {
    if (const Dim::Atom* inner = as_division(term)) {
      return whole +
             floor_div(inner->left + (inner->right * (rest - Dim(term))), inner->right * divisor);
    }
  }
  return whole + make_floor_div(rest, divisor);
}

Term leading_term(const Dim& dim) {
  return dim.is_constant() ? Term{.coefficient = dim.offset()} : dim.terms().front();
}

std::optional<Term> divide_terms(Term dividend, const Term& divisor) {
  if (divisor.coefficient == -1) {
    dividend.coefficient = checked_multiply(dividend.coefficient, -1);
  } else if (dividend.coefficient % divisor.coefficient == 0) {
    dividend.coefficient /= divisor.coefficient;
  } else {
    return std::nullopt;
  }
  for (const Dim::AtomPointer& factor : divisor.factors) {
    const auto found = std::ranges::find_if(
        dividend.factors, [&](const auto& candidate) { return candidate->text == factor->text; });
    if (found == dividend.factors.end()) {
      return std::nullopt;
    }
    dividend.factors.erase(found);
  }
  return dividend;
}

// The operands of a minimum or maximum, in the one order that makes its spelling unique.
std::pair<Dim, Dim> ordered(const Dim& a, const Dim& b) {
  return simpler(a, b) == b ? std::pair(a, b) : std::pair(b, a);
}

}  // namespace

Dim floor_div(const Dim& dividend, const Dim& divisor) {
  if (divisor.is_constant()) {
    return divide_by_constant(dividend, divisor.value());
  }
  if (std::optional<Dim> quotient = divide_exactly(dividend, divisor)) {
    return *quotient;
  }
  return make_floor_div(dividend, divisor);
}

Dim ceil_div(const Dim& dividend, const Dim& divisor) {
  return floor_div(dividend - 1 + divisor, divisor);
}

Dim min(const Dim& a, const Dim& b) {
  if (proved(at_most(a, b))) {
    return a;
  }
  if (proved(at_most(b, a))) {
    return b;
  }
  const auto [left, right] = ordered(a, b);
  return make_atom(Kind::kMin, "min", left, right,
                   {.low = std::min(a.bounds().low, b.bounds().low),
                    .high = std::min(a.bounds().high, b.bounds().high)});
}

Dim max(const Dim& a, const Dim& b) {
  if (proved(at_most(a, b))) {
    return b;
  }
  if (proved(at_most(b, a))) {
    return a;
  }
  const auto [left, right] = ordered(a, b);
  return make_atom(Kind::kMax, "max", left, right,
                   {.low = std::max(a.bounds().low, b.bounds().low),
                    .high = std::max(a.bounds().high, b.bounds().high)});
}

std::optional<Dim> divide_exactly(const Dim& dividend, const Dim& divisor) {
  if (divisor == 0) {
    return std::nullopt;
  }
  // Long division. Each step removes the leading term, so it ends.
  const Term lead = leading_term(divisor);
  Dim quotient;
  for (Dim rest = dividend; rest != 0;) {
    const std::optional<Term> step = divide_terms(leading_term(rest), lead);
    if (!step) {
      return std::nullopt;
    }
    quotient = quotient + Dim(*step);
    rest = rest - (Dim(*step) * divisor);
  }
  return quotient;
}

}  // namespace mxc
