// Patterns over the graph, written like the formulas that they find.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <vector>

#include "ir/graph.h"

namespace mxc {

namespace mxrules {
struct Definition;
struct Statement;
}  // namespace mxrules

// A handle. One that appears twice in a formula must match the same value both times, and a Match
// gives that value back for it.
class Pattern {
 public:
  struct Form;

  // A constant without axes that equals `number`, but for rounding to its type.
  Pattern(double number);
  explicit Pattern(Form form);

  // The same, for values that pass the test.
  Pattern where(std::function<bool(const Value&)> test) const;

  const Form& form() const { return *form_; }
  // Whether a result of this op can match.
  bool may_match(const Op& op) const;

 private:
  std::shared_ptr<const Form> form_;
};

struct Pattern::Form {
  enum class Kind : std::uint8_t {
    kAny,
    kScalar,
    kOp,
    kEither,
    kProduct,
    kThrough,
    kWhere,
    kAbsent,  // In the place of an optional operand that must be left out.
  };

  Kind kind = Kind::kAny;
  std::vector<const Op*> ops;
  std::vector<Pattern> parts;
  bool has_all_operands = false;
  std::optional<double> number;  // A scalar's value or a product's coefficient; none for any.
  std::function<bool(const Value&)> test;

  // The rest is set only in a pattern that was read from text.

  bool may_be_absent = false;
  // Those that say which op it is, such as a reduction's kind. The rule's conditions do the others.
  Attributes attributes;
  // A product with its written order and brackets, which is what integers must match.
  std::optional<Pattern> as_written;
  // The rule, and the statement in it, with its types and attributes. A number has no statement.
  std::shared_ptr<const mxrules::Definition> definition;
  const mxrules::Statement* statement = nullptr;
};

namespace pattern {

Pattern any();
// Any constant without axes.
Pattern scalar();
// The result of one of the ops, whatever its operands.
Pattern any_of(std::vector<const Op*> ops);
// The result of any elementwise op.
Pattern elementwise();
// The result of the op on exactly these operands; in either order, if it is commutative.
Pattern op(const Op& op, std::vector<Pattern> operands);
// The same, but the op may have further operands.
Pattern op_starting(const Op& op, std::vector<Pattern> operands);
// The first alternative with which the whole rule applies.
Pattern either(std::vector<Pattern> alternatives);
// `inner`, multiplied or divided by any number of float scalars, or by none.
Pattern scaled(const Pattern& inner);
// `inner`, below any number of these one-operand ops, or below none.
Pattern through(std::vector<const Op*> ops, const Pattern& inner);

}  // namespace pattern

// A product of floats matches in any order and bracketing. Its numbers count as one coefficient,
// which the graph may spread over several multiplications and divisions.
Pattern operator*(const Pattern& a, const Pattern& b);
Pattern operator/(const Pattern& a, const Pattern& b);
Pattern operator+(const Pattern& a, const Pattern& b);
Pattern operator-(const Pattern& a, const Pattern& b);

}  // namespace mxc
