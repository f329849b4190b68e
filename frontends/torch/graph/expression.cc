#include "frontends/torch/graph/expression.h"

#include <algorithm>
#include <array>
#include <charconv>
#include <limits>
#include <utility>

#include "ir/support/limits.h"
#include "ir/support/names.h"

namespace mxc::from_torch {
namespace {

using Kind = Expression::Kind;

// Python's precedences, from the loosest.
enum class Level : std::uint8_t {
  kChoice,
  kOr,
  kAnd,
  kNot,
  kOrder,
  kBitOr,
  kBitAnd,
  kSum,
  kProduct,
  kSign,
  kPower
};

struct Operator {
  constexpr Operator(std::string_view spelling, Level binding, std::string_view meaning)
      : token(spelling), level(binding), function(meaning) {}

  std::string_view token;
  Level level;
  std::string_view function;
};

// A token comes before those that it begins with.
constexpr auto kOperators = std::to_array<Operator>({
    {"or", Level::kOr, "or_"},
    {"and", Level::kAnd, "and_"},
    {"==", Level::kOrder, "eq"},
    {"!=", Level::kOrder, "ne"},
    {"<=", Level::kOrder, "le"},
    {">=", Level::kOrder, "ge"},
    {"<", Level::kOrder, "lt"},
    {">", Level::kOrder, "gt"},
    {"|", Level::kBitOr, "or_"},
    {"&", Level::kBitAnd, "and_"},
    {"+", Level::kSum, "add"},
    {"-", Level::kSum, "sub"},
    {"**", Level::kPower, "pow"},
    {"*", Level::kProduct, "mul"},
    {"//", Level::kProduct, "floordiv"},
    {"/", Level::kProduct, "truediv"},
    {"%", Level::kProduct, "mod"},
});

Level tighter_than(Level level) { return static_cast<Level>(static_cast<int>(level) + 1); }

template <typename... Operands>
Expression call(std::string_view function, Operands... operands) {
  Expression expression{.kind = Kind::kCall, .function = std::string(function)};
  (expression.operands.push_back(std::move(operands)), ...);
  return expression;
}

class Parser {
 public:
  explicit Parser(std::string_view text) : rest_(text) {}

  Expression parse_all() {
    Expression expression = parse(Level::kChoice, 0);
    skip_spaces();
    expect(rest_.empty());
    return expression;
  }

 private:
  void expect(bool holds) const {
    constexpr std::size_t kShown = 20;
    require(holds, "cannot read it at {}", quote(rest_.substr(0, kShown)));
  }

  void skip_spaces() {
    rest_.remove_prefix(std::min(rest_.find_first_not_of(" \n"), rest_.size()));
  }

  bool is_next(std::string_view token) {
    skip_spaces();
    const bool word_goes_on = starts_word(token.front()) && rest_.size() > token.size() &&
                              continues_word(rest_[token.size()]);
    return rest_.starts_with(token) && !word_goes_on;
  }

  bool accept(std::string_view token) {
    const bool found = is_next(token);
    rest_.remove_prefix(found ? token.size() : 0);
    return found;
  }

  std::string take(std::size_t size) {
    const std::string_view taken = rest_.substr(0, size);
    rest_.remove_prefix(taken.size());
    return std::string(taken);
  }

  std::string word() {
    skip_spaces();
    const auto size = std::ranges::find_if_not(rest_, continues_word) - rest_.begin();
    expect(size > 0);
    return take(size);
  }

  // A quoted string, or a bare word.
  std::string key() {
    if (!accept("'")) {
      return word();
    }
    std::string text = take(rest_.find('\''));
    expect(accept("'"));
    return text;
  }

  Expression number() {
    const char* first = std::to_address(rest_.begin());
    const char* last = std::to_address(rest_.end());
    std::int64_t integer = 0;
    double real = 0;
    const std::from_chars_result as_integer = std::from_chars(first, last, integer);
    const std::from_chars_result as_real = std::from_chars(first, last, real);
    const bool is_integer = as_integer.ptr == as_real.ptr;
    expect((is_integer ? as_integer : as_real).ec == std::errc());
    rest_.remove_prefix(as_real.ptr - first);
    return {.literal = is_integer ? Scalar::integer(integer) : Scalar::real(real)};
  }

