#include "passes/rules/lowered_pattern.h"

#include <algorithm>
#include <utility>

#include "ir/ops/elementwise.h"
#include "passes/rules/limits.h"

namespace mxc::mxrules {
namespace {

using Form = Pattern::Form;
using Parts = std::map<std::string, Pattern>;

// How often each value is written, its definition aside.
std::map<std::string, int> count_mentions(const Definition& rule) {
  std::map<std::string, int> mentions;
  const auto count = [&](const Expression& whole) {
    walk(whole, [&](const Expression& part) {
      if (part.kind == Expression::Kind::kValue) {
        ++mentions[part.name];
      }
    });
  };
  const auto count_block = [&](const Block& block) {
    for (const Statement& statement : block.statements) {
      for_each_expression(statement, count);
    }
    count(block.result);
  };
  count_block(rule.pattern);
  for (const Clause& clause : rule.clauses) {
    count(clause.test);
  }
  if (rule.replacement) {
    count_block(*rule.replacement);
  }
  return mentions;
}

class Lowering {
 public:
  explicit Lowering(std::shared_ptr<const Definition> rule)
      : rule_(std::move(rule)), mentions_(count_mentions(*rule_)) {}

  Parts run() && {
    for (const Statement& parameter : rule_->parameters) {
      Form form = form_of(parameter, parameter.is_scalar ? Form::Kind::kScalar : Form::Kind::kAny);
      form.may_be_absent = parameter.is_optional;
      parts_.emplace(parameter.name, Pattern(std::move(form)));
    }
    for (const Statement& statement : rule_->pattern.statements) {
      const Pattern written(as_written(statement));
      parts_.emplace(statement.name, is_product(statement) ? product(statement, written) : written);
    }
    return std::move(parts_);
  }

 private:
  struct Factors {
    std::vector<Pattern> parts;
    double coefficient = 1;
    int nodes = 1;
  };

  Form form_of(const Statement& statement, Form::Kind kind) const {
    return {.kind = kind, .definition = rule_, .statement = &statement};
  }

  Pattern operand(const Expression& expression) const {
    if (expression.kind == Expression::Kind::kValue) {
      return parts_.at(expression.name);
    }
    return expression.kind == Expression::Kind::kAbsent ? Pattern(Form{.kind = Form::Kind::kAbsent})
                                                        : Pattern(evaluate_number(expression, {}));
  }

  Form as_written(const Statement& statement) const {
    Form form = form_of(statement, statement.op != nullptr ? Form::Kind::kOp : Form::Kind::kEither);
    for (const Expression& expression : statement.operands) {
      form.parts.push_back(operand(expression));
    }
    if (statement.op == nullptr) {
      return form;
    }
    form.ops = {statement.op};
    form.has_all_operands = true;
    // A sum is no near miss of a mean: it is another op.
    for (const Setting& setting : statement.settings) {
      if (setting.key->name == "kind" && std::holds_alternative<Choice>(setting.value.literal)) {
        form.attributes.push_back({.key = setting.key, .value = setting.value.literal});
      }
    }
    return form;
  }

  static bool is_product(const Statement& statement) {
    return statement.op == &ops::kMul ||
           (statement.op == &ops::kDiv && statement.operands[1].kind == Expression::Kind::kLiteral);
  }

  Pattern product(const Statement& statement, const Pattern& written) {
    Factors factors;
    for (std::size_t i = 0; i < statement.operands.size(); ++i) {
      const Expression& factor = statement.operands[i];
      if (factor.kind != Expression::Kind::kLiteral) {
        absorb(factors, factor.name);
      } else if (statement.op == &ops::kDiv && i == 1) {
        factors.coefficient /= evaluate_number(factor, {});
      } else {
        factors.coefficient *= evaluate_number(factor, {});
      }
    }
    if (factors.parts.empty()) {
      return written;
    }
    // A graph that brackets the product otherwise has no such value, so nothing may ask for it.
    if (mentions_.at(statement.name) == 1 && statement.type.text.empty()) {
      absorbable_.emplace(statement.name, factors);
    }
    if (factors.nodes == 1 && factors.coefficient == 1) {
      return written;
    }
    Form form = form_of(statement, Form::Kind::kProduct);
    form.ops = {&ops::kMul, &ops::kDiv};
    form.parts = std::move(factors.parts);
    form.number = factors.coefficient;
    form.as_written = written;
    return Pattern(std::move(form));
  }

  void absorb(Factors& factors, const std::string& name) const {
    const auto inner = absorbable_.find(name);
    if (inner == absorbable_.end() || factors.nodes + inner->second.nodes > limits::kChainNodes) {
      factors.parts.push_back(parts_.at(name));
      return;
    }
    const Factors& more = inner->second;
    factors.parts.insert(factors.parts.end(), more.parts.begin(), more.parts.end());
    factors.coefficient *= more.coefficient;
    factors.nodes += more.nodes;
  }

  std::shared_ptr<const Definition> rule_;
  std::map<std::string, int> mentions_;
  std::map<std::string, Factors> absorbable_;
  Parts parts_;
};

}  // namespace

LoweredPattern::LoweredPattern(std::shared_ptr<const Definition> rule)
    : rule_(std::move(rule)), parts_(Lowering(rule_).run()) {}

std::optional<Attribute> LoweredPattern::bound_in(const Statement& statement, const Match& match,
                                                  const std::string& name) const {
  const Value* found = value(match, statement.name);
  if (found == nullptr) {
    return std::nullopt;
  }
  for (const Setting& setting : statement.settings) {
    const Attribute actual = widen(*find(found->producer()->attributes(), *setting.key));
    if (std::optional<Attribute> part = part_named(name, actual, setting.value)) {
      return part;
    }
  }
  std::optional<Attribute> dtype = part_named(name, found->dtype(), statement.type.dtype);
  return dtype ? dtype : part_named(name, found->shape(), statement.type.shape);
}

// A name has the value at its first place. The rule's conditions compare the others with that.
Scope LoweredPattern::scope(const Match& match) const {
  const auto name = [this, &match](const std::string& wanted) {
    for (const std::vector<Statement>* part : {&rule_->parameters, &rule_->pattern.statements}) {
      for (const Statement& statement : *part) {
        if (std::optional<Attribute> found = bound_in(statement, match, wanted)) {
          return *found;
        }
      }
    }
    fail(ErrorKind::kInternal, "a match of the rule {} lacks {}", rule_->name, wanted);
  };
  return {.name = name,
          .value = [this, &match](const std::string& wanted) { return value(match, wanted); }};
}

}  // namespace mxc::mxrules
