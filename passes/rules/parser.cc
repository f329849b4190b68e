#include "passes/rules/parser.h"

#include <algorithm>
#include <utility>

#include "ir/ops/control.h"
#include "ir/ops/dynamic.h"
#include "ir/ops/quantization.h"
#include "ir/support/names.h"
#include "ir/text/literal_parser.h"
#include "ir/text/syntax.h"
#include "passes/rules/dataflow.h"
#include "passes/rules/expression_parser.h"
#include "passes/rules/limits.h"
#include "passes/rules/rule_file.h"
#include "passes/rules/sorts.h"

namespace mxc::mxrules {
namespace {

// Text of the file as messages show it: on one line, and with no byte that could drive a terminal.
std::string one_line(std::string_view text) {
  std::string line;
  for (const char c : text) {
    if (c != ' ' && c != '\n' && c != '\r' && c != '\t') {
      line += c < ' ' || c > '~' ? '?' : c;
    } else if (!line.ends_with(' ')) {
      line += ' ';
    }
  }
  return line;
}

class Parser {
 public:
  Parser(text::Scanner& scanner, std::string_view file_name)
      : scanner_(&scanner), file_name_(file_name), expressions_(scanner) {}

  std::vector<Definition> file() {
    if (!scanner_->accept("mxrules")) {
      scanner_->fail_expected(fmt::format("the line \"mxrules {}\"", kRulesFormatVersion));
    }
    text::read_version(*scanner_, kRulesFormatVersion);
    std::vector<Definition> rules;
    while (!scanner_->at_end()) {
      Definition rule = header();
      limits::kRules.check(rules.size() + 1);
      const auto twin = std::ranges::find(rules, rule.name, &Definition::name);
      if (twin != rules.end()) {
        fail("there is already a rule {}, on line {}", rule.name, twin->line);
      }
      signature(rule);
      sides(rule);
      check_sorts(rule, *scanner_);
      check_dataflow(rule, *scanner_);
      rules.push_back(std::move(rule));
    }
    return rules;
  }

 private:
  // The line of the next token. Counting on from the last call keeps a long file's parse linear.
  std::int64_t next_line() {
    const std::size_t place = scanner_->place();
    line_ += scanner_->lines_between(counted_, place);
    counted_ = place;
    return line_;
  }

  Definition header() {
    Definition rule{.file_name = std::string(file_name_), .line = next_line()};
    rule.is_fusion = scanner_->accept("fusion");
    if (!rule.is_fusion && !scanner_->accept("simplification")) {
      scanner_->fail_expected(R"("fusion" or "simplification")");
    }
    rule.name = scanner_->hyphenated();
    rule.place = scanner_->mark();
    return rule;
  }

  void signature(Definition& rule) {
    scanner_->expect("(");
    scanner_->list(")", [&] {
      rule.parameters.push_back(parameter());
      limits::kRuleParameters.check(rule.parameters.size());
    });
    if (scanner_->accept("before")) {
      rule.before = scanner_->hyphenated();
      rule.before_place = scanner_->mark();
    }
  }

  void sides(Definition& rule) {
    rule.pattern = block(/*is_pattern=*/true);
    rule.refusal = reason_or("");
    while (scanner_->accept("where")) {
      limits::kRuleClauses.check(rule.clauses.size() + 1);
      rule.clauses.push_back(clause());
    }
    if (scanner_->accept("=>") && !scanner_->accept("fused")) {
      rule.replacement = block(/*is_pattern=*/false);
    }
    scanner_->set_mark(rule.place);
    require(rule.is_fusion || rule.replacement,
            "a simplification needs a replacement, as in `=> {{ yield %x }}`");
  }

  Clause clause() {
    const std::size_t place = scanner_->place();
    Clause result{.test = expressions_.condition()};
    result.refusal = reason_or("needs " + one_line(scanner_->since(place)));
    return result;
  }

  std::string reason_or(std::string otherwise) {
    if (!scanner_->accept("else")) {
      return otherwise;
    }
    std::string reason = one_line(scanner_->string());
    require(!reason.empty(), "the reason is empty");
    return reason;
  }

  Statement start_statement() {
    Statement statement{.place = scanner_->place(), .line = next_line()};
    statement.name = expressions_.label();
    return statement;
  }

  Statement parameter() {
    Statement result = start_statement();
    if (scanner_->accept(":")) {
      result.is_optional = scanner_->accept("optional");
      result.is_scalar = scanner_->accept("scalar");
      result.is_constant = !result.is_scalar && scanner_->accept("constant");
      const bool is_qualified = result.is_optional || result.is_scalar || result.is_constant;
      if (!is_qualified || (scanner_->peek() != ',' && scanner_->peek() != ')')) {
        result.type = type();
      }
    }
    result.text = one_line(scanner_->since(result.place));
    return result;
  }

  TypePattern type() {
    const std::size_t place = scanner_->place();
    TypePattern result;
    if (scanner_->accept("float")) {
      result.family = TypePattern::Family::kFloat;
    } else if (scanner_->accept("integer")) {
      result.family = TypePattern::Family::kInteger;
    } else if (starts_word(scanner_->peek())) {
      result.dtype = expressions_.atom();
    } else if (scanner_->peek() != '[') {
      scanner_->fail_expected("a type");
    }
    if (scanner_->peek() == '[') {
      result.shape = expressions_.atom();
    }
    result.text = one_line(scanner_->since(place));
    return result;
  }

