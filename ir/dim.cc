// The polynomial arithmetic of dimensions. ir/dim_functions.cc makes the atoms.
#include "ir/dim.h"

#include <algorithm>
#include <compare>
#include <limits>
#include <tuple>
#include <utility>

#include "ir/support/limits.h"
#include "ir/support/names.h"

namespace mxc {
namespace {

using Term = Dim::Term;
using Kind = Dim::Atom::Kind;

std::strong_ordering compare_atoms(const Dim::AtomPointer& a, const Dim::AtomPointer& b) {
  return a == b ? std::strong_ordering::equal : a->text <=> b->text;
}

// Graded lexicographic order, which multiplication preserves; exact division relies on that.
std::strong_ordering compare_monomials(const Term& a, const Term& b) {
  if (a.factors.size() != b.factors.size()) {
    return b.factors.size() <=> a.factors.size();
  }
  return std::lexicographical_compare_three_way(a.factors.begin(), a.factors.end(),
                                                b.factors.begin(), b.factors.end(), compare_atoms);
}

std::vector<Term> all_terms(const Dim& dim) {
  std::vector<Term> terms(dim.terms().begin(), dim.terms().end());
  if (dim.offset() != 0) {
    terms.push_back({.coefficient = dim.offset()});
  }
  return terms;
}

constexpr std::int64_t kInfinity = Interval::kInfinity;

bool is_infinite(std::int64_t bound) { return bound >= kInfinity || bound <= -kInfinity; }

std::int64_t multiply_bounds(std::int64_t a, std::int64_t b) {
  if (a == 0 || b == 0) {
    return 0;
  }
  std::int64_t product = 0;
  if (is_infinite(a) || is_infinite(b) || __builtin_mul_overflow(a, b, &product)) {
    return (a < 0) == (b < 0) ? kInfinity : -kInfinity;
  }
  return product;
}

Interval multiply(Interval a, Interval b) {
  const auto [low, high] =
      std::minmax({multiply_bounds(a.low, b.low), multiply_bounds(a.low, b.high),
                   multiply_bounds(a.high, b.low), multiply_bounds(a.high, b.high)});
  return {.low = low, .high = high};
}

// Gives `unbounded` where the sum cannot be trusted.
std::int64_t add_bounds(std::int64_t a, std::int64_t b, std::int64_t unbounded) {
  std::int64_t sum = 0;
  return is_infinite(a) || is_infinite(b) || __builtin_add_overflow(a, b, &sum) ? unbounded : sum;
}

std::int64_t evaluate_atom(const Dim::Atom& atom, const Bindings& bindings) {
  if (atom.kind == Kind::kSymbol) {
    const auto found = bindings.find(atom.symbol.name);
    require(found != bindings.end(), "the dimension {} has no value", atom.text);
    return found->second;
  }
  const std::int64_t left = atom.left.evaluate(bindings);
  const std::int64_t right = atom.right.evaluate(bindings);
  if (atom.kind == Kind::kFloorDiv) {
    require(right > 0, "the size {} divides by {}", atom.text, right);
    return floor_div(left, right);
  }
  return atom.kind == Kind::kMin ? std::min(left, right) : std::max(left, right);
}

Dim substitute_atom(const Dim::AtomPointer& atom, const Substitution& substitution) {
  if (atom->kind == Kind::kSymbol) {
    const auto found = substitution.find(atom->symbol.name);
    return found != substitution.end() ? found->second
                                       : Dim(Term{.coefficient = 1, .factors = {atom}});
  }
  const Dim left = atom->left.substitute(substitution);
  const Dim right = atom->right.substitute(substitution);
  if (atom->kind == Kind::kFloorDiv) {
    return floor_div(left, right);
  }
  return atom->kind == Kind::kMin ? min(left, right) : max(left, right);
}

}  // namespace

Dim::Dim(const Symbol& symbol)
    : Dim(Term{.coefficient = 1,
               .factors = {std::make_shared<const Atom>(Atom{
                   .symbol = symbol, .bounds = symbol.range, .text = spell_name(symbol.name)})}}) {}

Dim::Dim(std::vector<Term> terms) {
  for (Term& term : terms) {
    limits::kDegree.check(term.factors.size());
    std::ranges::sort(term.factors,
                      [](const auto& a, const auto& b) { return compare_atoms(a, b) < 0; });
  }
  std::ranges::sort(terms,
                    [](const Term& a, const Term& b) { return compare_monomials(a, b) < 0; });

  std::vector<Term> merged;
  for (Term& term : terms) {
    if (term.factors.empty()) {
      offset_ = checked_add(offset_, term.coefficient);
    } else if (!merged.empty() && compare_monomials(merged.back(), term) == 0) {
      merged.back().coefficient = checked_add(merged.back().coefficient, term.coefficient);
    } else {
      merged.push_back(std::move(term));
    }
  }
  std::erase_if(merged, [](const Term& term) { return term.coefficient == 0; });
  limits::kTerms.check(merged.size());
  for (const Term& term : merged) {
    require(!is_infinite(term.coefficient), "a size overflows 64 bits");
  }
  if (!merged.empty()) {
    terms_ = std::make_shared<const std::vector<Term>>(std::move(merged));
  }
}

std::int64_t Dim::value() const {
  require(is_constant(), "the size {} must be known while compiling", *this);
  return offset_;
}

const Symbol* Dim::symbol() const {
  if (offset_ != 0 || terms().size() != 1) {
    return nullptr;
  }
  const Term& term = terms().front();
  const bool is_plain =
      term.coefficient == 1 && term.factors.size() == 1 && term.factors[0]->kind == Kind::kSymbol;
  return is_plain ? &term.factors[0]->symbol : nullptr;
}

std::span<const Term> Dim::terms() const {
  return terms_ ? std::span<const Term>(*terms_) : std::span<const Term>();
}

Interval Dim::bounds() const {
  Interval sum{.low = offset_, .high = offset_};
  for (const Term& term : terms()) {
    Interval product{.low = term.coefficient, .high = term.coefficient};
    for (const AtomPointer& factor : term.factors) {
      product = multiply(product, factor->bounds);
    }
    sum = {.low = add_bounds(sum.low, product.low, -kInfinity),
           .high = add_bounds(sum.high, product.high, kInfinity)};
  }
  return sum;
}

void Dim::collect_symbols(SymbolRanges& symbols) const {
  for (const Term& term : terms()) {
    for (const AtomPointer& factor : term.factors) {
      if (factor->kind == Kind::kSymbol) {
        symbols.emplace(factor->symbol.name, factor->symbol.range);
      } else {
        factor->left.collect_symbols(symbols);
        factor->right.collect_symbols(symbols);
      }
    }
  }
}

std::int64_t Dim::evaluate(const Bindings& bindings) const {
  std::int64_t sum = offset_;
  for (const Term& term : terms()) {
    std::int64_t product = term.coefficient;
    for (const AtomPointer& factor : term.factors) {
      product = checked_multiply(product, evaluate_atom(*factor, bindings));
    }
    sum = checked_add(sum, product);
  }
  return sum;
}

Dim Dim::substitute(const Substitution& substitution) const {
  if (substitution.empty()) {
    return *this;
  }
  Dim sum = offset_;
  for (const Term& term : terms()) {
    Dim product = term.coefficient;
    for (const AtomPointer& factor : term.factors) {
      product = product * substitute_atom(factor, substitution);
    }
    sum = sum + product;
  }
  return sum;
}

bool operator==(const Dim& a, const Dim& b) {
  const auto same_term = [](const Term& x, const Term& y) {
    return x.coefficient == y.coefficient && compare_monomials(x, y) == 0;
  };
  return a.offset_ == b.offset_ &&
         (a.terms_ == b.terms_ || std::ranges::equal(a.terms(), b.terms(), same_term));
}

Dim operator+(const Dim& a, const Dim& b) {
  if (a.is_constant() || b.is_constant()) {
    Dim sum = a.is_constant() ? b : a;
    sum.offset_ = checked_add(a.offset_, b.offset_);
    return sum;
  }
  std::vector<Term> terms = all_terms(a);
  terms.insert(terms.end(), b.terms().begin(), b.terms().end());
  terms.push_back({.coefficient = b.offset_});
  return Dim(std::move(terms));
}

Dim operator*(const Dim& a, const Dim& b) {
  if (a.is_constant() && b.is_constant()) {
    return checked_multiply(a.offset_, b.offset_);
  }
  if (a == 1 || b == 1) {
    return a == 1 ? b : a;
  }
  const std::vector<Term> right_terms = all_terms(b);
  std::vector<Term> terms;
  for (const Term& left : all_terms(a)) {
    for (const Term& right : right_terms) {
      Term& product = terms.emplace_back(left);
      product.coefficient = checked_multiply(left.coefficient, right.coefficient);
      product.factors.insert(product.factors.end(), right.factors.begin(), right.factors.end());
    }
  }
  return Dim(std::move(terms));
}

std::string format_as(const Dim& dim) {
  // The text has no negative numerals, and this one's magnitude is no int64.
  if (dim.offset() == std::numeric_limits<std::int64_t>::min()) {
    return format_as(dim + 1) + " - 1";
  }
  std::string text;
  for (const Term& term : all_terms(dim)) {
    std::string number = std::to_string(term.coefficient);
    const bool negative = term.coefficient < 0;
    if (negative) {
      number.erase(0, 1);
      text += text.empty() ? "-" : " - ";
    } else if (!text.empty()) {
      text += " + ";
    }
    std::string product = number == "1" && !term.factors.empty() ? "" : number;
    for (const Dim::AtomPointer& factor : term.factors) {
      product += product.empty() ? factor->text : "*" + factor->text;
    }
    text += product;
  }
  return text.empty() ? "0" : text;
}

const Dim& simpler(const Dim& a, const Dim& b) {
  const auto weight = [](const Dim& dim) {
    const std::string text = format_as(dim);
    return std::tuple(!dim.is_constant(), dim.symbol() == nullptr, text.size(), text);
  };
  return a == b || weight(a) < weight(b) ? a : b;
}

}  // namespace mxc
