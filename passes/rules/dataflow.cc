#include "passes/rules/dataflow.h"

#include <algorithm>
#include <array>
#include <map>
#include <ranges>
#include <set>
#include <string_view>
#include <utility>

namespace mxc::mxrules {
namespace {

using Kind = Expression::Kind;
// Of values, which have a `%`, and of sizes and attributes.
using Names = std::set<std::string_view>;

bool is_name(const Expression& expression) {
  return expression.kind == Kind::kName ||
         (expression.kind == Kind::kRest && !is_wildcard(expression));
}

// The statement's value, and the names that stand alone in it.
Names bound_by(const Statement& statement) {
  Names names{statement.name};
  for_each_expression(statement, [&](const Expression& slot) {
    if (is_name(slot)) {
      names.insert(slot.name);
    }
    for (const Expression& part : slot.parts) {
      if (slot.kind == Kind::kList && is_name(part)) {
        names.insert(part.name);
      }
    }
  });
  return names;
}

class DataflowChecker {
 public:
  DataflowChecker(Definition& rule, text::Scanner& scanner) : rule_(&rule), scanner_(&scanner) {}

  void check() {
    const std::array matched{&rule_->parameters, &rule_->pattern.statements};
    for (const std::vector<Statement>* statements : matched) {
      for (const Statement& statement : *statements) {
        define(statement);
      }
    }
    check_root(rule_->pattern.result);
    check_all_used(rule_->pattern, rule_->parameters);
    certain_ = implied_.at(rule_->pattern.result.name);
    for (std::vector<Statement>* statements : matched) {
      for (Statement& statement : *statements) {
        statement.is_certain = certain_.contains(statement.name);
        check_matched(statement);
      }
    }
    for (const Clause& clause : rule_->clauses) {
      require_known(clause.test);
    }
    if (rule_->replacement) {
      check_replacement(*rule_->replacement);
    }
  }

 private:
  void at(const Expression& expression) const { scanner_->set_mark(expression.place); }

  // What a match has if it has this operand's place.
  Names implied_by(const Expression& operand) const {
    const bool is_there = operand.kind == Kind::kValue && !matched_.at(operand.name)->is_optional;
    return is_there ? implied_.at(operand.name) : Names();
  }

  void define(const Statement& statement) {
    Names names;
    for (std::size_t i = 0; i < statement.operands.size(); ++i) {
      const Expression& operand = statement.operands[i];
      at(operand);
      if (operand.kind == Kind::kValue) {
        const Statement& source = *matched_.at(operand.name);
        require(!source.is_optional || may_be_absent(statement, i),
                "{} is optional, but this operand cannot be left out", operand.name);
        require(source.kind != Statement::Kind::kEither || statement.kind != source.kind,
                "{} is an `either` itself; list its alternatives here", operand.name);
      }
      Names own = implied_by(operand);
      if (statement.kind == Statement::Kind::kEither && i > 0) {
        std::erase_if(names, [&](std::string_view name) { return !own.contains(name); });
      } else {
        names.merge(own);
      }
    }
    names.merge(bound_by(statement));
    implied_.emplace(statement.name, std::move(names));
    matched_.emplace(statement.name, &statement);
  }

  void check_root(const Expression& root) {
    at(root);
    require(
        root.kind == Kind::kValue && matched_.at(root.name)->kind != Statement::Kind::kParameter,
        "the result of a pattern must be that of an op");
    roots_.insert(root.name);
    if (const Statement& statement = *matched_.at(root.name);
        statement.kind == Statement::Kind::kEither) {
      std::ranges::for_each(statement.operands, [&](const Expression& one) { check_root(one); });
    }
  }

  void check_all_used(const Block& block, const std::vector<Statement>& parameters) const {
    Names used{block.result.name};
    for (const std::vector<Statement>* statements : {&block.statements, &parameters}) {
      for (const Statement& statement : std::views::reverse(*statements)) {
        scanner_->set_mark(statement.place);
        require(used.contains(statement.name), "the result, {}, does not depend on {}",
                block.result.name, statement.name);
        for (const Expression& operand : statement.operands) {
          if (operand.kind == Kind::kValue) {
            used.insert(operand.name);
          }
        }
      }
    }
  }

  void require_known(const Expression& expression, const Names& also = {}) const {
    walk(expression, [&](const Expression& part) {
      at(part);
      const bool is_reference = is_name(part) || part.kind == Kind::kValue;
      require(!is_reference || certain_.contains(part.name) || also.contains(part.name),
              "a match may lack {}, which is optional or in only some alternatives", part.name);
    });
  }

  void check_matched(const Statement& statement) const {
    const Names& own = implied_.at(statement.name);
    for (const Setting& setting : statement.settings) {
      require_known(setting.value, own);
    }
    require_known(statement.type.dtype, own);
    require_known(statement.type.shape, own);
  }

  void check_replacement(const Block& block) {
    check_all_used(block, {});
    for (const Statement& statement : block.statements) {
      certain_.insert(statement.name);
      for (std::size_t i = 0; i < statement.operands.size(); ++i) {
        check_reuse(statement.operands[i], may_be_absent(statement, i));
      }
      for (const Setting& setting : statement.settings) {
        require_known(setting.value);
      }
      require_known(statement.type.dtype);
      require_known(statement.type.shape);
    }
    check_reuse(block.result, /*may_lack=*/false);
  }

  void check_reuse(const Expression& operand, bool may_lack) const {
    if (operand.kind != Kind::kValue || !may_lack) {
      require_known(operand);
    }
    const auto source = matched_.find(operand.name);
    if (operand.kind != Kind::kValue || source == matched_.end()) {
      return;
    }
    at(operand);
    require(!roots_.contains(operand.name), "{} is what the rule replaces", operand.name);
    require(!rule_->is_fusion || source->second->kind != Statement::Kind::kOp ||
                source->second->operands.empty(),
            "a fusion replaces {} too; a simplification may use it", operand.name);
  }

  Definition* rule_;
  text::Scanner* scanner_;
  std::map<std::string_view, const Statement*> matched_;
  std::map<std::string_view, Names> implied_;  // What a match has if it has the value.
  Names certain_;
  Names roots_;
};

}  // namespace

void check_dataflow(Definition& rule, text::Scanner& scanner) {
  DataflowChecker(rule, scanner).check();
}

}  // namespace mxc::mxrules
