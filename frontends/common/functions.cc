#include "frontends/common/functions.h"

#include <numbers>

#include "frontends/common/comparisons.h"
#include "ir/ops/elementwise.h"
#include "ir/ops/reduction.h"

namespace mxc::decompose {
namespace {

Formula root(const Formula& x) { return x.apply(ops::kSqrt); }

}  // namespace

// eˣ - 1 = tanh(x/2) · (eˣ + 1)
Formula expm1(Builder&, const Formula& x) {
  return (x * 0.5).apply(ops::kTanh) * (x.apply(ops::kExp) + 1.0);
}

// What rounding added to 1 + x is taken out again, to first order.
Formula log1p(Builder& builder, const Formula& x) {
  const Formula sum = x + 1.0;
  const Formula plain = sum.apply(ops::kLog);
  return choose(builder, is_below(x.apply(ops::kAbs), 0.5), plain - ((sum - 1.0 - x) / sum), plain);
}

Formula tan(Builder&, const Formula& x) { return x.apply(ops::kSin) / x.apply(ops::kCos); }

Formula asin(Builder& builder, const Formula& x) {
  return atan(builder, x / root((x.number(1) - x) * (x + 1.0)));
}

Formula acos(Builder& builder, const Formula& x) {
  return atan(builder, root((x.number(1) - x) / (x + 1.0))) * 2.0;
}

// For a slope t from 0 to 1, t·π/4 is within 0.072 of the angle. Each step subtracts the tangent of
// the error, which cubes it.
Formula atan(Builder& builder, const Formula& x) {
  const Formula size = x.apply(ops::kAbs);
  const Formula slope = size.apply(ops::kMin, x.number(1) / size);
  Formula angle = slope * (std::numbers::pi / 4);
  for (int steps = x->dtype() == DType::kF64 ? 3 : 2; steps > 0; --steps) {
    const Formula sine = angle.apply(ops::kSin);
    const Formula cosine = angle.apply(ops::kCos);
    angle = angle - ((sine - (slope * cosine)) / (cosine + (slope * sine)));
  }
  const Formula complement = x.number(std::numbers::pi / 2) - angle;
  return x.apply(ops::kSign) * choose(builder, is_below(size, 1), angle, complement);
}

Formula sinh(Builder& builder, const Formula& x) { return x.apply(ops::kTanh) * cosh(builder, x); }

Formula cosh(Builder&, const Formula& x) {
  const Formula half = (x.apply(ops::kAbs) * 0.5).apply(ops::kExp);
  return (half * 0.5 * half) + (x.number(0.5) / half / half);
}

// log(|x| + √(x² + 1)), in which the 1 is lost beyond 2²⁷.
Formula asinh(Builder& builder, const Formula& x) {
  const Formula size = x.apply(ops::kAbs);
  const Formula square = x * x;
  const Formula near = log1p(builder, size + (square / (root(square + 1.0) + 1.0)));
  const Formula far = size.apply(ops::kLog) + std::numbers::ln2;
  return x.apply(ops::kSign) * choose(builder, is_below(size, 0x1p27), near, far);
}

Formula acosh(Builder& builder, const Formula& x) {
  return asinh(builder, root((x - 1.0) * 0.5)) * 2.0;
}

Formula atanh(Builder& builder, const Formula& x) {
  const Formula rising = log1p(builder, x);
  return (rising - log1p(builder, -x)) * 0.5;
}

Value* log_softmax(Builder& builder, Value* input, std::int64_t axis) {
  const Formula x = Formula(builder, input).widened();
  const Formula shifted = x - ops::reduce(builder, x, Reduction::kMax, {axis});
  Value* sum = ops::reduce(builder, shifted.apply(ops::kExp), Reduction::kSum, {axis});
  return (shifted - x.lift(sum).apply(ops::kLog)).cast(input->dtype());
}

}  // namespace mxc::decompose
