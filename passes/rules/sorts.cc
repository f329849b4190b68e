#include "passes/rules/sorts.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <map>
#include <span>
#include <utility>

namespace mxc::mxrules {
namespace {

using Kind = Expression::Kind;

// A sort is given by one of its values, as `widen` gives it.
struct Sort {
  template <typename T>
  bool is() const {
    return std::holds_alternative<T>(example);
  }
  bool is_number() const { return is<Dim>() || is<double>(); }
  bool operator==(const Sort& other) const {
    return example.index() == other.example.index() && std::ranges::equal(words, other.words);
  }

  Attribute example;
  std::span<const std::string_view> words;  // Of an enumeration.
};

template <typename T>
Sort sort() {
  return {.example = T()};
}

Sort sort_of(const AttributeInfo& key) {
  return {.example = widen(key.zero()), .words = key.words};
}

std::string describe(const Sort& sort) {
  if (sort.is<Choice>()) {
    return fmt::format("one of {}", fmt::join(sort.words, ", "));
  }
  if (sort.is_number()) {
    return sort.is<Dim>() ? "an integer" : "a number";
  }
  if (sort.is<bool>() || sort.is<DType>()) {
    return sort.is<bool>() ? "true or false" : "an element type";
  }
  return sort.is<Shape>() ? "a list of integers" : "a list of numbers";
}

bool is_among(std::string_view name, std::initializer_list<std::string_view> names) {
  return std::ranges::find(names, name) != names.end();
}

// Makes a literal of the expression, if it is one of the sort's words.
void read_as_word(Expression& expression, const Sort& sort) {
  const auto word = std::ranges::find(sort.words, expression.name);
  if (word != sort.words.end() &&
      (expression.kind == Kind::kName || expression.kind == Kind::kAbsent)) {
    expression = {.kind = Kind::kLiteral,
                  .literal = Choice{static_cast<std::size_t>(word - sort.words.begin())},
                  .place = expression.place};
  }
}

// Visits the attributes and the type of a statement, each with its sort.
template <typename Visit>
void for_each_slot(Statement& statement, const Visit& visit) {
  for (Setting& setting : statement.settings) {
    visit(setting.value, sort_of(*setting.key));
  }
  visit(statement.type.dtype, sort<DType>());
  visit(statement.type.shape, sort<Shape>());
}

class SortChecker {
 public:
  explicit SortChecker(text::Scanner& scanner) : scanner_(&scanner) {}

  void check(Definition& rule) {
    const std::array matched{&rule.parameters, &rule.pattern.statements};
    for (std::vector<Statement>* statements : matched) {
      for (Statement& statement : *statements) {
        for_each_slot(statement, [&](Expression& slot, const Sort& sort) { bind(slot, sort); });
      }
    }
    for (std::vector<Statement>* statements : matched) {
      for (Statement& statement : *statements) {
        check(statement, /*is_pattern=*/true);
      }
    }
    value_of(rule.pattern.result);
    for (Clause& clause : rule.clauses) {
      expect(clause.test, sort<bool>());
    }
    if (rule.replacement) {
      for (Statement& statement : rule.replacement->statements) {
        check(statement, /*is_pattern=*/false);
      }
      value_of(rule.replacement->result);
    }
    check_names_are_used();
  }

 private:
  struct Name {
    Sort sort;
    std::size_t place = 0;
    bool is_element = false;  // Of a list, where a name may just be a label for the reader.
    int mentions = 0;
  };

  void at(const Expression& expression) const { scanner_->set_mark(expression.place); }

  // A name that stands alone, for a whole slot or in its list, takes its value from the graph.
  void bind(Expression& slot, const Sort& wanted) {
    read_as_word(slot, wanted);
    if (slot.kind == Kind::kName) {
      names_.try_emplace(slot.name, Name{.sort = wanted, .place = slot.place});
    }
    for (const Expression& part : slot.parts) {
      if (slot.kind == Kind::kList && !is_wildcard(part) &&
          (part.kind == Kind::kName || part.kind == Kind::kRest)) {
        const Sort own = part.kind == Kind::kRest ? sort<Shape>() : sort<Dim>();
        names_.try_emplace(part.name, Name{.sort = own, .place = part.place, .is_element = true});
      }
    }
  }

  // A misspelt word would otherwise be a name, and match anything.
  void check_names_are_used() const {
    for (const auto& [name, entry] : names_) {
      scanner_->set_mark(entry.place);
      require(entry.is_element || entry.mentions > 1,
              "expected {}, but {} is a name that nothing else uses; `_` matches anything",
              describe(entry.sort), name);
    }
  }

  void check(Statement& statement, bool is_pattern) {
    for (std::size_t i = 0; i < statement.operands.size(); ++i) {
      check_operand(statement, i, is_pattern);
    }
    for (Setting& setting : statement.settings) {
      const Sort wanted = sort_of(*setting.key);
      if (is_pattern) {
        expect_form(setting.value, wanted);
      } else {
        expect(setting.value, wanted);
      }
    }
    scanner_->set_mark(statement.place);
    require(values_.emplace(statement.name, &statement).second, "{} is defined twice",
            statement.name);
    expect_form(statement.type.dtype, sort<DType>());
    expect_form(statement.type.shape, sort<Shape>());
  }

