#include <cmath>
#include <limits>
#include <type_traits>

#include "ir/folding.h"
#include "ir/formula.h"
#include "ir/ops/elementwise.h"
#include "ir/ops/layout.h"
#include "ir/ops/source.h"
#include "passes/rewrite/rebuild.h"
#include "passes/rules/rule_file.h"
#include "passes/simplify/rules.h"

namespace mxc {
namespace {

using namespace pattern;

// An operand filled with one number becomes a scalar.
Rule scalar_operand() {
  return simplification("scalar-operand", elementwise())
      .rewrite([](Match& m, Builder& b) -> Value* {
        const Values& operands = m.root().operands();
        for (std::size_t i = 0; i < operands.size(); ++i) {
          const std::optional<double> number = splat_of(operands[i]);
          if (number && operands[i]->rank() > 0) {
            Value* scalar = ops::scalar(b, operands[i]->dtype(), *number);
            return ops::broadcast(b, rebuild(b, m.root(), i, scalar), m.shape());
          }
        }
        return nullptr;
      });
}

Rule constant_to_the_right() {
  return simplification("constant-to-the-right", elementwise())
      .rewrite([](Match& m, Builder& b) -> Value* {
        const Node& node = m.root();
        const bool misplaced = node.op().traits.commutative &&
                               constant_of(node.operand(0)) != nullptr &&
                               constant_of(node.operand(1)) == nullptr;
        return misplaced ? rebuild(b, node, {node.operand(1), node.operand(0)}) : nullptr;
      });
}

Rule small_power() {
  const Pattern x = any();
  const Pattern exponent = scalar();
  return simplification("small-power", op(ops::kPow, {x, exponent}))
      .rewrite([=](Match& m, Builder& b) -> Value* {
        const Formula base(b, m[x]);
        if (m.number(exponent) == 2) {
          return base * base;
        }
        return m.number(exponent) == 3 ? static_cast<Value*>(base * base * base) : nullptr;
      });
}

Rule decided_select() {
  const Pattern condition = scalar();
  const Pattern if_true = any();
  const Pattern if_false = any();
  return simplification("decided-select", op(ops::kSelect, {condition, if_true, if_false}))
      .rewrite([=](Match& m, Builder& b) {
        return ops::broadcast(b, m[m.number(condition) != 0 ? if_true : if_false], m.shape());
      });
}

// The binary digits that a type holds exactly, and whether it has negative values.
struct Capacity {
  int digits = 0;
  bool is_signed = true;
};

Capacity capacity(DType dtype) {
  if (is_float(dtype)) {
    return {.digits = 1 - std::ilogb(machine_epsilon(dtype))};
  }
  return visit_dtype(dtype, []<typename T>() {
    return Capacity{.digits = std::numeric_limits<T>::digits, .is_signed = std::is_signed_v<T>};
  });
}

// Whether casting `from` → `via` → `to` gives what the direct cast does.
bool is_transparent(DType from, DType via, DType to) {
  if (is_float(from)) {
    return is_float(via) && byte_width(via) > byte_width(from);
  }
  const Capacity source = capacity(from);
  const Capacity middle = capacity(via);
  const bool is_exact = middle.digits >= source.digits && (middle.is_signed || !source.is_signed);
  // An integer wraps into a narrower one, but a float saturates.
  const bool saturates = is_float(via) && is_integer(to) && from != to && from != DType::kBool;
  return is_exact && !saturates;
}

Rule cast_chain() {
  const Pattern x = any();
  const Pattern middle = op(ops::kCast, {x});
  return simplification("cast-chain", op(ops::kCast, {middle}))
      .rewrite([=](Match& m, Builder& b) -> Value* {
        const DType to = m.root().result()->dtype();
        return is_transparent(m[x]->dtype(), m[middle]->dtype(), to) ? ops::cast(b, m[x], to)
                                                                     : nullptr;
      });
}

}  // namespace

Rules arithmetic_rules() {
  return join({{scalar_operand(), constant_to_the_right()},
               builtin_rules("arithmetic.mxrules"),
               {small_power(), decided_select(), cast_chain()}});
}

}  // namespace mxc
