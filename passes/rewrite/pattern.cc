#include "passes/rewrite/pattern.h"

#include <algorithm>
#include <iterator>
#include <utility>

#include "ir/ops/elementwise.h"
#include "ir/ops/registry.h"
#include "ir/ops/source.h"

namespace mxc {

using Form = Pattern::Form;
using Kind = Form::Kind;

Pattern::Pattern(double number) : Pattern(Form{.kind = Kind::kScalar, .number = number}) {}

Pattern::Pattern(Form form) : form_(std::make_shared<const Form>(std::move(form))) {}

Pattern Pattern::where(std::function<bool(const Value&)> test) const {
  return Pattern(Form{.kind = Kind::kWhere, .parts = {*this}, .test = std::move(test)});
}

bool Pattern::may_match(const Op& op) const {
  if (std::ranges::find(form_->ops, &op) != form_->ops.end()) {
    return true;
  }
  switch (form_->kind) {
    case Kind::kAny:
      return true;
    case Kind::kScalar:
      return &op == &ops::kConstant;
    case Kind::kOp:
    case Kind::kAbsent:
      return false;
    case Kind::kProduct:
      if (form_->parts.size() > 1 || form_->as_written) {
        return false;
      }
      break;
    case Kind::kEither:
    case Kind::kThrough:
    case Kind::kWhere:
      break;
  }
  return std::ranges::any_of(form_->parts, [&](const Pattern& part) { return part.may_match(op); });
}

namespace pattern {

Pattern any() { return Pattern(Form{}); }

Pattern scalar() { return Pattern(Form{.kind = Kind::kScalar}); }

Pattern any_of(std::vector<const Op*> ops) {
  return Pattern(Form{.kind = Kind::kOp, .ops = std::move(ops)});
}

Pattern elementwise() {
  std::vector<const Op*> found;
  std::ranges::copy_if(ops::all(), std::back_inserter(found),
                       [](const Op* op) { return op->traits.elementwise; });
  return any_of(std::move(found));
}

Pattern op(const Op& op, std::vector<Pattern> operands) {
  return Pattern(Form{
      .kind = Kind::kOp, .ops = {&op}, .parts = std::move(operands), .has_all_operands = true});
}

Pattern op_starting(const Op& op, std::vector<Pattern> operands) {
  return Pattern(Form{.kind = Kind::kOp, .ops = {&op}, .parts = std::move(operands)});
}

Pattern either(std::vector<Pattern> alternatives) {
  return Pattern(Form{.kind = Kind::kEither, .parts = std::move(alternatives)});
}

Pattern scaled(const Pattern& inner) {
  return Pattern(Form{.kind = Kind::kProduct, .ops = {&ops::kMul, &ops::kDiv}, .parts = {inner}});
}

Pattern through(std::vector<const Op*> ops, const Pattern& inner) {
  return Pattern(Form{.kind = Kind::kThrough, .ops = std::move(ops), .parts = {inner}});
}

}  // namespace pattern

Pattern operator*(const Pattern& a, const Pattern& b) {
  std::vector<Pattern> factors;
  double coefficient = 1;
  for (const Pattern& side : {a, b}) {
    const Form& form = side.form();
    if (form.number) {  // A number, or a product to merge.
      coefficient *= *form.number;
      factors.insert(factors.end(), form.parts.begin(), form.parts.end());
    } else {
      factors.push_back(side);
    }
  }
  return Pattern(Form{.kind = Kind::kProduct,
                      .ops = {&ops::kMul, &ops::kDiv},
                      .parts = std::move(factors),
                      .number = coefficient});
}

Pattern operator/(const Pattern& a, const Pattern& b) {
  const Form& divisor = b.form();
  return divisor.kind == Kind::kScalar && divisor.number ? a * (1 / *divisor.number)
                                                         : pattern::op(ops::kDiv, {a, b});
}

Pattern operator+(const Pattern& a, const Pattern& b) { return pattern::op(ops::kAdd, {a, b}); }

Pattern operator-(const Pattern& a, const Pattern& b) { return pattern::op(ops::kSub, {a, b}); }

}  // namespace mxc
