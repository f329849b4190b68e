#include "passes/rewrite/mismatch.h"

#include "ir/ops/elementwise.h"
#include "passes/rewrite/search.h"
#include "passes/rules/definition.h"

namespace mxc {
namespace {

using Form = Pattern::Form;
using Kind = Form::Kind;

std::string found(const Value* value) {
  if (value == nullptr) {
    return "no operand";
  }
  return value->producer() != nullptr ? describe(*value->producer())
                                      : fmt::format("an input {}", value->type());
}

// The digits tell apart any two numbers that `is_rounding_of` does in f32.
std::string wrong_number(const Form& part, const Value& value, double number) {
  const double expected = part.number.value_or(1);
  if (part.kind != Kind::kProduct) {
    return fmt::format("the constant is {:.7g}, not {:.7g}", number, expected);
  }
  // A divisor is given as it is written.
  const Node* division = value.defined_by(ops::kDiv);
  const std::optional<double> divisor =
      division != nullptr ? scalar_of(division->operand(1)) : std::nullopt;
  if (divisor && 1 / *divisor == number) {
    return fmt::format("the divisor of {} is {:.7g}, not {:.7g}", found(&value), *divisor,
                       1 / expected);
  }
  return fmt::format("the constant factor of {} is {:.7g}, not {:.7g}", found(&value), number,
                     expected);
}

}  // namespace

std::string wanted(const Form& part) {
  if (part.statement != nullptr) {
    return fmt::format("`{}` (line {})", part.statement->text, part.statement->line);
  }
  switch (part.kind) {
    case Kind::kScalar:
      return part.number ? fmt::format("the number {:.7g}", *part.number) : "a scalar constant";
    case Kind::kOp: {
      constexpr std::size_t kMostListed = 4;
      std::string names;
      for (std::size_t i = 0; i < part.ops.size() && i < kMostListed; ++i) {
        names += fmt::format("{}{}", i == 0 ? "" : " or ", part.ops[i]->name);
      }
      return part.ops.size() > kMostListed ? names + " or the like" : names;
    }
    case Kind::kProduct:
      return "a product of floats";
    case Kind::kAbsent:
      return "no operand";
    case Kind::kWhere:
      return wanted(part.parts.front().form());
    case Kind::kAny:
    case Kind::kEither:
    case Kind::kThrough:
      break;
  }
  return "a value";
}

std::string describe(Mismatch mismatch, const Form& part, const Value* value, double number) {
  const std::string start = "wanted " + wanted(part);
  switch (mismatch) {
    case Mismatch::kKind:
      break;
    case Mismatch::kFactors:
      return value == nullptr ? start + ", but a factor is missing"
                              : fmt::format("{}, but {} is a further factor", start, found(value));
    case Mismatch::kOtherValue:
      return fmt::format("{} to be one value throughout, but {} is another", start, found(value));
    case Mismatch::kAttribute:
      return fmt::format("{}, but {} is of another kind", start, found(value));
    case Mismatch::kMoreOperands:
      return fmt::format("{}, but {} has {} operands", start, found(value),
                         value->producer()->operands().size());
    case Mismatch::kTest:
      return fmt::format("{} that passes the rule's test, but {} does not", start, found(value));
    case Mismatch::kInTheWay:
      return fmt::format("{}, but {} is in the way", start, found(value));
    case Mismatch::kNumber:
      return wrong_number(part, *value, number);
  }
  return fmt::format("{}, but found {}", start, found(value));
}

std::string owner_of(const Form& part) {
  const mxrules::Definition* rule = part.definition.get();
  return rule == nullptr
             ? "a rule"
             : fmt::format("the rule {} ({}:{})", rule->name, rule->file_name, rule->line);
}

}  // namespace mxc
