#include "passes/rewrite/search.h"

#include <algorithm>
#include <cmath>
#include <set>
#include <span>
#include <tuple>
#include <utility>

#include "ir/folding.h"
#include "ir/ops/elementwise.h"
#include "passes/rewrite/mismatch.h"
#include "passes/rules/limits.h"

namespace mxc {
namespace {

using Form = Pattern::Form;
using Kind = Form::Kind;

// What a complete match counts for, since its conditions are checked and its replacement is built.
constexpr std::int64_t kStepsOfMatch = 50;

// The one operand that is no constant, of a node that may be in the way of a match.
Value* value_behind(const Value* value) {
  const Node* node = value->producer();
  if (node == nullptr || !node->regions().empty() ||
      !(node->op().traits.elementwise || node->op().traits.moves_data)) {
    return nullptr;
  }
  Values computed = inputs_of(*node);
  std::erase_if(computed, constant_of);
  return computed.size() == 1 ? computed.front() : nullptr;
}

}  // namespace

// A backtracking search. Each step takes `next`, the rest of the search, and undoes what it
// recorded if that fails.
class Search {
 public:
  using Next = std::function<bool()>;

  // `nearest`, if it is given, keeps the mismatch at which most of the pattern had been found.
  explicit Search(Node& root, std::optional<Miss>* nearest = nullptr)
      : match_(root), nearest_(nearest) {}

  bool run(const Pattern& pattern, const std::function<bool(const Match&)>& accept) {
    whole_ = &pattern.form();
    return visit(pattern, match_.root().result(), [&] {
      spend(kStepsOfMatch);
      return accept(match_);
    });
  }

  // Looks for a match that needs one mismatch of this kind to be passed over.
  std::optional<Miss> run_forgiving(const Pattern& pattern, Mismatch mismatch) {
    forgivable_ = mismatch;
    std::optional<Miss> only;
    run(pattern, [&](const Match& match) {
      const auto& [form, value, number] = fault_.value();
      const std::set<const Node*> nodes(match.covered().begin(), match.covered().end());
      only = Miss{.matched_nodes = nodes.size(),
                  .part = form,
                  .value = value,
                  .reason = explain(mismatch, *form, value, number),
                  .is_only_fault = true};
      return true;
    });
    return only;
  }

 private:
  struct Fault {
    const Form* form = nullptr;
    const Value* value = nullptr;
    double number = 0;
  };

  // A number in text has no statement of its own, so it is shown in the one that holds it.
  std::string explain(Mismatch mismatch, const Form& form, const Value* value,
                      double number) const {
    std::string reason = describe(mismatch, form, value, number);
    if (mismatch != Mismatch::kNumber) {
      return reason;
    }
    const auto is_the_number = [&](const Pattern& part) { return &part.form() == &form; };
    for (const Match::Capture& capture : match_.captures_) {
      const auto* holder = static_cast<const Form*>(capture.pattern);
      if (holder->statement != nullptr && std::ranges::any_of(holder->parts, is_the_number) &&
          form.kind == Kind::kScalar) {
        return fmt::format("{}, in {}", reason, wanted(*holder));
      }
    }
    return reason;
  }

  bool forgives(Mismatch mismatch) const { return forgivable_ == mismatch && !fault_; }

  // Goes on with `next` in spite of the mismatch, if it is forgiven.
  template <typename GoOn>
  bool miss_or(const GoOn& next, Mismatch mismatch, const Form& form, const Value* value,
               double number = 0) {
    if (!forgives(mismatch)) {
      return miss(mismatch, form, value, number);
    }
    fault_ = {.form = &form, .value = value, .number = number};
    const bool found = next();
    fault_.reset();
    return found;
  }