  // After the opening bracket. Keyword arguments, as in Float('0.5', precision=53), are dropped.
  Expression finish_call(const std::string& function, int depth) {
    if (function == "Symbol" || function == "Float") {
      const std::string text = key();
      take(rest_.find(')'));
      expect(accept(")"));
      return function == "Symbol" ? Expression{.kind = Kind::kSymbol, .path = {text}}
                                  : Expression{.literal = Parser(text).number().literal};
    }
    Expression expression = call(function);
    do {  // NOLINT(cppcoreguidelines-avoid-do-while)
      expression.operands.push_back(parse(Level::kChoice, depth + 1));
    } while (accept(","));
    expect(accept(")"));
    return expression;
  }

  Expression path(int depth) {
    std::vector<std::string> keys{word()};
    while (true) {
      if (accept(".")) {
        keys.push_back(word());
      } else if (accept("[")) {
        keys.push_back(key());
        expect(accept("]"));
      } else if (accept("()")) {
        keys.emplace_back("()");
      } else if (accept("(")) {
        return finish_call(keys.back(), depth);
      } else {
        return {.kind = Kind::kPath, .path = std::move(keys)};
      }
    }
  }

  Expression operand(int depth) {
    if (accept("not")) {
      return call("sym_not", parse(Level::kNot, depth + 1));
    }
    if (accept("-")) {
      return call("neg", parse(Level::kSign, depth + 1));
    }
    if (accept("(")) {
      Expression inner = parse(Level::kChoice, depth + 1);
      expect(accept(")"));
      return inner;
    }
    if (const bool truth = accept("True"); truth || accept("False")) {
      return {.literal = Scalar::boolean(truth ? 1 : 0)};
    }
    if (accept("math.inf")) {
      return {.literal = Scalar::real(std::numeric_limits<double>::infinity())};
    }
    return !rest_.empty() && is_digit(rest_.front()) ? number() : path(depth);
  }

  // Reads operators that bind at least as tightly as `least`.
  Expression parse(Level least, int depth) {
    limits::kPythonExpressionDepth.check(depth);
    Expression left = operand(depth);
    for (bool compared = false;;) {
      const auto* found =
          std::ranges::find_if(kOperators, [&](const Operator& op) { return is_next(op.token); });
      if (found == kOperators.end() || found->level < least) {
        break;
      }
      // a < b < c is not (a < b) < c, and PyTorch does not write it.
      expect(!std::exchange(compared, found->level == Level::kOrder) || !compared);
      accept(found->token);
      const Level next = found->level == Level::kPower ? Level::kSign : tighter_than(found->level);
      Expression right = parse(next, ++depth);
      left = call(found->function, std::move(left), std::move(right));
    }
    if (least != Level::kChoice || !accept("if")) {
      return left;
    }
    Expression condition = parse(Level::kOr, depth + 1);
    expect(accept("else"));
    return call("sym_ite", std::move(condition), std::move(left), parse(Level::kChoice, depth + 1));
  }

  std::string_view rest_;
};

}  // namespace

void Expression::for_each_variable(const std::function<void(const Expression&)>& visit) const {
  if (kind == Kind::kSymbol || kind == Kind::kPath) {
    visit(*this);
  }
  for (const Expression& operand : operands) {
    operand.for_each_variable(visit);
  }
}

Expression parse_expression(std::string_view text) { return Parser(text).parse_all(); }

Number evaluate(Builder& builder, const Expression& expression,
                const std::function<Number(const Expression&)>& look_up) {
  if (expression.kind != Kind::kCall) {
    return expression.kind == Kind::kLiteral ? Number{.value = expression.literal}
                                             : look_up(expression);
  }
  Scalars operands;
  for (const Expression& operand : expression.operands) {
    operands.push_back(evaluate(builder, operand, look_up).value);
  }
  return compute(builder, expression.function, operands);
}

}  // namespace mxc::from_torch
