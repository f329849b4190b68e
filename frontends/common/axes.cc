#include "frontends/common/axes.h"

#include <algorithm>
#include <numeric>

#include "ir/ops/layout.h"
#include "ir/ops/source.h"

namespace mxc::decompose {

std::int64_t normalize_axis(std::int64_t axis, std::int64_t rank) {
  require(axis >= -rank && axis < rank, "axis {} is out of range for rank {}", axis, rank);
  return axis < 0 ? axis + rank : axis;
}

Axes normalize_axes(Axes axes, std::int64_t rank) {
  std::vector<bool> seen(rank, false);
  for (std::int64_t& axis : axes) {
    axis = normalize_axis(axis, rank);
    require(!seen[axis], "axis {} is given twice", axis);
    seen[axis] = true;
  }
  return axes;
}

Axes axis_range(std::int64_t first, std::int64_t last) {
  Axes axes(last - first);
  std::iota(axes.begin(), axes.end(), first);
  return axes;
}

Shape dims_between(const Value* x, std::int64_t first, std::int64_t last) {
  return {x->shape().begin() + first, x->shape().begin() + last};
}

void require_rank(const Value* x, std::int64_t rank, std::string_view role) {
  require(x->rank() == rank, "{} must have rank {}, but it is {}", role, rank, x->type());
}

void require_rank_at_least(const Value* x, std::int64_t rank, std::string_view role) {
  require(x->rank() >= rank, "{} must have rank {} or more, but it is {}", role, rank, x->type());
}

Value* replace_axes(Builder& builder, Value* x, std::int64_t first, std::int64_t last,
                    const Shape& dims) {
  Shape shape = dims_between(x, 0, first);
  shape.insert(shape.end(), dims.begin(), dims.end());
  shape.insert(shape.end(), x->shape().begin() + last, x->shape().end());
  return ops::reshape(builder, x, shape);
}

Value* merge_axes(Builder& builder, Value* x, std::int64_t first, std::int64_t last) {
  return replace_axes(builder, x, first, last, {element_count(dims_between(x, first, last))});
}

Value* split_axis(Builder& builder, Value* x, std::int64_t axis, const Dim& count) {
  builder.assume(at_least(count, 1), "a positive number of parts");
  const Dim rest = floor_div(x->dim(axis), count);
  builder.assume(equal(rest * count, x->dim(axis)), "an axis that divides into equal parts");
  return replace_axes(builder, x, axis, axis + 1, {count, rest});
}

Value* unsqueeze(Builder& builder, Value* x, const Axes& axes) {
  Axes sorted = normalize_axes(axes, x->rank() + std::ssize(axes));
  std::ranges::sort(sorted);
  Shape shape = x->shape();
  for (const std::int64_t axis : sorted) {
    shape.insert(shape.begin() + axis, 1);
  }
  return ops::reshape(builder, x, shape);
}

Value* squeeze(Builder& builder, Value* x, const Axes& axes) {
  Axes sorted = normalize_axes(axes, x->rank());
  std::ranges::sort(sorted, std::greater{});
  Shape shape = x->shape();
  for (const std::int64_t axis : sorted) {
    builder.assume(equal(shape[axis], 1), "a size of 1 on an axis that is removed");
    shape.erase(shape.begin() + axis);
  }
  return ops::reshape(builder, x, shape);
}

Value* along_axis(Builder& builder, Value* vector, std::int64_t axis, std::int64_t rank) {
  Shape shape(rank - axis, 1);
  shape.front() = vector->dim(0);
  return ops::reshape(builder, vector, shape);
}

Value* positions(Builder& builder, const Dim& size, std::int64_t axis, std::int64_t rank) {
  return along_axis(builder, ops::iota(builder, size), axis, rank);
}

Value* as_scalar(Builder& builder, Value* x) {
  require(element_count(x->shape()) == 1, "expected one element, but got {}", x->type());
  return ops::reshape(builder, x, {});
}

}  // namespace mxc::decompose