  // Goes on with the value behind `value`, if a node in the way is forgiven.
  template <typename GoOn>
  bool step_over(const Form& form, const Value* value, const GoOn& go_on) {
    Value* behind =
        value != nullptr && forgives(Mismatch::kInTheWay) ? value_behind(value) : nullptr;
    return behind != nullptr &&
           miss_or([&] { return go_on(behind); }, Mismatch::kInTheWay, form, value);
  }

  void spend(std::int64_t steps) {
    steps_ += steps;
    if (steps_ > limits::kSearchSteps.most) [[unlikely]] {
      with_context(
          [&] { return fmt::format("{} at {}", owner_of(*whole_), describe(match_.root())); },
          [&] { limits::kSearchSteps.check(steps_); });
    }
  }

  // Always false.
  bool miss(Mismatch mismatch, const Form& form, const Value* value, double number = 0) {
    const Progress progress{match_.captures_.size(), mismatch, match_.covered_.size()};
    if (nearest_ != nullptr && (!*nearest_ || progress > furthest_)) {
      furthest_ = progress;
      *nearest_ = Miss{.matched_nodes = match_.covered_.size(),
                       .part = &form,
                       .value = value,
                       .reason = explain(mismatch, form, value, number)};
    }
    return false;
  }

  bool visit(const Pattern& pattern, Value* value, const Next& next) {
    const auto go_on = [&](Value* behind) { return visit_exactly(pattern, behind, next); };
    return visit_exactly(pattern, value, next) ||
           (!match_.covered_.empty() && step_over(pattern.form(), value, go_on));
  }

  bool visit_exactly(const Pattern& pattern, Value* value, const Next& next) {
    spend(1);
    const Form& form = pattern.form();
    if (value == nullptr && form.kind != Kind::kAbsent && !form.may_be_absent) {
      return miss(Mismatch::kKind, form, value);
    }
    if (const Match::Capture* capture = match_.find(pattern)) {
      return capture->value == value ? next() : miss_or(next, Mismatch::kOtherValue, form, value);
    }
    match_.captures_.push_back({.pattern = &form, .value = value});
    const bool found = value == nullptr ? next() : visit_form(form, value, next);
    match_.captures_.pop_back();
    return found;
  }

  // A product, part way through: the graph's factors and the pattern's that are still to pair.
  struct Product {
    const Form* form = nullptr;
    Values values;
    std::vector<Pattern> factors;
    double coefficient = 1;
    int nodes = 0;
  };
  using ProductEnd = std::function<bool(double coefficient)>;

  bool visit_form(const Form& form, Value* value, const Next& next) {
    const std::size_t capture = match_.captures_.size() - 1;
    const ProductEnd with_number = [&](double number) {
      match_.captures_[capture].number = number;
      return !form.number || is_rounding_of(number, *form.number, value->dtype())
                 ? next()
                 : miss_or(next, Mismatch::kNumber, form, value, number);
    };
    switch (form.kind) {
      case Kind::kAny:
        return next();
      case Kind::kScalar: {
        const std::optional<double> number = scalar_of(value);
        return number ? with_number(*number) : miss(Mismatch::kKind, form, value);
      }
      case Kind::kOp:
        return visit_op(form, value, next);
      case Kind::kEither:
        return std::ranges::any_of(form.parts,
                                   [&](const Pattern& part) { return visit(part, value, next); });
      case Kind::kProduct:
        return form.as_written
                   ? visit_written_product(form, *form.as_written, value, with_number, next)
                   : start_product(form, value, with_number);
      case Kind::kThrough:
        return visit_through(form, value, 0, next);
      case Kind::kWhere:
        return visit_where(form, value, next);
      case Kind::kAbsent:
        return miss(Mismatch::kKind, form, value);
    }
    return false;
  }

  bool visit_where(const Form& form, Value* value, const Next& next) {
    const bool had_fault = fault_.has_value();
    return visit(form.parts.front(), value, [&] {
      // A test may rely on all of its part having matched.
      const bool passes = (fault_ && !had_fault) || form.test(*value);
      return passes ? next() : miss_or(next, Mismatch::kTest, form, value);
    });
  }

