#include "frontends/common/broadcasting.h"

#include <algorithm>
#include <utility>

#include "ir/ops/layout.h"

namespace mxc::decompose {
namespace {

// As the size of x[:1] is: if it equalled the other dimension, nothing would ever stretch.
bool is_at_most_one(const Dim& dim) { return proved(at_most(dim, 1)); }

bool needs_broadcast(const Dim& dim, const Dim& target) {
  return !dim.is_constant() && dim != target && target != 1 && dim.bounds().contains(1) &&
         (target.is_constant() || is_at_most_one(dim));
}

// The size that the result has on an axis, which is counted from the end.
Dim common_dim(const Values& operands, std::int64_t axis) {
  Dim common = 1;
  for (const Value* operand : operands) {
    if (operand->rank() < -axis || operand->dim(axis) == 1) {
      continue;
    }
    const Dim& dim = operand->dim(axis);
    if (dim.is_constant()) {
      return dim;
    }
    if (dim != common && is_at_most_one(common)) {
      common = dim;
    }
  }
  return common;
}

}  // namespace

Values stretch(Builder& builder, Values operands, std::int64_t kept_axes) {
  const Values given = operands;
  for (Value*& operand : operands) {
    Shape shape = operand->shape();
    for (std::int64_t axis = -operand->rank(); axis < -kept_axes; ++axis) {
      if (const Dim target = common_dim(given, axis); needs_broadcast(operand->dim(axis), target)) {
        shape[operand->rank() + axis] = target;
      }
    }
    operand = ops::broadcast(builder, operand, shape);
  }
  return operands;
}

Formula elementwise(Builder& builder, const Op& op, Values operands) {
  return {builder, builder.create(op, stretch(builder, std::move(operands)))};
}

Value* stretch_towards(Builder& builder, Value* x, const Shape& target) {
  require(x->rank() <= std::ssize(target), "{} does not broadcast to rank {}", x->type(),
          target.size());
  Shape shape(target.end() - x->rank(), target.end());
  for (std::int64_t axis = 0; axis < x->rank(); ++axis) {
    if (x->dim(axis) == 1) {
      shape[axis] = 1;
    }
  }
  return ops::broadcast(builder, x, shape);
}

}  // namespace mxc::decompose