  void check_operand(Statement& statement, std::size_t index, bool is_pattern) {
    Expression& operand = statement.operands[index];
    at(operand);
    if (operand.kind == Kind::kValue) {
      value_of(operand);
    } else if (operand.kind == Kind::kAbsent) {
      require(may_be_absent(statement, index), "this operand cannot be left out");
    } else if (const bool* truth = std::get_if<bool>(&operand.literal);
               truth != nullptr && operand.kind == Kind::kLiteral) {
      operand.literal = Dim(*truth ? 1 : 0);
    } else {
      expect(operand, sort<double>());
      require(!is_pattern || operand.kind == Kind::kLiteral,
              "an operand of a pattern is a value or a fixed number; match a scalar parameter, and "
              "compare it in a `where`");
    }
  }

  const Statement& value_of(const Expression& expression) const {
    at(expression);
    require(expression.kind == Kind::kValue, "expected a value, such as %x");
    const auto found = values_.find(expression.name);
    require(found != values_.end(), "{} is not defined", expression.name);
    return *found->second;
  }

  // As `expect`, for what is compared with the graph, where `_` and `...` may stand.
  void expect_form(Expression& form, const Sort& wanted) {
    if (form.kind == Kind::kList && wanted.is<Shape>()) {
      at(form);
      require(std::ranges::count(form.parts, Kind::kRest, &Expression::kind) <= 1,
              "a list that is matched can have only one `...`");
      for (Expression& part : form.parts) {
        expect_form(part, part.kind == Kind::kRest ? sort<Shape>() : sort<Dim>());
      }
    } else if (!is_wildcard(form)) {
      expect(form, wanted);
    }
  }

  void expect(Expression& expression, const Sort& wanted) {
    read_as_word(expression, wanted);
    at(expression);
    if (wanted.is<Choice>() && expression.kind == Kind::kName) {
      require(names_.contains(expression.name), "expected {}, but found {}", describe(wanted),
              expression.name);
    }
    if (wanted.is<Choice>() && std::holds_alternative<Choice>(expression.literal)) {
      return;
    }
    const Sort actual = infer(expression);
    at(expression);
    require(actual == wanted || (wanted.is<double>() && actual.is<Dim>()),
            "expected {}, but this is {}", describe(wanted), describe(actual));
  }

  Sort infer(Expression& expression) {
    at(expression);
    require(!is_wildcard(expression), "`_` and `...` can only be matched; they have no value");
    switch (expression.kind) {
      case Kind::kName:
      case Kind::kRest:
        return sort_of_name(expression.name);
      case Kind::kValue:
        require(value_of(expression).is_scalar,
                "{0} is a tensor; only a parameter `{0}: scalar` can be a number", expression.name);
        return sort<double>();
      case Kind::kList:
        for (Expression& part : expression.parts) {
          expect(part, part.kind == Kind::kRest ? sort<Shape>() : sort<Dim>());
        }
        return sort<Shape>();
      case Kind::kCall:
        return fold(expression, infer_call(expression));
      case Kind::kAbsent:
        fail("`none` stands only for an operand");
      case Kind::kAnything:
      case Kind::kLiteral:
        break;
    }
    return {.example = expression.literal};
  }

  Sort sort_of_name(const std::string& name) {
    const auto found = names_.find(name);
    require(found != names_.end(),
            "{} has no value: it must stand alone in a type or an attribute of the pattern", name);
    ++found->second.mentions;
    return found->second.sort;
  }

  Sort fold(Expression& call, Sort result) const {
    if (is_constant(call)) {
      at(call);
      call = {.kind = Kind::kLiteral, .literal = evaluate(call, {}), .place = call.place};
    }
    return result;
  }

  Sort infer_call(Expression& call) {
    const std::string& name = call.name;
    const bool is_query = is_among(name, {"rank", "shape", "dtype"});
    const bool is_function = is_among(name, {"sqrt", "exp", "log"});
    const bool is_division = is_among(name, {"floordiv", "mod"});
    const bool is_logic = is_among(name, {"and", "or"});
    const bool is_order = is_among(name, {"<", "<=", ">", ">="});
    const bool is_equality = is_among(name, {"==", "!="});
    require(is_query || is_function || is_division || is_logic || is_order || is_equality ||
                is_among(name, {"+", "-", "*", "/", "min", "max"}),
            "{} is not rank, shape, dtype, floordiv, mod, min, max, sqrt, exp or log", name);
    const std::size_t count = is_query || is_function ? 1 : 2;
    require(call.parts.size() == count || name == "-", "{} takes {}", name,
            count == 1 ? "one argument" : "two arguments");
    if (is_query) {
      value_of(call.parts.front());
      if (name == "rank") {
        return sort<Dim>();
      }
      return name == "shape" ? sort<Shape>() : sort<DType>();
    }
    if (is_equality) {
      return compare(call.parts[0], call.parts[1]);
    }
    if (is_logic || is_division) {
      const Sort both = is_logic ? sort<bool>() : sort<Dim>();
      expect(call.parts[0], both);
      expect(call.parts[1], both);
      return both;
    }
    bool is_integer = !is_function && name != "/";
    for (Expression& part : call.parts) {
      is_integer = number(part).is<Dim>() && is_integer;
    }
    if (is_order) {
      return sort<bool>();
    }
    return is_integer ? sort<Dim>() : sort<double>();
  }

  Sort number(Expression& expression) {
    Sort actual = infer(expression);
    at(expression);
    require(actual.is_number(), "expected a number, but this is {}", describe(actual));
    return actual;
  }

  Sort compare(Expression& left, Expression& right) {
    const Sort first = infer(left);
    expect(right, first.is_number() ? sort<double>() : first);
    return sort<bool>();
  }

  text::Scanner* scanner_;
  std::map<std::string, Name> names_;
  std::map<std::string, const Statement*> values_;
};

}  // namespace

void check_sorts(Definition& rule, text::Scanner& scanner) { SortChecker(scanner).check(rule); }

}  // namespace mxc::mxrules
