// Ops that read at positions that a tensor gives.
#include "frontends/torch/ops/indexing.h"

#include <algorithm>
#include <array>

#include "frontends/common/selection.h"
#include "frontends/torch/ops/operands.h"
#include "frontends/torch/ops/table.h"
#include "ir/ops/dynamic.h"
#include "ir/ops/elementwise.h"
#include "ir/ops/gather.h"
#include "ir/ops/layout.h"
#include "ir/ops/reduction.h"
#include "ir/ops/scatter.h"
#include "ir/ops/source.h"

namespace mxc::from_torch {
namespace {

Value* flattened(Builder& builder, Value* x) { return merge_axes(builder, x, 0, x->rank()); }

// The row-major positions of the elements that are not 0. Their number becomes a new symbol.
Value* nonzero_places(Call& call, Value* x) {
  Builder& builder = call.builder();
  Value* mask = flattened(builder, ops::cast(builder, x, DType::kBool));
  const Dim count = call.site().bind_size(count_true(builder, mask), mask->dim(0));
  return true_positions(builder, mask, count);
}

bool is_mask(const Value* index) {
  return index->dtype() == DType::kBool || index->dtype() == DType::kU8;
}

Values embedding(Call& call) {
  // These concern gradients.
  for (const std::string_view name : {"padding_idx", "scale_grad_by_freq", "sparse"}) {
    call.ignore(name);
  }
  return {ops::gather(call.builder(), call.tensor("weight"), call.tensor("indices"), 0)};
}

Values index_select(Call& call) {
  Builder& builder = call.builder();
  const auto [x, axis] = read_along(call);
  Value* result = ops::gather(builder, x, at_least_vector(builder, call.tensor("index")), axis);
  return {call.tensor()->rank() == 0 ? ops::reshape(builder, result, {}) : result};
}

Values gather(Call& call) {
  Builder& builder = call.builder();
  call.ignore("sparse_grad");
  const auto [x, axis] = read_along(call);
  const Formula index = call.tensor("index");
  Value* result = ops::gather_elements(builder, x, at_least_vector(builder, index), axis);
  return {ops::reshape(builder, result, index->shape())};
}

Values take(Call& call) {
  Builder& builder = call.builder();
  return {ops::gather(builder, flattened(builder, call.tensor()), call.tensor("index"), 0)};
}

// The two broadcast along the other axes.
Values take_along_axis(Call& call) {
  Builder& builder = call.builder();
  const auto [x, axis] = read_along(call);
  Value* indices = call.tensor("indices");
  if (!call.has("dim")) {
    return {ops::gather(builder, flattened(builder, x), flattened(builder, indices), 0)};
  }
  require_rank(indices, x->rank(), "the indices");
  Shape shape = x->shape();
  for (std::int64_t other = 0; other < x->rank(); ++other) {
    shape[other] = other != axis && shape[other] == 1 ? indices->dim(other) : shape[other];
  }
  Value* data = ops::broadcast(builder, x, shape);
  shape[axis] = indices->dim(axis);
  return {ops::gather_elements(builder, data, ops::broadcast(builder, indices, shape), axis)};
}

Values index(Call& call) {
  const Indexed indexed = apply_indices(call, call.tensor(), call.get<Values>("indices"));
  return {ops::gather(call.builder(), indexed.data, indexed.places, indexed.axis)};
}

Values masked_select(Call& call) {
  Builder& builder = call.builder();
  const Shape shape = broadcast_shape(builder, {call.tensor(), call.tensor("mask")});
  Value* places = nonzero_places(call, ops::broadcast(builder, call.tensor("mask"), shape));
  Value* elements = flattened(builder, ops::broadcast(builder, call.tensor(), shape));
  return {ops::gather(builder, elements, places, 0)};
}

// A row for each axis.
Value* nonzero_coordinates(Call& call) {
  const Formula x = call.tensor(call.has("condition") ? "condition" : "self");
  Value* places = nonzero_places(call, x);
  return coordinates_of(call.builder(), places, x->shape());
}

Values nonzero(Call& call) {
  Value* coordinates = nonzero_coordinates(call);
  return {ops::transpose_matrices(call.builder(), coordinates)};
}

Values nonzero_by_axis(Call& call) {
  Value* coordinates = nonzero_coordinates(call);
  require(coordinates->dim(0) != 0, "a tensor with no axes is not supported");
  Values rows;
  for (std::int64_t axis = 0; axis < coordinates->dim(0).value(); ++axis) {
    Value* row = ops::slice(call.builder(), coordinates, 0, axis, 1);
    rows.push_back(squeeze(call.builder(), row, {0}));
  }
  return rows;
}

// Each position, as often as `repeats` says.
Value* repeated_positions(Call& call, Value* repeats) {
  Builder& builder = call.builder();
  require_rank(repeats, 1, "the repeats");
  const Formula counts = Formula(builder, repeats).cast(DType::kI64);
  const Formula total = counts.lift(ops::reduce(builder, counts, Reduction::kSum, {0}));
  const Formula least = counts.lift(ops::reduce(builder, counts, Reduction::kMin, {0}));
  ops::assert_true(builder, is_above(least, -1));
  const std::optional<Dim> given = call.find<Dim>("output_size");
  if (given) {
    ops::assert_true(builder, total.apply(ops::kEqual, size_value(builder, *given)));
  }
  const Dim length = given ? *given : call.site().bind_size(total, kAnySize.high);
  return count_starts(builder, ops::scan(builder, counts, Reduction::kSum, 0), length);
}

Values repeat_positions(Call& call) {
  Value* places = repeated_positions(call, call.tensor("repeats"));
  return {ops::cast(call.builder(), places, call.result_dtype())};
}

Values repeat_elements(Call& call) {
  Builder& builder = call.builder();
  const auto [self, axis] = read_along(call);
  Value* x = call.has("dim") ? self : flattened(builder, self);
  Value* repeats = ops::broadcast(builder, call.tensor("repeats"), {x->dim(axis)});
  return {ops::gather(builder, x, repeated_positions(call, repeats), axis)};
}

// Without a number of classes, the largest index is the last.
Values one_hot(Call& call) {
  Builder& builder = call.builder();
  const Formula x = call.tensor();
  Dim count = call.get<Dim>("num_classes", -1);
  if (count == -1) {
    const Formula last = x.lift(ops::reduce(builder, flattened(builder, x), Reduction::kMax, {0}));
    count = call.site().bind_size(last + 1.0, kAnySize.high);
  }
  const Formula classes = x.lift(unsqueeze(builder, checked_index(builder, x, count), {-1}));
  return {classes.apply(ops::kEqual, ops::iota(builder, count)).cast(DType::kI64)};
}

constexpr auto kConverters = std::to_array<Converter>({
    {"_unsafe_index", index},
    {"argwhere", nonzero},
    {"embedding", embedding},
    {"gather", gather},
    {"index", index},
    {"index_select", index_select},
    {"masked_select", masked_select},
    {"nonzero", nonzero},
    {"nonzero_numpy", nonzero_by_axis},
    {"one_hot", one_hot},
    {"repeat_interleave.Tensor", repeat_positions},
    {"repeat_interleave.self_Tensor", repeat_elements},
    {"take", take},
    {"take_along_dim", take_along_axis},
    {"where.default", nonzero_by_axis},
});

}  // namespace

Value* Indexed::restore(Builder& builder, Value* changed) const {
  return ops::transpose(builder, ops::reshape(builder, changed, sizes), inverse_permutation(order));
}

// As in NumPy, the indices' axes stay in place if the indexed axes are neighbours, and otherwise
// come first.
Indexed apply_indices(Call& call, Value* x, const Values& indices) {
  Builder& builder = call.builder();
  Axes axes;
  Values places;
  Shape lengths;
  std::int64_t next = 0;
  for (Value* index : indices) {
    const std::int64_t first = next;
    next += index != nullptr && is_mask(index) ? index->rank() : 1;
    require(next <= x->rank(), "there are too many indices for {}", x->type());
    if (index == nullptr) {
      continue;
    }
    require(next > first, "a mask with no axes is not supported");
    for (std::int64_t axis = first; axis < next; ++axis) {
      axes.push_back(axis);
      if (is_mask(index)) {
        builder.assume(equal(index->dim(axis - first), x->dim(axis)), "a mask that fits its axes");
      }
    }
    places.push_back(is_mask(index) ? nonzero_places(call, index) : index);
    lengths.push_back(element_count(dims_between(x, first, next)));
  }
  require(!places.empty(), "it needs an index");

  Value* place = places.size() == 1 ? places[0] : checked_index(builder, places[0], lengths[0]);
  for (std::size_t i = 1; i < places.size(); ++i) {
    place = elementwise(
        builder, ops::kAdd,
        {size_value(builder, lengths[i]) * place, checked_index(builder, places[i], lengths[i])});
  }
  const std::int64_t count = std::ssize(axes);
  const bool are_neighbours = axes.back() - axes.front() == count - 1;
  Axes order = identity_permutation(x->rank());
  if (!are_neighbours) {
    std::ranges::stable_partition(
        order, [&](std::int64_t axis) { return std::ranges::binary_search(axes, axis); });
  }
  Value* arranged = ops::transpose(builder, x, order);
  const std::int64_t axis = are_neighbours ? axes.front() : 0;
  return {.data = merge_axes(builder, arranged, axis, axis + count),
          .places = place,
          .axis = axis,
          .order = order,
          .sizes = arranged->shape()};
}

Formula count_starts(Builder& builder, Value* starts, const Dim& length) {
  Value* marks =
      ops::scatter(builder, filled(builder, DType::kI64, {length + 1}, 0), starts,
                   filled(builder, DType::kI64, starts->shape(), 1), 0, ScatterMode::kAdd);
  return {builder,
          ops::scan(builder, ops::slice(builder, marks, 0, 0, length), Reduction::kSum, 0)};
}

Converters indexing_converters() { return kConverters; }

}  // namespace mxc::from_torch
