// A mask that is the outer product of a mask of queries and a mask of keys need not be stored.
#include <algorithm>
#include <utility>

#include "ir/formula.h"
#include "ir/ops/dynamic.h"
#include "ir/ops/elementwise.h"
#include "ir/ops/layout.h"
#include "ir/ops/reduction.h"
#include "ir/ops/relative_attention.h"
#include "passes/fuse/placement.h"
#include "passes/fuse/rules.h"

namespace mxc {
namespace {

using namespace pattern;

Value* before_reshapes(Value* value) {
  const Node* reshape = value->defined_by(ops::kReshape);
  return reshape != nullptr ? before_reshapes(reshape->operand(0)) : value;
}

// x · y is 0 where x or y is, and nowhere else, if both are finite and the square of each is 0 only
// where it is 0 itself. A square that wraps or underflows to 0 is an error.
void check_factor(Builder& b, Value* factor) {
  const Node* cast = factor->defined_by(ops::kCast);
  if (cast != nullptr && cast->operand(0)->dtype() == DType::kBool) {
    return;
  }
  const Formula x(b, ops::reshape(b, factor, {element_count(factor->shape())}));
  Formula is_wrong = (x * x).cast(DType::kBool).apply(ops::kXor, x.cast(DType::kBool));
  if (is_float(x->dtype())) {
    is_wrong = is_wrong.apply(ops::kOr, (x - x).apply(ops::kIsNan));
  }
  const Formula wrong(b, ops::reduce(b, is_wrong.cast(DType::kI64), Reduction::kSum, {0}));
  const Origin origin = b.origin();
  b.set_origin(Origin("the mask is finite, and its square is 0 only where it is 0"));
  ops::assert_true(b, wrong.apply(ops::kEqual, wrong.number(0)));
  b.set_origin(origin);
}

bool masks_attention(const Value& mask) {
  return std::ranges::any_of(mask.uses(), [](const Use& use) {
    return use.operand == ops::kAttentionMaskOperand && ops::is_attention(*use.user) &&
           use.user->operand(0)->dim(2) == use.user->operand(1)->dim(2);
  });
}

// All the layers share this mask, so it is rewritten, and checked, apart from them.
Rule product_as_conjunction() {
  const Pattern x = any();
  const Pattern y = any();
  const Pattern product = op(ops::kMul, {x, y});
  const Pattern zero_test = op(ops::kEqual, {product, 0.0});
  const Pattern mask = either({op(ops::kCast, {product}), op(ops::kNot, {zero_test})});
  return simplification("mask-product", mask.where(masks_attention))
      .rewrite([=](Match& m, Builder& b) -> Value* {
        const Placed queries = place_in_scores(m[x]);
        const Placed keys = place_in_scores(m[y]);
        if (!queries.has(Role::kQuery) || !keys.has(Role::kKey) || queries.is_dense() ||
            keys.is_dense()) {
          return nullptr;
        }
        check_factor(b, before_reshapes(m[x]));
        if (before_reshapes(m[y]) != before_reshapes(m[x])) {
          check_factor(b, before_reshapes(m[y]));
        }
        const auto holds = [&](Value* factor) {
          return ops::reshape(b, ops::cast(b, before_reshapes(factor), DType::kBool),
                              factor->shape());
        };
        return b.create(ops::kAnd, {holds(m[x]), holds(m[y])});
      });
}

Rule factored_mask() {
  return simplification("factored-mask", any_of({&ops::kAttention, &ops::kRelativeAttention}))
      .rewrite([](Match& m, Builder& b) -> Value* {
        Values operands = m.root().operands();
        operands.resize(std::max(operands.size(), ops::kQueryMaskOperand + 1));
        Value* whole = std::exchange(operands[ops::kAttentionMaskOperand], nullptr);
        if (whole == nullptr || !place_in_scores(whole).is_dense()) {
          return nullptr;
        }
        for (const Literal& literal : conjuncts_of({.placed = place_in_scores(whole)})) {
          if (literal.placed.is_dense()) {
            return nullptr;
          }
          Value*& mask = operands[literal.placed.has(Role::kQuery) ? ops::kQueryMaskOperand
                                                                   : ops::kAttentionMaskOperand];
          mask = conjoin(b, mask, literal);
        }
        return b.create(ops::kRelativeAttention, operands, m.root().attributes());
      });
}

}  // namespace

Rules mask_rules() { return {product_as_conjunction(), factored_mask()}; }

}  // namespace mxc