  static Node* producer_among(const Form& form, const Value* value) {
    Node* node = value->producer();
    const bool fits = node != nullptr && std::ranges::find(form.ops, &node->op()) != form.ops.end();
    return fits ? node : nullptr;
  }

  bool covering(Node& node, const Next& next) {
    match_.covered_.push_back(&node);
    const bool found = next();
    match_.covered_.pop_back();
    return found;
  }

  bool visit_op(const Form& form, const Value* value, const Next& next) {
    Node* node = producer_among(form, value);
    const auto go_on = [&] { return visit_operands(form, value, next); };
    if (node == nullptr || (form.statement != nullptr && node->results().size() != 1)) {
      const bool has_same_arity = value->producer() != nullptr && !form.parts.empty() &&
                                  value->producer()->operands().size() == form.parts.size();
      return has_same_arity ? miss_or(go_on, Mismatch::kKind, form, value)
                            : miss(Mismatch::kKind, form, value);
    }
    for (const NamedAttribute& wanted : form.attributes) {
      if (!identical(*find(node->attributes(), *wanted.key), wanted.value)) {
        return miss_or(go_on, Mismatch::kAttribute, form, value);
      }
    }
    return go_on();
  }

  bool visit_operands(const Form& form, const Value* value, const Next& next) {
    Node* node = value->producer();
    // Many nodes share a constant or an iota, so a rule in text does not take it over.
    if (form.statement != nullptr && node->operands().empty() && node != &match_.root()) {
      return next();
    }
    return covering(*node, [&] {
      const Values& operands = node->operands();
      if (form.has_all_operands && operands.size() > form.parts.size()) {
        return miss(Mismatch::kMoreOperands, form, value);
      }
      return visit_all(form.parts, operands, next) ||
             (node->op().traits.commutative && !form.parts.empty() && operands.size() == 2 &&
              visit_all(form.parts, Values{operands[1], operands[0]}, next));
    });
  }

  // The operands past a node's last are absent.
  bool visit_all(std::span<const Pattern> patterns, std::span<Value* const> values,
                 const Next& next) {
    if (patterns.empty()) {
      return next();
    }
    return visit(patterns.front(), values.empty() ? nullptr : values.front(), [&] {
      return visit_all(patterns.subspan(1), values.subspan(values.empty() ? 0 : 1), next);
    });
  }

  bool visit_through(const Form& form, Value* value, int nodes, const Next& next) {
    Node* node = nodes < limits::kChainNodes ? producer_among(form, value) : nullptr;
    const auto go_on = [&] { return visit_through(form, node->operand(0), nodes + 1, next); };
    return (node != nullptr && covering(*node, go_on)) || visit(form.parts.front(), value, next);
  }

  // Rounding may spoil a coefficient whose numbers are each right: 1 / 0.1 is not 10 in f32. Such a
  // product still matches as it is written.
  bool visit_written_product(const Form& form, const Pattern& written, Value* value,
                             const ProductEnd& end, const Next& next) {
    if (!is_float(value->dtype())) {
      return visit(written, value, next);
    }
    bool met_wrong = false;
    bool met_right = false;
    const ProductEnd noting = [&](double number) {
      (is_rounding_of(number, form.number.value_or(number), value->dtype()) ? met_right
                                                                            : met_wrong) = true;
      return end(number);
    };
    return start_product(form, value, noting) ||
           (met_wrong && !met_right && visit(written, value, next));
  }

  // A product in text stands for a node, while one in C++ may be its only factor.
  bool start_product(const Form& form, Value* value, const ProductEnd& end) {
    Product product{.form = &form, .factors = form.parts};
    if (form.as_written) {
      return expand_factor(product, value, end) || miss(Mismatch::kKind, form, value);
    }
    product.values = {value};
    return is_float(value->dtype()) ? visit_product(std::move(product), end)
                                    : miss(Mismatch::kKind, form, value);
  }

