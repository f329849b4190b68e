#include "frontends/common/selection.h"

#include "frontends/common/axes.h"
#include "frontends/common/comparisons.h"
#include "ir/ops/assembly.h"
#include "ir/ops/elementwise.h"
#include "ir/ops/gather.h"
#include "ir/ops/layout.h"
#include "ir/ops/reduction.h"
#include "ir/ops/scatter.h"
#include "ir/ops/sort.h"
#include "ir/ops/source.h"

namespace mxc::decompose {
namespace {

Formula flat_mask(Builder& builder, Value* mask) {
  return Formula(builder, ops::reshape(builder, mask, {element_count(mask->shape())}))
      .cast(DType::kBool);
}

}  // namespace

// Looking an index up in 0, 1, 2... does both.
Formula checked_index(Builder& builder, Value* index, const Dim& length) {
  return {builder, ops::gather(builder, ops::iota(builder, length), index, 0)};
}

Value* keep_triangle(Builder& builder, Value* x, Value* diagonal, bool upper) {
  require_rank_at_least(x, 2, "the input");
  const Formula rows(builder, positions(builder, x->dim(-2), 0, 2));
  const Formula offsets = rows.lift(positions(builder, x->dim(-1), 1, 2)) - rows;
  const Formula keeps = upper ? rows.lift(diagonal).apply(ops::kLessEqual, offsets)
                              : offsets.apply(ops::kLessEqual, diagonal);
  return choose(builder, keeps, x, ops::scalar(builder, x->dtype(), 0));
}

Picked sort(Builder& builder, Value* x, std::int64_t axis, bool descending) {
  return top_k(builder, x, axis, x->dim(axis), descending);
}

Picked top_k(Builder& builder, Value* x, std::int64_t axis, const Dim& k, bool largest) {
  builder.assume(at_most(k, x->dim(axis)), "at least as many elements as it picks");
  Value* positions =
      k == 1 && largest ? ops::arg_reduce(builder, x, Reduction::kMax, axis, /*last_of_ties=*/false)
                        : ops::slice(builder, ops::arg_sort(builder, x, axis, largest), axis, 0, k);
  return {.values = ops::gather_elements(builder, x, positions, axis), .positions = positions};
}

Value* count_true(Builder& builder, Value* mask) {
  Value* ones = flat_mask(builder, mask).cast(DType::kI64);
  return ops::reshape(builder, ops::reduce(builder, ones, Reduction::kSum, {0}), {});
}

// A true element goes to the slot of its running count, which starts at 1; the others go to slot 0.
Value* true_positions(Builder& builder, Value* mask, const Dim& count) {
  const Formula ones = flat_mask(builder, mask).cast(DType::kI64);
  Value* slots = ones * ops::scan(builder, ones, Reduction::kSum, 0);
  Value* filled = ops::scatter(builder, ops::broadcast(builder, ones.number(0), {count + 1}), slots,
                               ops::iota(builder, ones->dim(0)), 0);
  return ops::slice(builder, filled, 0, 1, count);
}

Value* coordinates_of(Builder& builder, Value* positions, const Shape& shape) {
  if (shape.empty()) {
    return ops::broadcast(builder, ops::scalar(builder, DType::kI64, 0), {0, positions->dim(0)});
  }
  Formula rest(builder, ops::reshape(builder, positions, {1, positions->dim(0)}));
  Values rows(shape.size());
  for (std::size_t axis = shape.size() - 1; axis > 0; --axis) {
    Value* length = ops::dims(builder, {max(shape[axis], 1)}, {});
    rows[axis] = rest.apply(ops::kRem, length);
    rest = rest / length;
  }
  rows.front() = rest;
  return rows.size() == 1 ? rows.front() : ops::concat(builder, rows, 0);
}

}  // namespace mxc::decompose
