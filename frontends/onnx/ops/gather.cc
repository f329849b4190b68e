// Ops that read, write or mask by position.
#include "ir/ops/gather.h"

#include <array>

#include "frontends/common/axes.h"
#include "frontends/common/selection.h"
#include "frontends/onnx/ops/table.h"
#include "ir/folding.h"
#include "ir/ops/elementwise.h"
#include "ir/ops/layout.h"
#include "ir/ops/scatter.h"
#include "ir/ops/source.h"

namespace mxc::from_onnx {
namespace {

// An index out of range is an error in any case. As a guard it also bounds the symbols: x[:, 0]
// shows that the axis is not empty.
void assume_in_range(Builder& builder, const Value* indices, const Dim& length) {
  const std::optional<std::vector<Dim>> known = contents_of(indices);
  if (!known || length.is_constant()) {
    return;
  }
  Dim needed;
  for (const Dim& index : *known) {
    if (index.is_constant()) {
      needed = max(needed, max(index + 1, -index));
    }
  }
  builder.assume(at_least(length, needed), "an axis that is long enough for its indices");
}

template <Value* (*kGather)(Builder&, Value*, Value*, std::int64_t)>
Values gather(Call& call) {
  Value* data = call.input(0);
  Value* indices = call.input(1);
  const std::int64_t axis = call.get_axis(0, data->rank());
  assume_in_range(call.builder(), indices, data->dim(axis));
  return {kGather(call.builder(), data, indices, axis)};
}

// How many of the data's axes the last axis of `indices` addresses.
std::int64_t index_depth(const Value* data, const Value* indices, std::int64_t batch_rank) {
  require(batch_rank >= 0 && batch_rank < indices->rank(), "{} cannot index with {} batch axes",
          indices->type(), batch_rank);
  const std::int64_t depth = to_integers({indices->dim(-1)}, "the indices' last axis").front();
  require(depth >= 1 && depth <= data->rank() - batch_rank, "{} cannot index {}", indices->type(),
          data->type());
  return depth;
}

// Turns tuples of indices into row-major positions among the batch axes and the addressed ones.
Value* linear_positions(Builder& builder, const Value* data, Value* indices,
                        std::int64_t batch_rank, std::int64_t depth) {
  const std::int64_t last = indices->rank() - 1;
  Value* position = nullptr;
  for (std::int64_t axis = 0; axis < batch_rank + depth; ++axis) {
    const Dim& length = data->dim(axis);
    Value* index = nullptr;
    if (axis < batch_rank) {
      builder.assume(equal(length, indices->dim(axis)), "equal batch axes");
      index = positions(builder, length, axis, last);
    } else {
      Value* column = ops::slice(builder, indices, last, axis - batch_rank, 1);
      index = checked_index(builder, squeeze(builder, column, {last}), length);
    }
    if (position != nullptr) {
      index = (Formula(builder, position) * ops::dims(builder, {length}, {})) + index;
    }
    position = index;
  }
  return position;
}

Values gather_nd(Call& call) {
  Builder& builder = call.builder();
  Value* data = call.input(0);
  Value* indices = call.input(1);
  const std::int64_t batch_rank = call.get_integer("batch_dims", 0);
  const std::int64_t depth = index_depth(data, indices, batch_rank);
  Value* rows = linear_positions(builder, data, indices, batch_rank, depth);
  return {ops::gather(builder, merge_axes(builder, data, 0, batch_rank + depth), rows, 0)};
}

ScatterMode scatter_mode(Call& call) {
  return call.get_choice<ScatterMode>("reduction", {{"none", ScatterMode::kReplace},
                                                    {"add", ScatterMode::kAdd},
                                                    {"mul", ScatterMode::kMultiply},
                                                    {"min", ScatterMode::kMin},
                                                    {"max", ScatterMode::kMax}});
}

Values scatter_elements(Call& call) {
  Value* data = call.input(0);
  return {ops::scatter(call.builder(), data, call.input(1), call.input(2),
                       call.get_axis(0, data->rank()), scatter_mode(call))};
}

// Scatters whole rows of the data, seen as [the addressed axes merged, the others...].
Values scatter_nd(Call& call) {
  Builder& builder = call.builder();
  Value* data = call.input(0);
  Value* indices = call.input(1);
  Value* updates = call.input(2);
  const std::int64_t depth = index_depth(data, indices, 0);
  const std::int64_t index_rank = indices->rank() - 1;
  require_rank(updates, index_rank + data->rank() - depth, "the updates");
  for (std::int64_t axis = 0; axis < index_rank; ++axis) {
    builder.assume(equal(updates->dim(axis), indices->dim(axis)), "an update for each index");
  }
  Value* rows = merge_axes(builder, data, 0, depth);
  Value* targets =
      merge_axes(builder, linear_positions(builder, data, indices, 0, depth), 0, index_rank);
  Shape shape = rows->shape();
  shape.front() = targets->dim(0);
  targets = ops::broadcast(builder, along_axis(builder, targets, 0, rows->rank()), shape);
  Value* result = ops::scatter(builder, rows, targets, merge_axes(builder, updates, 0, index_rank),
                               0, scatter_mode(call));
  return {ops::reshape(builder, result, data->shape())};
}

// An index outside [-depth, depth) gives a row of "off" values.
Values one_hot(Call& call) {
  Builder& builder = call.builder();
  const Formula indices = call.input(0).cast(DType::kI64);
  const Shape depth =
      call.block().sizes(Values{as_scalar(builder, call.input(1).cast(DType::kI64))});
  Value* values = call.input(2);
  require(values->shape() == Shape{2}, "the values must be [off, on], not {}", values->type());
  const std::int64_t rank = indices->rank() + 1;
  const std::int64_t axis = call.get_axis(-1, rank);
  const Formula index = indices.lift(unsqueeze(builder, indices, {axis}));
  const Formula places = index.lift(positions(builder, depth.front(), axis, rank));
  const Formula from_end = places - ops::dims(builder, depth, {});
  const Formula is_on =
      index.apply(ops::kEqual, places).apply(ops::kOr, index.apply(ops::kEqual, from_end));
  return {builder.create(ops::kSelect, {is_on, ops::slice(builder, values, 0, 1, 1),
                                        ops::slice(builder, values, 0, 0, 1)})};
}

Values triangle(Call& call) {
  Builder& builder = call.builder();
  Value* diagonal =
      call.has_input(1) ? as_scalar(builder, call.input(1)) : ops::scalar(builder, DType::kI64, 0);
  return {keep_triangle(builder, call.input(0), diagonal, call.get_flag("upper", true))};
}

// A vector with an entry for each item of a batch, shaped to broadcast to `x`.
Formula read_per_item(Call& call, std::size_t index, const Value* x, std::int64_t batch_axis) {
  const Formula vector = call.input(index);
  require_rank(vector, 1, fmt::format("input {}", index));
  call.builder().assume(equal(vector->dim(0), x->dim(batch_axis)),
                        "an entry for each item of the batch");
  return vector.lift(along_axis(call.builder(), vector, batch_axis, x->rank()));
}

// The steps beyond a sequence's length stay where they are.
Values reverse_sequence(Call& call) {
  Builder& builder = call.builder();
  Value* x = call.input(0);
  const std::int64_t time_axis = call.get_integer("time_axis", 0);
  const Axes axes = normalize_axes({time_axis, call.get_integer("batch_axis", 1)}, x->rank());
  const Formula lengths = read_per_item(call, 1, x, axes[1]);
  const Formula steps(builder, positions(builder, x->dim(axes[0]), axes[0], x->rank()));
  const Formula is_reversed = steps.apply(ops::kLess, lengths);
  Value* sources = builder.create(ops::kSelect, {is_reversed, lengths - 1.0 - steps, steps});
  return {ops::gather_elements(builder, x, ops::broadcast(builder, sources, x->shape()), axes[0])};
}

// Writes the update into a cache, from a position of its own for each item of the batch.
Values tensor_scatter(Call& call) {
  Builder& builder = call.builder();
  Value* cache = call.input(0);
  Value* update = call.input(1);
  require_rank(update, cache->rank(), "the update");
  const std::int64_t axis = call.get_axis(-2, cache->rank());
  Formula targets(builder, positions(builder, update->dim(axis), axis, cache->rank()));
  if (call.has_input(2)) {
    targets = targets + read_per_item(call, 2, update, 0);
  }
  if (call.get_choice<bool>("mode", {{"linear", false}, {"circular", true}})) {
    targets = targets.apply(ops::kRem, ops::dims(builder, {cache->dim(axis)}, {}));
  }
  return {ops::scatter(builder, cache, ops::broadcast(builder, targets, update->shape()), update,
                       axis)};
}

constexpr auto kConverters = std::to_array<Converter>({
    {"Gather", gather<ops::gather>},
    {"GatherElements", gather<ops::gather_elements>},
    {"GatherND", gather_nd},
    {"OneHot", one_hot},
    {"ReverseSequence", reverse_sequence},
    {"Scatter", scatter_elements},
    {"ScatterElements", scatter_elements},
    {"ScatterND", scatter_nd},
    {"TensorScatter", tensor_scatter},
    {"Trilu", triangle},
});

}  // namespace

Converters gather_converters() { return kConverters; }

}  // namespace mxc::from_onnx
