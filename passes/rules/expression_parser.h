// Reads the expressions of a rule file.
#pragma once

#include <functional>
#include <initializer_list>
#include <string>
#include <string_view>

#include "ir/text/scanner.h"
#include "passes/rules/expression.h"

namespace mxc::mxrules {

class ExpressionParser {
 public:
  explicit ExpressionParser(text::Scanner& scanner) : scanner_(&scanner) {}

  // Comparisons, joined by `and` and `or`.
  Expression condition();
  // Arithmetic, a list, or a single word or value.
  Expression term();
  // A word or a list, with nothing after it.
  Expression atom();
  // `%x`, with its `%`.
  std::string label();

 private:
  using Level = Expression (ExpressionParser::*)();

  Expression whole(Level level);
  Expression chain(std::initializer_list<std::string_view> operators, Level operand);
  Expression disjunction();
  Expression conjunction();
  Expression comparison();
  Expression sum();
  Expression product();
  Expression factor();
  Expression primary();
  Expression named();
  Expression element();

  text::Scanner* scanner_;
  int depth_ = 0;
  int terms_ = 0;
};

}  // namespace mxc::mxrules
