#include <algorithm>
#include <utility>

#include "ir/ops/assembly.h"
#include "ir/ops/attention.h"
#include "ir/ops/gather.h"
#include "ir/ops/layout.h"
#include "ir/ops/normalization.h"
#include "ir/ops/reduction.h"
#include "ir/ops/resize.h"
#include "passes/simplify/regrouping.h"
#include "passes/simplify/rules.h"

namespace mxc {
namespace {

using namespace pattern;

const Axes& permutation_of(const Value* transposed) {
  return transposed->producer()->get(attr::kPermutation);
}

Rule idle_transpose() {
  const Pattern x = any();
  return simplification("idle-transpose", op(ops::kTranspose, {x}))
      .rewrite([=](Match& m, Builder&) {
        return std::ranges::is_sorted(m.root().get(attr::kPermutation)) ? m[x] : nullptr;
      });
}

Rule merge_transposes() {
  const Pattern x = any();
  const Pattern first = op(ops::kTranspose, {x});
  return simplification("merge-transposes", op(ops::kTranspose, {first}))
      .rewrite([=](Match& m, Builder& b) {
        return ops::transpose(b, m[x],
                              permute(permutation_of(m[first]), m.root().get(attr::kPermutation)));
      });
}

Pattern unit_transpose(const Pattern& x) {
  return op(ops::kTranspose, {x}).where([](const Value& value) {
    return keeps_order(value.producer()->operand(0)->shape(), permutation_of(&value));
  });
}

Rule reshape_of_unit_transpose() {
  const Pattern x = any();
  return simplification("reshape-of-unit-transpose", op(ops::kReshape, {unit_transpose(x)}))
      .rewrite([=](Match& m, Builder& b) { return ops::reshape(b, m[x], m.shape()); });
}

// Rewrites reshape(transpose(x)) as transpose(reshape(x)). That is possible where each group of
// axes that the reshape merges lies together, and in order, in x. Returns null otherwise.
Value* reshape_first(Builder& b, const Value* transposed, const Shape& shape) {
  Value* x = transposed->producer()->operand(0);
  const Axes& permutation = permutation_of(transposed);
  std::vector<AxisGroup> groups = regrouping(transposed->shape(), shape);
  Axes sources;
  for (AxisGroup& group : groups) {
    group.from = permute(permutation, group.from);
  }
  std::ranges::sort(groups, {}, &AxisGroup::from);
  Axes order;  // The axes of `shape`, as they lie in x.
  for (const AxisGroup& group : groups) {
    sources.insert(sources.end(), group.from.begin(), group.from.end());
    order.insert(order.end(), group.to.begin(), group.to.end());
  }
  if (!std::ranges::is_sorted(sources)) {
    return nullptr;
  }
  for (std::int64_t axis = 0; axis < std::ssize(shape); ++axis) {
    if (shape[axis] == 1) {
      order.insert(order.begin() + axis, axis);
    }
  }
  return ops::transpose(b, ops::reshape(b, x, permute(shape, order)), inverse_permutation(order));
}

Rule transposes_around_reshape() {
  const Pattern first = any_of({&ops::kTranspose});
  const Pattern middle = op(ops::kReshape, {first});
  return simplification("transposes-around-reshape", op(ops::kTranspose, {middle}))
      .rewrite([=](Match& m, Builder& b) -> Value* {
        Value* swapped = reshape_first(b, m[first], m[middle]->shape());
        return swapped != nullptr ? ops::transpose(b, swapped, m.root().get(attr::kPermutation))
                                  : nullptr;
      });
}

// The value whose transpose broadcasts as `operand` does, if it can be had without moving data at
// run time. Otherwise null.
Value* untransposed(Builder& b, Value* operand, const Axes& permutation) {
  if (operand->rank() == 0) {
    return operand;
  }
  if (operand->defined_by(ops::kTranspose) != nullptr && permutation_of(operand) == permutation) {
    return operand->producer()->operand(0);
  }
  const Shape shape = with_rank(operand->shape(), std::ssize(permutation));
  const Axes inverse = inverse_permutation(permutation);
  if (keeps_order(shape, inverse)) {
    return ops::reshape(b, operand, permute(shape, inverse));
  }
  return is_private_constant(operand) ? ops::transpose(b, ops::reshape(b, operand, shape), inverse)
                                      : nullptr;
}

// The attributes that say the same about the axes before the permutation.
Attributes untransposed(Attributes attributes, const Axes& permutation) {
  const Axes inverse = inverse_permutation(permutation);
  for (auto& [key, value] : attributes) {
    if (key == &attr::kAxis) {
      value = permutation[attr::kAxis.read(value)];
    } else if (key == &attr::kAxes) {
      Axes axes = permute(permutation, attr::kAxes.read(value));
      std::ranges::sort(axes);
      value = axes;
    } else if (const Shape* by_axis = std::get_if<Shape>(&value)) {
      value = permute(*by_axis, inverse);
    } else if (key == &attr::kScales && !attr::kScales.read(value).empty()) {
      value = permute(attr::kScales.read(value), inverse);
    }
  }
  return attributes;
}

Value* sink(Builder& b, const Node& node, const Axes& permutation) {
  const bool is_norm = node.is(ops::kLayerNorm) || node.is(ops::kRmsNorm);
  if ((is_norm || node.is(ops::kRope)) && permutation.back() != std::ssize(permutation) - 1) {
    return nullptr;
  }
  Values operands = node.operands();
  for (std::size_t i = 0; i < operands.size(); ++i) {
    const bool is_vector = is_norm && (i == ops::kNormScaleOperand || i == ops::kNormShiftOperand);
    if (operands[i] != nullptr && !is_vector) {
      operands[i] = untransposed(b, operands[i], permutation);
      if (operands[i] == nullptr) {
        return nullptr;
      }
    }
  }
  return ops::transpose(
      b, b.create(node.op(), operands, untransposed(node.attributes(), permutation)), permutation);
}

// op(transpose(x), ...) becomes transpose(op(x, ...)), where the other operands follow for free.
Rule sink_transpose() {
  const Pattern by_axes = any_of({&ops::kConcat, &ops::kSlice, &ops::kPad, &ops::kResize,
                                  &ops::kReduce, &ops::kArgReduce, &ops::kScan, &ops::kSoftmax,
                                  &ops::kLayerNorm, &ops::kRmsNorm, &ops::kRope});
  return simplification("sink-transpose", either({elementwise(), by_axes}))
      .rewrite([](Match& m, Builder& b) -> Value* {
        for (const Value* operand : m.root().operands()) {
          if (operand == nullptr || operand->defined_by(ops::kTranspose) == nullptr ||
              operand->rank() != std::ssize(m.shape()) || operand->rank() < 2) {
            continue;
          }
          if (Value* sunk = sink(b, m.root(), permutation_of(operand))) {
            return sunk;
          }
        }
        return nullptr;
      });
}

// A gather by a vector keeps every axis in its place. Along the last axis of x it would copy single
// elements where it had copied rows, so there it stays behind the transpose.
Rule sink_transpose_through_gather() {
  const Pattern x = any();
  const Pattern transposed = op(ops::kTranspose, {x});
  const Pattern indices = any().where([](const Value& value) { return value.rank() == 1; });
  return simplification("sink-transpose-through-gather", op(ops::kGather, {transposed, indices}))
      .rewrite([=](Match& m, Builder& b) -> Value* {
        const Axes& permutation = permutation_of(m[transposed]);
        const std::int64_t axis = permutation[m.root().get(attr::kAxis)];
        if (axis == m[x]->rank() - 1) {
          return nullptr;
        }
        return ops::transpose(b, ops::gather(b, m[x], m[indices], axis), permutation);
      });
}

}  // namespace

Rules transpose_rules() {
  return {idle_transpose(),
          merge_transposes(),
          reshape_of_unit_transpose(),
          transposes_around_reshape(),
          sink_transpose(),
          sink_transpose_through_gather()};
}

Rules unit_transpose_rules() {
  const Pattern x = any();
  return {simplification("unit-transpose", unit_transpose(x)).rewrite([=](Match& m, Builder& b) {
    return ops::reshape(b, m[x], m.shape());
  })};
}

}  // namespace mxc
