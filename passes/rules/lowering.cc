#include "passes/rules/lowering.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <memory>
#include <optional>
#include <string>
#include <type_traits>
#include <utility>

#include "ir/folding.h"
#include "ir/ops/control.h"
#include "ir/ops/elementwise.h"
#include "ir/ops/source.h"
#include "ir/outline.h"
#include "passes/rules/lowered_pattern.h"

namespace mxc::mxrules {
namespace {

using Kind = Expression::Kind;

bool has_type(const Value& value, const TypePattern& type, const Scope& scope) {
  using Family = TypePattern::Family;
  return (type.family != Family::kFloat || is_float(value.dtype())) &&
         (type.family != Family::kInteger || is_integer(value.dtype())) &&
         fits(value.dtype(), type.dtype, scope) && fits(value.shape(), type.shape, scope);
}

// What a negative integer of this attribute counts back from.
std::int64_t rank_for(const AttributeInfo& key, const Values& operands) {
  return holds_axes(key) && !operands.empty() && operands[0] != nullptr ? operands[0]->rank() : 0;
}

// Separates what a rule needs from what a node has, in a refusal.
constexpr std::string_view kFinding = "; here it ";

// Empty for a tensor, which is too long to show.
std::string finding(const AttributeInfo& key, const Attribute& actual) {
  const auto spell = [&]<typename T>(const T& held) -> std::string {
    if constexpr (std::is_same_v<T, Constant>) {
      return "";
    } else if constexpr (std::is_same_v<T, Choice>) {
      return fmt::format("{}has {} = {}", kFinding, key.name, key.words[held.index]);
    } else {
      return fmt::format("{}has {} = {}", kFinding, key.name, held);
    }
  };
  return std::visit(spell, actual);
}

// The first of the statement's types and attributes that the value lacks.
std::optional<std::string> unmet_need(const Statement& statement, const Value& value,
                                      const Scope& scope) {
  if (statement.is_constant && constant_of(&value) == nullptr) {
    return "to be a constant";
  }
  for (const Setting& setting : statement.settings) {
    const Node& node = *value.producer();
    const Attribute& actual = *find(node.attributes(), *setting.key);
    const std::int64_t rank = rank_for(*setting.key, node.operands());
    if (!unless_refused([&] { return fits(widen(actual), setting.value, scope, rank); })) {
      return fmt::format("to have {}{}", setting.text, finding(*setting.key, actual));
    }
  }
  if (!statement.type.text.empty() &&
      !unless_refused([&] { return has_type(value, statement.type, scope); })) {
    return fmt::format("to be {}{}is {}", statement.type.text, kFinding, value.type());
  }
  return std::nullopt;
}

std::optional<std::string> refusal_of(const LoweredPattern& pattern, const Match& match) {
  const Definition& rule = pattern.rule();
  const Scope scope = pattern.scope(match);
  for (const std::vector<Statement>* part : {&rule.parameters, &rule.pattern.statements}) {
    for (const Statement& statement : *part) {
      const Value* value = pattern.value(match, statement.name);
      if (const std::optional<std::string> need =
              value != nullptr ? unmet_need(statement, *value, scope) : std::nullopt) {
        return rule.refusal.empty() ? fmt::format("needs {} {}", statement.name, *need)
                                    : rule.refusal;
      }
    }
  }
  for (const Clause& clause : rule.clauses) {
    if (!holds(clause.test, scope)) {
      return clause.refusal;
    }
  }
  return std::nullopt;
}

// Whether a conversion would do no more than round the number.
bool fits_in(double number, DType dtype) {
  const double stored = Tensor::from(dtype, {}, std::vector{number}).values<double>().front();
  return is_float(dtype)
             ? std::isinf(stored) == std::isinf(number) && (stored == 0) == (number == 0)
             : stored == number && std::abs(number) < 0x1p53;
}

// Refuses a number that the type cannot hold, where a conversion would change it in silence.
Value* make_number(Builder& builder, const Expression& expression, const Scope& scope,
                   DType dtype) {
  const Attribute result = evaluate(expression, scope);
  if (const Dim* size = std::get_if<Dim>(&result); size != nullptr && !size->is_constant()) {
    const Interval range = size->bounds();
    require(dtype == DType::kI64 || (fits_in(static_cast<double>(range.low), dtype) &&
                                     fits_in(static_cast<double>(range.high), dtype)),
            "{} may not fit in {}", *size, dtype);
    return ops::cast(builder, ops::dims(builder, {*size}, {}), dtype);
  }
  const double number = evaluate_number(expression, scope);
  require(fits_in(number, dtype), "{} does not fit in {}", number, dtype);
  return ops::constant(builder, Tensor::from(dtype, {}, std::vector{number}));
}

// Builds the replacement for one match.
class Replacer {
 public:
  Replacer(const LoweredPattern& pattern, const Match& match, Builder& builder)
      : pattern_(&pattern), match_(&match), builder_(&builder) {}

