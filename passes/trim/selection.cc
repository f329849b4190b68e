#include "passes/trim/selection.h"

#include <span>

#include "ir/ops/dynamic.h"
#include "ir/ops/elementwise.h"
#include "ir/ops/gather.h"
#include "ir/ops/layout.h"
#include "ir/ops/reduction.h"
#include "ir/ops/source.h"
#include "passes/trim/row_wise.h"

namespace mxc {
namespace {

using Kind = Selection::Kind;

bool varies(const Value* x, std::int64_t axis) { return axis != kNoAxis && x->dim(axis) != 1; }

Value* take_in_each_sequence(Builder& builder, const Selection& rows, Value* x, std::int64_t axis) {
  Shape shape = x->shape();
  shape[0] = rows.from[0];
  x = ops::broadcast(builder, x, shape);
  Shape spread(shape.size(), 1);
  spread[0] = rows.sizes[0];
  spread[axis] = shape[axis] = rows.sizes[1];
  Value* indices = ops::broadcast(builder, ops::reshape(builder, rows.indices, spread), shape);
  return ops::gather_elements(builder, x, indices, axis);
}

// An x that varies along only one of its two axes is not stretched first. The rows' numbers in it
// are looked up instead.
Value* take_across_sequences(Builder& builder, const Selection& rows, Value* x) {
  const Shape own{x->dim(0), x->dim(1)};
  Value* indices = ops::reshape(builder, rows.indices, rows.sizes);
  if (own != rows.from) {
    Value* numbers = ops::reshape(builder, ops::iota(builder, element_count(own)), own);
    numbers = ops::broadcast(builder, numbers, rows.from);
    numbers = ops::reshape(builder, numbers, {element_count(rows.from)});
    indices = ops::gather(builder, numbers, indices, 0);
  }
  Shape joined(x->shape().begin() + 1, x->shape().end());
  joined.front() = element_count(own);
  return ops::gather(builder, ops::reshape(builder, x, joined), indices, 0);
}

// Whether the `bind` of this region makes `size` the number of trues among so many bools.
bool counts_marks(const Graph& region, const Dim& size, const Dim& bools) {
  const Node* bind = region.owner();
  if (bind == nullptr || !bind->is(ops::kBind) || bind->get(attr::kSymbols) != Shape{size}) {
    return false;
  }
  const Node* sum = bind->operand(0)->defined_by(ops::kReduce);
  const Node* cast = sum != nullptr ? sum->operand(0)->defined_by(ops::kCast) : nullptr;
  return cast != nullptr && cast->operand(0)->dtype() == DType::kBool &&
         element_count(cast->result()->shape()) == bools;
}

Reading gathering(Node& reader, const Value* x, std::int64_t axis, Value* indices) {
  return {.reader = &reader,
          .axes = {axis},
          .selection = {.kind = Kind::kGather,
                        .from = {x->dim(axis)},
                        .sizes = {element_count(indices->shape())},
                        .indices = indices}};
}

// gather_elements takes whole rows if its indices vary along its own axis and the first alone.
std::optional<Reading> reading_by_elements(Node& reader) {
  const Value* x = reader.operand(0);
  const std::int64_t axis = reader.get(attr::kAxis);
  const Node* broadcast = reader.operand(1)->defined_by(ops::kBroadcast);
  Value* indices = broadcast != nullptr ? broadcast->operand(0) : reader.operand(1);
  const Shape spread = with_rank(indices->shape(), x->rank());
  const Shape& result = reader.result()->shape();
  for (std::int64_t i = 0; i < x->rank(); ++i) {
    const bool has_all = spread[i] == result[i];
    const bool fits =
        i == axis ? has_all : result[i] == x->dim(i) && (spread[i] == 1 || (i == 0 && has_all));
    if (!fits) {
      return std::nullopt;
    }
  }
  if (axis == 0 || spread[0] == 1) {
    return gathering(reader, x, axis, indices);
  }
  return Reading{.reader = &reader,
                 .axes = {0, axis},
                 .selection = {.kind = Kind::kInEachSequence,
                               .from = {x->dim(0), x->dim(axis)},
                               .sizes = {x->dim(0), result[axis]},
                               .indices = indices}};
}

std::optional<Reading> reading_through(const Node& reshape) {
  const Value* x = reshape.operand(0);
  const Value* joined = reshape.result();
  if (x->rank() < 2 || joined->rank() == 0 || !joined->has_one_use() || x->dim(0) == 1 ||
      x->dim(1) == 1 || joined->dim(0) != x->dim(0) * x->dim(1) ||
      element_count(std::span(x->shape()).subspan(2)) !=
          element_count(std::span(joined->shape()).subspan(1))) {
    return std::nullopt;
  }
  std::optional<Reading> reading = reading_of(joined->uses().front());
  if (!reading || reading->selection.kind != Kind::kGather || reading->axes != Axes{0}) {
    return std::nullopt;
  }
  reading->axes = {0, 1};
  reading->selection.kind = Kind::kAcrossSequences;
  reading->selection.from = {x->dim(0), x->dim(1)};
  reading->selection.sizes.insert(reading->selection.sizes.begin(), 1);
  return reading;
}

}  // namespace

bool Selection::is_narrow() const {
  const Dim taken = element_count(sizes);
  const Dim all = element_count(from);
  if (const std::optional<Dim> ratio = taken != 0 ? divide_exactly(all, taken) : std::nullopt) {
    return ratio->bounds().high >= 2;
  }
  if (const Dim left_out = all - taken; left_out.is_constant()) {
    return proved(at_most(taken, left_out));
  }
  // A gather may also repeat rows, and then what moved behind it would cost more.
  if (taken.is_constant() || indices == nullptr) {
    return taken.is_constant() && !proved(at_most(all, taken));
  }
  return indices->graph().knows(at_most(taken, all)) || counts_marks(indices->graph(), taken, all);
}

Value* Selection::take(Builder& builder, Value* x, const Axes& axes) const {
  const std::int64_t axis = axes.back();
  if (kind == Kind::kSlice) {
    return ops::slice(builder, x, axis, start, sizes.front(), step);
  }
  if (kind == Kind::kGather) {
    return ops::gather(builder, x, ops::reshape(builder, indices, sizes), axis);
  }
  return kind == Kind::kInEachSequence ? take_in_each_sequence(builder, *this, x, axis)
                                       : take_across_sequences(builder, *this, x);
}

Value* Selection::take_operand(Builder& builder, const Node& node, Value* x, Axes axes) const {
  const bool across = kind == Kind::kAcrossSequences;
  if (!varies(x, axes.back()) && !(across && varies(x, axes.front()))) {
    return x;
  }
  if (axes.front() == kNoAxis) {
    const std::int64_t rank = node.results().front()->rank();
    axes = {0, axes.back() + rank - x->rank()};
    x = ops::reshape(builder, x, with_rank(x->shape(), rank));
  }
  return take(builder, x, axes);
}

Shape Selection::shape_after(Shape shape, const Axes& axes) const {
  for (std::size_t i = 0; i < axes.size(); ++i) {
    shape[axes[i]] = sizes[i];
  }
  return shape;
}

std::optional<Reading> reading_of(const Use& use) {
  Node& user = *use.user;
  if (use.operand != 0) {
    return std::nullopt;
  }
  if (user.is(ops::kSlice)) {
    const std::int64_t axis = user.get(attr::kAxis);
    return Reading{.reader = &user,
                   .axes = {axis},
                   .selection = {.from = {user.operand(0)->dim(axis)},
                                 .sizes = {user.get(attr::kSize)},
                                 .start = user.get(attr::kStart),
                                 .step = user.get(attr::kStep)}};
  }
  if (user.is(ops::kGather)) {
    return gathering(user, user.operand(0), user.get(attr::kAxis), user.operand(1));
  }
  if (user.is(ops::kGatherElements)) {
    return reading_by_elements(user);
  }
  return user.is(ops::kReshape) ? reading_through(user) : std::nullopt;
}

}  // namespace mxc
