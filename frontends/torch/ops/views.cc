// Ops that show all of a tensor's elements in another shape or order.
#include <algorithm>
#include <array>
#include <utility>

#include "frontends/torch/ops/operands.h"
#include "frontends/torch/ops/table.h"
#include "ir/ops/layout.h"

namespace mxc::from_torch {
namespace {

// Works out the one size that may be given as -1.
Shape complete(Shape shape, const Dim& count) {
  const auto open = std::ranges::find(shape, Dim(-1));
  if (open != shape.end()) {
    *open = 1;
    const Dim rest = element_count(shape);
    require(rest.bounds().high > 0, "the size -1 is ambiguous among the others");
    const std::optional<Dim> exact = divide_exactly(count, rest);
    *open = exact ? *exact : floor_div(count, max(rest, 1));
  }
  return shape;
}

Values reshape(Call& call) {
  const Formula x = call.tensor();
  const auto shape = call.get<Shape>(call.has("shape") ? "shape" : "size");
  return {ops::reshape(call.builder(), x, complete(shape, element_count(x->shape())))};
}

Values reshape_as(Call& call) {
  return {ops::reshape(call.builder(), call.tensor(), call.tensor("other")->shape())};
}

Values view_as_dtype(Call& call) {
  const Formula x = call.tensor();
  const auto dtype = call.get<DType>("dtype");
  const bool are_integers = is_integer(dtype) && is_integer(x->dtype());
  require(dtype == x->dtype() || (are_integers && byte_width(dtype) == byte_width(x->dtype())),
          "reading the bits of {} as {} is not supported", x->dtype(), dtype);
  return {x.cast(dtype)};
}

Values flatten(Call& call) {
  Value* x = at_least_vector(call.builder(), call.tensor());
  const std::int64_t first = normalize_axis(call.get<std::int64_t>("start_dim", 0), x->rank());
  const std::int64_t last = normalize_axis(call.get<std::int64_t>("end_dim", -1), x->rank());
  require(first <= last, "start_dim comes after end_dim");
  return {merge_axes(call.builder(), x, first, last + 1)};
}

Values unflatten(Call& call) {
  const auto [x, axis] = read_along(call);
  const Shape sizes = complete(call.get<Shape>("sizes"), x->dim(axis));
  return {replace_axes(call.builder(), x, axis, axis + 1, sizes)};
}

// An axis of symbolic size stays, as it does in the recorded program.
Values squeeze_units(Call& call) {
  const Formula x = call.tensor();
  Axes axes = call.get<Integers>("dim", axis_range(0, x->rank()));
  if (x->rank() == 0) {
    return {x};
  }
  axes = normalize_axes(axes, x->rank());
  // A size such as min(n, 1) was 1 to PyTorch, which takes every symbol to be 2 or more.
  const auto stays = [&](std::int64_t axis) { return x->dim(axis).bounds().high != 1; };
  for (const std::int64_t axis : axes) {
    if (stays(axis) && !x->dim(axis).is_constant()) {
      call.builder().assume(at_least(x->dim(axis), 2), "a rank that does not depend on sizes");
    }
  }
  std::erase_if(axes, stays);
  return {squeeze(call.builder(), x, axes)};
}

Values add_unit_axis(Call& call) {
  return {unsqueeze(call.builder(), call.tensor(), {call.get<std::int64_t>("dim")})};
}

Values expand(Call& call) {
  call.ignore("implicit");
  const Formula x = call.tensor();
  auto shape = call.get<Shape>("size");
  const std::int64_t added = std::ssize(shape) - x->rank();
  require(added >= 0, "{} cannot be expanded to rank {}", x->type(), shape.size());
  for (std::int64_t axis = 0; axis < x->rank(); ++axis) {
    if (shape[added + axis] == -1) {
      shape[added + axis] = x->dim(axis);
    }
  }
  return {ops::broadcast(call.builder(), x, shape)};
}

Values expand_as(Call& call) {
  return {ops::broadcast(call.builder(), call.tensor(), call.tensor("other")->shape())};
}

Values permute_axes(Call& call) {
  const Formula x = call.tensor();
  return {ops::transpose(call.builder(), x, normalize_axes(call.get<Integers>("dims"), x->rank()))};
}

Values transpose(Call& call) {
  const Formula x = call.tensor();
  const bool is_numpy = call.has("axis0");
  const auto first = call.get<std::int64_t>(is_numpy ? "axis0" : "dim0");
  const auto second = call.get<std::int64_t>(is_numpy ? "axis1" : "dim1");
  Axes order = identity_permutation(x->rank());
  if (x->rank() > 0) {
    std::swap(order[normalize_axis(first, x->rank())], order[normalize_axis(second, x->rank())]);
  }
  return {ops::transpose(call.builder(), x, order)};
}

Values reverse_axes(Call& call) {
  const Formula x = call.tensor();
  Axes order = identity_permutation(x->rank());
  std::ranges::reverse(order);
  return {ops::transpose(call.builder(), x, order)};
}

Values transpose_matrices(Call& call) {
  return {ops::transpose_matrices(call.builder(), call.tensor())};
}

Values move_axes(Call& call) {
  const Formula x = call.tensor();
  Value* source = at_least_vector(call.builder(), x);
  const Axes from = normalize_axes(call.get<Integers>("source"), source->rank());
  const Axes to = normalize_axes(call.get<Integers>("destination"), source->rank());
  require(from.size() == to.size(), "source and destination differ in length");
  Axes order(source->rank(), -1);
  for (std::size_t i = 0; i < from.size(); ++i) {
    order[to[i]] = from[i];
  }
  for (std::int64_t axis = 0; axis < source->rank(); ++axis) {
    if (std::ranges::find(from, axis) == from.end()) {
      *std::ranges::find(order, -1) = axis;
    }
  }
  return {x->rank() == 0 ? x : ops::transpose(call.builder(), x, order)};
}

constexpr auto kConverters = std::to_array<Converter>({
    {"_unsafe_view", reshape},
    {"broadcast_to", expand, Aliasing::kView},
    {"expand", expand, Aliasing::kView},
    {"expand_as", expand_as, Aliasing::kView},
    {"flatten", flatten, Aliasing::kViewOrCopy},
    {"mT", transpose_matrices, Aliasing::kView},
    {"moveaxis", move_axes, Aliasing::kView},
    {"movedim", move_axes, Aliasing::kView},
    {"numpy_T", reverse_axes, Aliasing::kView},
    {"permute", permute_axes, Aliasing::kView},
    {"ravel", flatten, Aliasing::kViewOrCopy},
    {"reshape", reshape, Aliasing::kViewOrCopy},
    {"reshape_as", reshape_as, Aliasing::kViewOrCopy},
    {"squeeze", squeeze_units, Aliasing::kView},
    {"swapaxes", transpose, Aliasing::kView},
    {"swapdims", transpose, Aliasing::kView},
    {"t", reverse_axes, Aliasing::kView},
    {"transpose", transpose, Aliasing::kView},
    {"unflatten", unflatten, Aliasing::kView},
    {"unsqueeze", add_unit_axis, Aliasing::kView},
    {"view", reshape, Aliasing::kView},
    {"view.dtype", view_as_dtype, Aliasing::kViewOrCopy},
    {"view_as", reshape_as, Aliasing::kView},
});

}  // namespace

Converters view_converters() { return kConverters; }

}  // namespace mxc::from_torch
