#include "frontends/common/comparisons.h"

#include "frontends/common/broadcasting.h"
#include "ir/ops/elementwise.h"

namespace mxc::decompose {

Formula choose(Builder& builder, Value* condition, Value* if_true, Value* if_false) {
  return elementwise(builder, ops::kSelect, {condition, if_true, if_false});
}

Formula is_below(const Formula& x, double limit) { return x.apply(ops::kLess, x.number(limit)); }

Formula is_above(const Formula& x, double limit) { return x.number(limit).apply(ops::kLess, x); }

Formula is_exactly(const Formula& x, double value) { return x.apply(ops::kEqual, x.number(value)); }

Formula clamped(const Formula& x, double low, double high) {
  return x.apply(ops::kMax, x.number(low)).apply(ops::kMin, x.number(high));
}

}  // namespace mxc::decompose
