#include <cmath>
#include <limits>
#include <type_traits>

#include "ir/folding.h"
#include "ir/formula.h"
#include "ir/ops/activation.h"
#include "ir/ops/elementwise.h"
#include "ir/ops/layout.h"
#include "ir/ops/source.h"
#include "passes/rewrite/rebuild.h"
#include "passes/simplify/rules.h"

namespace mxc {
namespace {

using namespace pattern;

bool is_bool(const Value& value) { return value.dtype() == DType::kBool; }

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

Rule neutral_operand() {
  const Pattern x = any();
  return simplification("neutral-operand",
                        either({x + 0.0, x - 0.0, op(ops::kMul, {x, 1.0}), op(ops::kDiv, {x, 1.0}),
                                op(ops::kPow, {x, 1.0}), op(ops::kAnd, {x, 1.0}).where(is_bool),
                                op(ops::kOr, {x, 0.0})}))
      .to(x);
}

Rule double_negation() {
  const Pattern x = any();
  return simplification("double-negation", either({op(ops::kNeg, {op(ops::kNeg, {x})}),
                                                   op(ops::kNot, {op(ops::kNot, {x})})}))
      .to(x);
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

Rule max_to_relu() {
  const Pattern x = any().where([](const Value& value) { return is_float(value.dtype()); });
  return simplification("max-to-relu", op(ops::kMax, {x, 0.0})).rewrite([=](Match& m, Builder& b) {
    return b.create(ops::kRelu, {m[x]});
  });
}

// A leaky ReLU with a slope in (0, 1] is the larger of its two lines.
Rule leaky_relu_to_max() {
  const Pattern x = any();
  const Pattern slope = scalar();
  const Pattern sloped = op(ops::kMul, {x, slope});
  return simplification("leaky-relu-to-max",
                        op(ops::kSelect, {op(ops::kLess, {x, 0.0}), sloped, x}))
      .rewrite([=](Match& m, Builder& b) {
        const bool is_gentle = m.number(slope) > 0 && m.number(slope) <= 1;
        return is_gentle ? b.create(ops::kMax, {m[x], m[sloped]}) : nullptr;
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

Rule negated_select() {
  const Pattern condition = any();
  const Pattern first = any();
  const Pattern second = any();
  return simplification("negated-select",
                        op(ops::kSelect, {op(ops::kNot, {condition}), first, second}))
      .rewrite([=](Match& m, Builder& b) {
        return b.create(ops::kSelect, {m[condition], m[second], m[first]});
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

// The driver turns this down unless the type is the same.
Rule idle_cast() {
  const Pattern x = any();
  return simplification("idle-cast", op(ops::kCast, {x})).to(x);
}

}  // namespace

Rules arithmetic_rules() {
  return {scalar_operand(),  constant_to_the_right(), neutral_operand(),
          double_negation(), small_power(),           max_to_relu(),
          decided_select(),  negated_select(),        idle_cast(),
          cast_chain(),      leaky_relu_to_max()};
}

}  // namespace mxc
