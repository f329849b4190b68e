#include "passes/rules/expression_parser.h"

#include <algorithm>
#include <numbers>
#include <utility>

#include "ir/support/names.h"
#include "passes/rules/limits.h"

namespace mxc::mxrules {
namespace {

using Kind = Expression::Kind;

Attribute number_of(std::string_view numeral) {
  if (std::ranges::all_of(numeral, is_digit)) {
    return Dim(text::to_number<std::int64_t>(numeral));
  }
  return text::to_number<double>(numeral);
}

// The words that mean the same everywhere. Those of an enumeration depend on the attribute.
Expression word_of(std::string word) {
  if (word == "_" || word == "none") {
    return {.kind = word == "_" ? Kind::kAnything : Kind::kAbsent, .name = std::move(word)};
  }
  if (word == "true" || word == "false") {
    return {.kind = Kind::kLiteral, .literal = word == "true"};
  }
  if (word == "pi") {
    return {.kind = Kind::kLiteral, .literal = std::numbers::pi};
  }
  if (const std::optional<DType> dtype = parse_dtype(word)) {
    return {.kind = Kind::kLiteral, .literal = *dtype};
  }
  return {.kind = Kind::kName, .name = std::move(word)};
}

}  // namespace

Expression ExpressionParser::condition() { return whole(&ExpressionParser::disjunction); }

Expression ExpressionParser::term() { return whole(&ExpressionParser::sum); }

Expression ExpressionParser::atom() { return whole(&ExpressionParser::factor); }

std::string ExpressionParser::label() {
  const std::size_t place = scanner_->place();
  scanner_->expect("%");
  const std::string name = is_digit(scanner_->peek()) ? std::to_string(scanner_->integer())
                                                      : spell_name(scanner_->name());
  scanner_->set_mark(place);
  return "%" + name;
}

Expression ExpressionParser::whole(Level level) {
  terms_ = 0;
  return (this->*level)();
}

Expression ExpressionParser::chain(std::initializer_list<std::string_view> operators,
                                   Level operand) {
  const auto accept = [&](std::string_view token) { return scanner_->accept(token); };
  Expression left = (this->*operand)();
  while (true) {
    const auto* found = std::ranges::find_if(operators, accept);
    if (found == operators.end()) {
      return left;
    }
    Expression call{.kind = Kind::kCall, .name = std::string(*found), .place = scanner_->mark()};
    call.parts.push_back(std::move(left));
    call.parts.push_back((this->*operand)());
    left = std::move(call);
  }
}

Expression ExpressionParser::disjunction() { return chain({"or"}, &ExpressionParser::conjunction); }

Expression ExpressionParser::conjunction() { return chain({"and"}, &ExpressionParser::comparison); }

Expression ExpressionParser::comparison() {
  return chain({"==", "!=", "<=", ">=", "<", ">"}, &ExpressionParser::sum);
}

Expression ExpressionParser::sum() { return chain({"+", "-"}, &ExpressionParser::product); }

Expression ExpressionParser::product() { return chain({"*", "/"}, &ExpressionParser::factor); }

Expression ExpressionParser::factor() {
  const std::size_t place = scanner_->place();
  scanner_->set_mark(place);
  limits::kRuleExpressionDepth.check(++depth_);
  limits::kRuleExpressionTerms.check(++terms_);
  Expression result = primary();
  result.place = place;
  --depth_;
  return result;
}

Expression ExpressionParser::primary() {
  if (scanner_->accept("-")) {
    return {.kind = Kind::kCall, .name = "-", .parts = {factor()}};
  }
  if (scanner_->next_is_number()) {
    return {.kind = Kind::kLiteral, .literal = number_of(scanner_->numeral())};
  }
  if (scanner_->peek() == '%') {
    return {.kind = Kind::kValue, .name = label()};
  }
  if (scanner_->accept("(")) {
    Expression inner = disjunction();
    scanner_->expect(")");
    return inner;
  }
  if (scanner_->accept("[")) {
    Expression list{.kind = Kind::kList};
    scanner_->list("]", [&] { list.parts.push_back(element()); });
    return list;
  }
  return named();
}

Expression ExpressionParser::named() {
  // As the IR's text spells a symbol whose name is no word.
  if (scanner_->peek() == '"') {
    return {.kind = Kind::kName, .name = quote(scanner_->string())};
  }
  if (!starts_word(scanner_->peek())) {
    scanner_->fail_expected("a value, a number or a name");
  }
  std::string word(scanner_->word());
  if (!scanner_->accept("(")) {
    return word_of(std::move(word));
  }
  Expression call{.kind = Kind::kCall, .name = std::move(word)};
  scanner_->list(")", [&] { call.parts.push_back(sum()); });
  return call;
}

Expression ExpressionParser::element() {
  if (scanner_->accept("...")) {
    limits::kRuleExpressionTerms.check(++terms_);
    return {.kind = Kind::kRest, .place = scanner_->mark()};
  }
  Expression element = sum();
  if (element.kind == Kind::kName && scanner_->accept("...")) {
    element.kind = Kind::kRest;
  }
  return element;
}

}  // namespace mxc::mxrules
