// Views of some of a tensor's elements, and the ops that replace those elements.
#include <algorithm>
#include <array>

#include "frontends/common/slice.h"
#include "frontends/torch/ops/operands.h"
#include "frontends/torch/ops/table.h"
#include "ir/ops/assembly.h"
#include "ir/ops/gather.h"
#include "ir/ops/layout.h"
#include "ir/ops/scatter.h"
#include "ir/ops/source.h"

namespace mxc::from_torch {
namespace {

std::int64_t axis_of(Call& call, const Value* x, std::string_view name = "dim") {
  return normalize_axis(call.get<std::int64_t>(name, 0), x->rank());
}

Value* slice_of(Call& call, Value* x) {
  const std::int64_t axis = axis_of(call, x);
  const auto step = call.get<std::int64_t>("step", 1);
  require(step > 0, "the step must be positive, not {}", step);
  const Dim start = call.get<Dim>("start", 0);
  const Dim end = call.get<Dim>("end", x->dim(axis));
  return slice_axis(call.builder(), x, axis, start, end, step);
}

Value* selection_of(Call& call, Value* x) {
  Builder& builder = call.builder();
  const std::int64_t axis = axis_of(call, x);
  const auto index = call.get<Scalar>("index");
  const std::optional<Dim> known = index.dim();
  if (!known || prove(at_least(*known, 0)) == Proof::kUnknown) {
    return ops::gather(builder, x, index.value(builder, DType::kI64), axis);
  }
  const Dim position = proved(at_least(*known, 0)) ? *known : *known + x->dim(axis);
  return squeeze(builder, ops::slice(builder, x, axis, position, 1), {axis});
}

// The diagonal becomes the last axis.
Value* diagonal_of(Call& call, Value* x) {
  Builder& builder = call.builder();
  const Axes pair = normalize_axes(
      {call.get<std::int64_t>("dim1", 0), call.get<std::int64_t>("dim2", 1)}, x->rank());
  Axes order = identity_permutation(x->rank());
  std::erase_if(order, [&](std::int64_t axis) { return axis == pair[0] || axis == pair[1]; });
  order.insert(order.end(), pair.begin(), pair.end());
  const Dim offset = call.get<std::int64_t>("offset", 0);
  const Dim row = max(-offset, 0);
  const Dim column = max(offset, 0);
  const Dim width = x->dim(pair[1]);
  const Dim length = max(min(x->dim(pair[0]) - row, width - column), 0);
  const Formula places = (size_value(builder, width + 1) * ops::iota(builder, length)) +
                         size_value(builder, (row * width) + column);
  const std::int64_t last = x->rank() - 2;
  Value* flat = merge_axes(builder, ops::transpose(builder, x, order), last, last + 2);
  return ops::gather(builder, flat, places, last);
}

// x in the order of its storage, which it must fill without gaps.
Value* storage_of(Builder& builder, Value* x, const Shape& strides) {
  require(std::ssize(strides) == x->rank(), "the strides of its input were not recorded");
  Axes left = identity_permutation(x->rank());
  Axes order;
  for (Dim run = 1; !left.empty();) {
    const auto next = std::ranges::find_if(
        left, [&](std::int64_t axis) { return x->dim(axis) == 1 || strides[axis] == run; });
    require(next != left.end(), "its input must fill its storage; call contiguous() on it first");
    run = run * x->dim(*next);
    order.insert(order.begin(), *next);
    left.erase(next);
  }
  return merge_axes(builder, ops::transpose(builder, x, order), 0, x->rank());
}

Value* strided_view_of(Call& call, Value* x) {
  Builder& builder = call.builder();
  const Placement placement = call.site().placement("self");
  const auto shape = call.get<Shape>("size");
  const auto strides = call.get<Shape>("stride");
  require(shape.size() == strides.size(), "size and stride differ in length");
  const Dim start = call.get<Dim>("storage_offset", placement.offset) - placement.offset;
  builder.assume(at_least(start, 0), "a view that starts within its input");
  Value* storage = storage_of(builder, x, placement.strides);

  const std::int64_t rank = std::ssize(shape);
  Formula places = size_value(builder, start);
  Dim run = 1;
  bool is_dense = true;
  for (std::int64_t axis = rank - 1; axis >= 0; --axis) {
    builder.assume(at_least(strides[axis], 0), "strides that are not negative");
    places =
        places + (size_value(builder, strides[axis]) * positions(builder, shape[axis], axis, rank));
    is_dense = is_dense && (shape[axis] == 1 || strides[axis] == run);
    run = run * shape[axis];
  }
  return is_dense ? ops::reshape(builder, ops::slice(builder, storage, 0, start, run), shape)
                  : ops::gather(builder, storage, places, 0);
}

template <Value* (*kView)(Call&, Value*)>
Values view(Call& call) {
  return {kView(call, call.tensor())};
}

// The view of a tensor of positions says where each element of `src` goes.
template <Value* (*kView)(Call&, Value*)>
Values replace_view(Call& call) {
  Builder& builder = call.builder();
  const Formula x = call.tensor();
  const auto flat = [&](Value* tensor) { return merge_axes(builder, tensor, 0, tensor->rank()); };
  Value* all = ops::reshape(builder, ops::iota(builder, element_count(x->shape())), x->shape());
  Value* places = kView(call, all);
  Value* updates = ops::broadcast(builder, call.operand("src", x->dtype()), places->shape());
  Value* result = ops::scatter(builder, flat(x), flat(places), flat(updates), 0);
  return {ops::reshape(builder, result, x->shape())};
}

// Puts `src` in the place of `part`, if that is x or a run of it along the axis; otherwise null.
Value* splice(Call& call, Value* x, Value* part, Value* src, std::int64_t axis) {
  Builder& builder = call.builder();
  const Node* run = part->defined_by(ops::kSlice);
  if (part != x && (run == nullptr || run->operand(0) != x || run->get(attr::kStep) != 1)) {
    return nullptr;
  }
  src = ops::broadcast(builder, src, part->shape());
  if (part == x) {
    return src;
  }
  const Dim start = run->get(attr::kStart);
  const Dim end = start + part->dim(axis);
  return ops::concat(builder,
                     {ops::slice(builder, x, axis, 0, start), src,
                      ops::slice(builder, x, axis, end, x->dim(axis) - end)},
                     axis);
}

Values slice_scatter(Call& call) {
  const Formula x = call.tensor();
  Value* src = call.operand("src", x->dtype());
  Value* spliced = splice(call, x, slice_of(call, x), src, axis_of(call, x));
  return spliced != nullptr ? Values{spliced} : replace_view<slice_of>(call);
}

Values select_scatter(Call& call) {
  const Formula x = call.tensor();
  const std::int64_t axis = axis_of(call, x);
  const Node* squeezed = selection_of(call, x)->defined_by(ops::kReshape);
  Value* src = unsqueeze(call.builder(), call.operand("src", x->dtype()), {axis});
  Value* spliced = squeezed != nullptr ? splice(call, x, squeezed->operand(0), src, axis) : nullptr;
  return spliced != nullptr ? Values{spliced} : replace_view<selection_of>(call);
}

Values narrow(Call& call) {
  const Formula x = call.tensor();
  const std::int64_t axis = axis_of(call, x);
  const Dim start = call.get<Dim>("start");
  const Dim length = call.get<Dim>("length");
  const Dim is_negative = min(max(-start, 0), 1);
  return {ops::slice(call.builder(), x, axis, start + (is_negative * x->dim(axis)), length)};
}

// Windows along an axis; a new last axis runs through each.
Values unfold(Call& call) {
  Builder& builder = call.builder();
  Value* x = at_least_vector(builder, call.tensor());
  const std::int64_t axis = axis_of(call, x, "dimension");
  const Dim size = call.get<Dim>("size");
  const auto step = call.get<std::int64_t>("step");
  require(step > 0, "the step must be positive, not {}", step);
  builder.assume(at_least(x->dim(axis), size), "an axis at least as long as its window");
  const Dim count = floor_div(x->dim(axis) - size, step) + 1;
  const Formula starts = size_value(builder, step) * positions(builder, count, 0, 2);
  Value* windows = ops::gather(builder, x, starts + ops::iota(builder, size), axis);
  Axes order = identity_permutation(windows->rank());
  std::rotate(order.begin() + axis + 1, order.begin() + axis + 2, order.end());
  windows = ops::transpose(builder, windows, order);
  return {call.tensor()->rank() == 0 ? squeeze(builder, windows, {0}) : windows};
}

// The program has a fixed number of parts, which must be the number that this size makes.
Values split_evenly(Call& call, Value* x, std::int64_t axis, const Dim& size) {
  const auto count = static_cast<std::int64_t>(call.site().result_count());
  require(count > 0, "it has no results");
  const Dim length = x->dim(axis);
  const Shape sizes = chunk_sizes(length, size, count);
  if (length != 0) {
    call.builder().assume(at_most(sizes.back(), size), "as many parts as when it was exported");
    call.builder().assume(at_least(sizes.back(), min(length, count > 1 ? 1 : 0)),
                          "as many parts as when it was exported");
  }
  return split_into(call.builder(), x, axis, sizes);
}

Values split(Call& call) {
  const Formula x = call.tensor();
  return split_evenly(call, x, axis_of(call, x), call.get<Dim>("split_size"));
}

Values chunk(Call& call) {
  const Formula x = call.tensor();
  const std::int64_t axis = axis_of(call, x);
  const auto count = call.get<std::int64_t>("chunks");
  require(count > 0, "chunks must be positive, not {}", count);
  return split_evenly(call, x, axis, ceil_div(x->dim(axis), count));
}

Values split_with_sizes(Call& call) {
  const Formula x = call.tensor();
  const auto sizes = call.get<Shape>(call.has("split_size") ? "split_size" : "split_sizes");
  return split_into(call.builder(), x, axis_of(call, x), sizes);
}

// The first parts are one longer than the rest.
Values split_sections(Call& call) {
  const Formula x = call.tensor();
  const std::int64_t axis = axis_of(call, x);
  const auto count = call.get<std::int64_t>("sections");
  require(std::cmp_equal(count, call.site().result_count()), "it needs a result for each section");
  Shape sizes;
  for (std::int64_t part = 0; part < count; ++part) {
    sizes.push_back(ceil_div(x->dim(axis) - part, count));
  }
  return split_into(call.builder(), x, axis, sizes);
}

Values split_at_indices(Call& call) {
  const Formula x = call.tensor();
  const std::int64_t axis = axis_of(call, x);
  auto ends = call.get<Shape>("indices");
  ends.push_back(x->dim(axis));
  Values parts;
  for (Dim start; const Dim& end : ends) {
    parts.push_back(slice_axis(call.builder(), x, axis, std::exchange(start, end), end, 1));
  }
  return parts;
}

Values unbind(Call& call) {
  const Formula x = call.tensor();
  const std::int64_t axis = axis_of(call, x);
  Values parts = split_into(call.builder(), x, axis, Shape(call.site().result_count(), 1));
  for (Value*& part : parts) {
    part = squeeze(call.builder(), part, {axis});
  }
  return parts;
}

constexpr auto kConverters = std::to_array<Converter>({
    {"as_strided", view<strided_view_of>, Aliasing::kView},
    {"as_strided_scatter", replace_view<strided_view_of>},
    {"chunk", chunk, Aliasing::kView},
    {"diagonal", view<diagonal_of>, Aliasing::kView},
    {"diagonal_scatter", replace_view<diagonal_of>},
    {"narrow", narrow, Aliasing::kView},
    {"select", view<selection_of>, Aliasing::kView},
    {"select_scatter", select_scatter},
    {"slice", view<slice_of>, Aliasing::kView},
    {"slice_scatter", slice_scatter},
    {"split", split, Aliasing::kView},
    {"split.sizes", split_with_sizes, Aliasing::kView},
    {"split_with_sizes", split_with_sizes, Aliasing::kView},
    {"tensor_split.indices", split_at_indices, Aliasing::kView},
    {"tensor_split.sections", split_sections, Aliasing::kView},
    {"unbind", unbind, Aliasing::kView},
    {"unfold", unfold, Aliasing::kView},
    {"unsafe_chunk", chunk, Aliasing::kView},
    {"unsafe_split", split, Aliasing::kView},
});

}  // namespace

Converters slice_converters() { return kConverters; }

}  // namespace mxc::from_torch
