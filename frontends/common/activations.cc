#include "frontends/common/activations.h"

#include "frontends/common/comparisons.h"
#include "frontends/common/functions.h"
#include "ir/ops/activation.h"
#include "ir/ops/elementwise.h"

namespace mxc::decompose {

Formula relu(const Formula& x) {
  return is_float(x->dtype()) ? x.apply(ops::kRelu) : x.apply(ops::kMax, x.number(0));
}

Formula rectify(Builder& builder, const Formula& x, Value* negative_part) {
  return choose(builder, is_below(x, 0), negative_part, x);
}

Formula elu(Builder& builder, const Formula& x, double alpha) {
  return rectify(builder, x, expm1(builder, x) * alpha);
}

Formula celu(Builder& builder, const Formula& x, double alpha) {
  return rectify(builder, x, expm1(builder, x / alpha) * alpha);
}

// log(1 + eˣ) = max(x, 0) + log(1 + e^-|x|), which cannot overflow.
Formula softplus(Builder& builder, const Formula& x) {
  return x.apply(ops::kMax, x.number(0)) + log1p(builder, (-x.apply(ops::kAbs)).apply(ops::kExp));
}

Formula mish(Builder& builder, const Formula& x) {
  return x * softplus(builder, x).apply(ops::kTanh);
}

}  // namespace mxc::decompose