  Value* build(const Block& block) {
    Scope scope = pattern_->scope(*match_);
    scope.value = [this](const std::string& name) { return value(name); };
    for (const Statement& statement : block.statements) {
      Value* result = create(statement, scope);
      made_.emplace(statement.name, result);
      require(has_type(*result, statement.type, scope), "{} would be {}, not {}", statement.name,
              result->type(), statement.type.text);
    }
    return value(block.result.name);
  }

 private:
  Value* value(const std::string& name) const {
    const auto made = made_.find(name);
    return made != made_.end() ? made->second : pattern_->value(*match_, name);
  }

  // As in the IR's text, a number takes the element type of the last operand that is no bool.
  // Without one, it takes that of the rule's result.
  Values operands_of(const Statement& statement, const Scope& scope) const {
    Values operands;
    DType dtype = match_->root().result()->dtype();
    for (const Expression& operand : statement.operands) {
      Value* found = operand.kind == Kind::kValue ? value(operand.name) : nullptr;
      dtype = found != nullptr && found->dtype() != DType::kBool ? found->dtype() : dtype;
      operands.push_back(found);
    }
    for (std::size_t i = 0; i < operands.size(); ++i) {
      const Expression& operand = statement.operands[i];
      if (operand.kind != Kind::kValue && operand.kind != Kind::kAbsent) {
        operands[i] = make_number(*builder_, operand, scope, dtype);
      }
    }
    return operands;
  }

  Value* create(const Statement& statement, const Scope& scope) const {
    const Values operands = operands_of(statement, scope);
    Attributes attributes;
    for (const Setting& setting : statement.settings) {
      const AttributeInfo& key = *setting.key;
      attributes.push_back(
          {.key = &key,
           .value = narrow(evaluate(setting.value, scope), key, rank_for(key, operands))});
    }
    const Node& node = builder_->create_node(*statement.op, operands, attributes);
    require(node.results().size() == 1, "{} does not have one result", statement.op->name);
    return node.result();
  }

  const LoweredPattern* pattern_;
  const Match* match_;
  Builder* builder_;
  std::map<std::string, Value*> made_;
};

// The covered nodes, each once and after all of its users.
std::vector<const Node*> chain_of(const Match& match) {
  std::vector<const Node*> order;
  const std::function<void(const Node*)> visit = [&](const Node* node) {
    if (std::ranges::count(match.covered(), node) == 0 || std::ranges::count(order, node) > 0) {
      return;
    }
    for (const Value* operand : node->operands()) {
      if (operand != nullptr) {
        visit(operand->producer());
      }
    }
    order.push_back(node);
  };
  visit(&match.root());
  std::ranges::reverse(order);
  return order;
}

Value* keep_as_body(const LoweredPattern& pattern, const Match& match, const Builder& builder,
                    const Op& op) {
  if (&op == &ops::kFused) {
    return outline(builder, chain_of(match));
  }
  Values operands;
  for (const Statement& parameter : pattern.rule().parameters) {
    operands.push_back(pattern.value(match, parameter.name));
  }
  return outline(builder, chain_of(match), op, operands);
}

// Those at which the rule may begin to do something else: in conditions, and in a `min` or a `max`.
std::vector<double> numbers_in(const Definition& rule) {
  std::vector<double> numbers;
  const auto collect = [&](const Expression& part) {
    if (std::holds_alternative<Dim>(part.literal) || std::holds_alternative<double>(part.literal)) {
      numbers.push_back(evaluate_number(part, {}));
    }
  };
  for (const Clause& clause : rule.clauses) {
    walk(clause.test, collect);
  }
  const auto collect_bounds = [&](const Expression& part) {
    if (part.kind == Kind::kCall && (part.name == "min" || part.name == "max")) {
      walk(part, collect);
    }
  };
  const auto collect_from = [&](const Block& block) {
    for (const Statement& statement : block.statements) {
      for_each_expression(statement, [&](const Expression& whole) { walk(whole, collect_bounds); });
    }
  };
  collect_from(rule.pattern);
  if (rule.replacement) {
    collect_from(*rule.replacement);
  }
  return numbers;
}

}  // namespace

Rule lower(Definition definition, const Op& fusion_op) {
  const auto pattern =
      std::make_shared<const LoweredPattern>(std::make_shared<Definition>(std::move(definition)));
  const Definition& text = pattern->rule();
  Rule rule = (text.is_fusion ? fusion : simplification)(text.name, pattern->root());
  rule.replacement = [pattern, &fusion_op](Match& match, Builder& builder) -> Value* {
    if (const std::optional<std::string> refusal = refusal_of(*pattern, match)) {
      return match.refuse(*refusal);
    }
    const std::optional<Block>& block = pattern->rule().replacement;
    return block ? Replacer(*pattern, match, builder).build(*block)
                 : keep_as_body(*pattern, match, builder, fusion_op);
  };
  rule.numbers = numbers_in(text);
  return rule;
}

std::string_view without_finding(std::string_view refusal) {
  return refusal.substr(0, refusal.find(kFinding));
}

}  // namespace mxc::mxrules