  Block block(bool is_pattern) {
    Block result;
    limits::Tally operand_count(limits::kRuleOperands);
    scanner_->expect("{");
    while (scanner_->peek() == '%') {
      result.statements.push_back(statement(is_pattern));
      const Statement& last = result.statements.back();
      scanner_->set_mark(last.place);
      limits::kRuleStatements.check(result.statements.size());
      operand_count.add(std::ssize(last.operands));
      result.result = {.kind = Expression::Kind::kValue, .name = last.name, .place = last.place};
    }
    if (scanner_->accept("yield")) {
      result.result = {.kind = Expression::Kind::kValue, .place = scanner_->place()};
      result.result.name = expressions_.label();
      require(!scanner_->accept(","), "a rule has one result");
    } else if (result.statements.empty() || scanner_->peek() != '}') {
      scanner_->fail_expected("a statement, as in `%0 = neg %x`");
    }
    scanner_->expect("}");
    return result;
  }

  Statement statement(bool is_pattern) {
    Statement result = start_statement();
    require(!scanner_->accept(","), "an op in a rule has one result");
    scanner_->expect("=");
    if (scanner_->accept("either")) {
      require(is_pattern, "only a pattern can have alternatives");
      result.kind = Statement::Kind::kEither;
      result.operands = operands();
    } else {
      application(result, is_pattern);
    }
    result.text = one_line(scanner_->since(result.place));
    if (scanner_->accept(":")) {
      result.type = type();
    }
    // So that lines of printed IR can be pasted.
    for (bool more = scanner_->accept("from"); more; more = scanner_->accept(",")) {
      scanner_->string();
    }
    return result;
  }

  void application(Statement& statement, bool is_pattern) {
    const Op& op = text::read_op(*scanner_);
    const std::size_t place = scanner_->mark();
    require(op.regions == 0, "a rule cannot hold {}, which has a region", op.name);
    require(&op != &ops::kYield && &op != &ops::kAssert && &op != &ops::kQuantizeDynamic,
            "a rule cannot hold {}, which does not have one result", op.name);
    statement.kind = Statement::Kind::kOp;
    statement.op = &op;
    if (op.arity.most > 0) {
      statement.operands = operands();
    }
    if (text::has_bare_attribute(op)) {
      statement.settings.push_back(setting(*op.attributes.front().key));
    } else if (scanner_->accept("{")) {
      scanner_->list("}", [&] { named_setting(statement); });
    }
    scanner_->set_mark(place);
    check_arity(statement);
    complete_settings(statement, is_pattern);
  }

  std::vector<Expression> operands() {
    std::vector<Expression> list;
    for (bool more = true; more; more = scanner_->accept(",")) {
      list.push_back(expressions_.term());
      limits::kRuleOperands.check(list.size());
    }
    return list;
  }

  static void check_arity(const Statement& statement) {
    const Op& op = *statement.op;
    const std::size_t count = statement.operands.size();
    require(count >= op.arity.required, "{} needs {} operands, but has {}", op.name,
            op.arity.required, count);
    require(count <= op.arity.most, "{} takes at most {} operands, but has {}", op.name,
            op.arity.most, count);
  }

  void named_setting(Statement& statement) {
    const AttributeInfo& key = text::read_key(*scanner_, *statement.op);
    require(std::ranges::count(statement.settings, &key, &Setting::key) == 0, "{} is given twice",
            key.name);
    scanner_->expect("=");
    statement.settings.push_back(setting(key));
  }

  Setting setting(const AttributeInfo& key) {
    const std::size_t place = scanner_->place();
    const Attribute zero = key.zero();
    Setting result{.key = &key};
    // Expressions have no tensors, and no lists of reals.
    if (std::holds_alternative<Constant>(zero) ||
        (std::holds_alternative<std::vector<double>>(zero) && scanner_->peek() == '[')) {
      result.value = {.kind = Expression::Kind::kLiteral, .literal = literal(key), .place = place};
    } else {
      result.value = expressions_.term();
    }
    result.text = fmt::format("{} = {}", key.name, one_line(scanner_->since(place)));
    return result;
  }

  Attribute literal(const AttributeInfo& key) {
    const ParseOptions options;
    Attribute value = text::LiteralParser(*scanner_, options).attribute(key);
    if (const Constant* constant = std::get_if<Constant>(&value)) {
      limits::kRuleConstantElements.check(constant->size());
    }
    return value;
  }

  // An attribute that a pattern leaves out must have its default, or the rule would drop it.
  static void complete_settings(Statement& statement, bool is_pattern) {
    for (const AttributeSpec& spec : statement.op->attributes) {
      const std::string_view name = spec.key->name;
      if (std::ranges::count(statement.settings, spec.key, &Setting::key) > 0) {
        continue;
      }
      require(spec.optional, "{} needs the attribute {}{}", statement.op->name, name,
              is_pattern ? fmt::format("; `{} = _` matches any", name) : "");
      statement.settings.push_back({.key = spec.key,
                                    .value = {.kind = Expression::Kind::kLiteral,
                                              .literal = widen(spec.key->zero()),
                                              .place = statement.place},
                                    .text = fmt::format("no {}", name)});
    }
  }

  text::Scanner* scanner_;
  std::string_view file_name_;
  ExpressionParser expressions_;
  std::size_t counted_ = 0;
  std::int64_t line_ = 1;
};

}  // namespace

std::vector<Definition> parse_definitions(text::Scanner& scanner, std::string_view file_name) {
  return Parser(scanner, file_name).file();
}

}  // namespace mxc::mxrules
