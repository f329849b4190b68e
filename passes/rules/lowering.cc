#include "passes/rules/lowering.h"

#include <algorithm>
#include <cmath>
#include <memory>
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
using SharedPattern = std::shared_ptr<const LoweredPattern>;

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

// Each of the statement's types and attributes is a condition of its own, with its own refusal.
void add_requirements(Rule& rule, const SharedPattern& pattern, const Statement& statement) {
  const auto add = [&](std::string_view what, auto test) {
    const auto holds = [pattern, &statement, test](const Match& match) {
      const Value* value = pattern->value(match, statement.name);
      return value == nullptr ||
             unless_refused([&] { return test(*value, pattern->scope(match)); });
    };
    const std::string& given = pattern->rule().refusal;
    rule.requirements.push_back(
        {.refusal = given.empty() ? fmt::format("needs {} {}", statement.name, what) : given,
         .holds = holds});
  };
  if (statement.is_constant) {
    add("to be a constant",
        [](const Value& value, const Scope&) { return constant_of(&value) != nullptr; });
  }
  for (const Setting& setting : statement.settings) {
    add("to have " + setting.text, [&setting](const Value& value, const Scope& scope) {
      const Node& node = *value.producer();
      return fits(widen(*find(node.attributes(), *setting.key)), setting.value, scope,
                  rank_for(*setting.key, node.operands()));
    });
  }
  if (!statement.type.text.empty()) {
    add("to be " + statement.type.text, [&statement](const Value& value, const Scope& scope) {
      return has_type(value, statement.type, scope);
    });
  }
}

// Refuses a number that the type cannot hold, where a conversion would change it in silence.
Value* make_number(Builder& builder, const Expression& expression, const Scope& scope,
                   DType dtype) {
  const Attribute result = evaluate(expression, scope);
  if (const Dim* size = std::get_if<Dim>(&result); size != nullptr && !size->is_constant()) {
    return ops::cast(builder, ops::dims(builder, {*size}, {}), dtype);
  }
  const double number = evaluate_number(expression, scope);
  const Tensor tensor = Tensor::from(dtype, {}, std::vector{number});
  const double stored = tensor.values<double>().front();
  require(is_float(dtype) ? std::isinf(stored) == std::isinf(number)
                          : stored == number && std::abs(number) < 0x1p53,
          "{} does not fit in {}", number, dtype);
  return ops::constant(builder, tensor);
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

std::vector<double> numbers_in(const Definition& rule) {
  std::vector<double> numbers;
  for (const Clause& clause : rule.clauses) {
    walk(clause.test, [&](const Expression& part) {
      if (std::holds_alternative<Dim>(part.literal) ||
          std::holds_alternative<double>(part.literal)) {
        numbers.push_back(evaluate_number(part, {}));
      }
    });
  }
  return numbers;
}

}  // namespace

// The closures refer into the definition, which the pattern that they hold keeps alive.
Rule lower(Definition definition, const Op& fusion_op) {
  const auto pattern =
      std::make_shared<const LoweredPattern>(std::make_shared<Definition>(std::move(definition)));
  const Definition& text = pattern->rule();
  Rule rule = (text.is_fusion ? fusion : simplification)(text.name, pattern->root());
  for (const std::vector<Statement>* part : {&text.parameters, &text.pattern.statements}) {
    for (const Statement& statement : *part) {
      add_requirements(rule, pattern, statement);
    }
  }
  for (const Clause& clause : text.clauses) {
    rule.requirements.push_back(
        {.refusal = clause.refusal, .holds = [pattern, &clause](const Match& match) {
           return holds(clause.test, pattern->scope(match));
         }});
  }
  rule.replacement = [pattern, &fusion_op](const Match& match, Builder& builder) {
    const std::optional<Block>& block = pattern->rule().replacement;
    return block ? Replacer(*pattern, match, builder).build(*block)
                 : keep_as_body(*pattern, match, builder, fusion_op);
  };
  rule.numbers = numbers_in(text);
  return rule;
}

}  // namespace mxc::mxrules