  bool visit_product(Product product, const ProductEnd& end) {
    spend(1);
    if (product.values.empty()) {
      return product.factors.empty() ? end(product.coefficient)
                                     : miss(Mismatch::kFactors, *product.form, nullptr);
    }
    Value* value = product.values.back();
    product.values.pop_back();
    if (const std::optional<double> number = scalar_of(value)) {
      Product scaled = product;
      scaled.coefficient *= *number;
      // In text, a parameter may stand for a scalar.
      return visit_product(std::move(scaled), end) ||
             (product.form->as_written && pair_factor(product, value, end));
    }
    if (product.factors.empty()) {
      return miss(Mismatch::kFactors, *product.form, value);
    }
    const auto go_on = [&](const Value* behind) { return expand_factor(product, behind, end); };
    return expand_factor(product, value, end) || pair_factor(product, value, end) ||
           (product.nodes > 0 && step_over(*product.form, value, go_on));
  }

  bool pair_factor(const Product& product, Value* value, const ProductEnd& end) {
    for (std::size_t i = 0; i < product.factors.size(); ++i) {
      const auto go_on = [&] {
        Product rest = product;
        rest.factors.erase(rest.factors.begin() + static_cast<std::ptrdiff_t>(i));
        return visit_product(std::move(rest), end);
      };
      if (visit(product.factors[i], value, go_on)) {
        return true;
      }
    }
    return false;
  }

  // Takes `value` apart, if it is itself a product or a division by a number.
  bool expand_factor(Product product, const Value* value, const ProductEnd& end) {
    Node* node = value->producer();
    if (node == nullptr || ++product.nodes > limits::kChainNodes) {
      return false;
    }
    const std::optional<double> divisor =
        node->is(ops::kDiv) ? scalar_of(node->operand(1)) : std::nullopt;
    if (divisor) {
      product.coefficient /= *divisor;
    } else if (node->is(ops::kMul)) {
      product.values.push_back(node->operand(1));
    } else {
      return false;
    }
    product.values.push_back(node->operand(0));
    return covering(*node, [&] { return visit_product(product, end); });
  }

  using Progress = std::tuple<std::size_t, Mismatch, std::size_t>;

  Match match_;
  const Form* whole_ = nullptr;
  std::int64_t steps_ = 0;
  std::optional<Miss>* nearest_;
  Progress furthest_;
  std::optional<Mismatch> forgivable_;
  std::optional<Fault> fault_;  // The one that is being passed over.
};

bool search(const Pattern& pattern, Node& root, const std::function<bool(const Match&)>& accept) {
  return Search(root).run(pattern, accept);
}

std::optional<Miss> nearest_miss(const Pattern& pattern, Node& root) {
  std::optional<Miss> nearest;
  if (Search(root, &nearest).run(pattern, [](const Match&) { return true; })) {
    return std::nullopt;
  }
  for (const Mismatch mismatch : {Mismatch::kNumber, Mismatch::kInTheWay, Mismatch::kAttribute,
                                  Mismatch::kTest, Mismatch::kOtherValue, Mismatch::kKind}) {
    if (std::optional<Miss> only = Search(root).run_forgiving(pattern, mismatch)) {
      return only;
    }
  }
  return nearest;
}

// A 16-bit type is allowed a single rounding, since more would let plainly different numbers pass.
bool is_rounding_of(double actual, double wanted, DType dtype) {
  if (!is_float(dtype) || wanted == std::round(wanted)) {
    return actual == wanted;
  }
  const double roundings = byte_width(dtype) > 2 ? 4 : 1;
  return std::abs(actual - wanted) <= roundings * machine_epsilon(dtype) / 2 * std::abs(wanted);
}

std::optional<double> scalar_of(const Value* value) {
  return value->rank() == 0 ? splat_of(value) : std::nullopt;
}

}  // namespace mxc
