// Ops that rearrange a whole tensor.
#include "ir/ops/layout.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <array>

#include "frontends/common/axes.h"
#include "frontends/onnx/ops/table.h"
#include "ir/folding.h"
#include "ir/ops/elementwise.h"
#include "ir/ops/source.h"

namespace mxc::from_onnx {
namespace {

// A 0 in the target copies the input's dimension. A symbolic size is taken at its word, so it must
// not be 0, unless the dimension that it would copy is then 0 too.
Dim resolve_zero(Block& block, const Dim& size, const Value* x, std::int64_t axis) {
  if (size == 0) {
    require(axis < x->rank(), "a 0 in the shape has no axis of {} to copy", x->type());
    return x->dim(axis);
  }
  if (!size.is_constant() && axis < x->rank() && !divide_exactly(x->dim(axis), size)) {
    // An input's size is better narrowed, since more can then be proved of it.
    block.builder().assume(
        block.is_computed(size) ? at_most(min(x->dim(axis), 1), size) : at_least(size, 1),
        "a positive size");
  }
  return size;
}

// For a target whose 0 and -1 only a run can tell: the sizes are worked out then, and bound. What
// has no meaning becomes a negative size, which the run refuses.
Shape computed_shape(Call& call, const Value* x, Values sizes) {
  Builder& builder = call.builder();
  const auto number = [&](const Dim& dim) {
    return Formula(builder, ops::dims(builder, {dim}, {}));
  };
  const auto replace = [&](Value* size, std::int64_t special, Value* meaning) {
    Value* is_special = number(special).apply(ops::kEqual, size);
    return splat_of(is_special) == 0 ? size
                                     : builder.create(ops::kSelect, {is_special, meaning, size});
  };
  Formula product = number(1);
  Formula open_axes = number(0);
  for (std::int64_t axis = 0; axis < std::ssize(sizes); ++axis) {
    Value*& size = sizes[axis];
    if (!call.get_flag("allowzero")) {
      const auto known = contents_of(size);
      size = known ? number(resolve_zero(call.block(), known->front(), x, axis))
                   : replace(size, 0, number(axis < x->rank() ? x->dim(axis) : -2));
    }
    product = product * size;
    open_axes = open_axes + number(-1).apply(ops::kEqual, size).cast(DType::kI64);
  }
  Value* rest = number(element_count(x->shape())) / (-product).apply(ops::kMax, number(1));
  rest = builder.create(ops::kSelect, {open_axes.apply(ops::kEqual, number(1)), rest, number(-1)});
  for (Value*& size : sizes) {
    size = replace(size, -1, rest);
  }
  return call.block().sizes(sizes);
}

Values reshape(Call& call) {
  Builder& builder = call.builder();
  Value* x = call.input(0);
  require_rank(call.input(1), 1, "the shape");
  const Values sizes = call.scalars(1);
  if (!are_known(sizes)) {
    return {ops::reshape(builder, x, computed_shape(call, x, sizes))};
  }
  Shape shape = call.block().sizes(sizes);
  require(std::ranges::count(shape, Dim(-1)) <= 1, "the shape [{}] has more than one -1",
          fmt::join(shape, ", "));
  if (!call.get_flag("allowzero")) {
    for (std::int64_t axis = 0; axis < std::ssize(shape); ++axis) {
      shape[axis] = resolve_zero(call.block(), shape[axis], x, axis);
    }
  }
  if (const auto open = std::ranges::find(shape, Dim(-1)); open != shape.end()) {
    const Dim total = element_count(x->shape());
    const Dim known = -element_count(shape);
    if (known.is_constant() || !divide_exactly(total, known)) {
      builder.assume(at_least(known, 1), "positive sizes beside a -1");
    }
    *open = floor_div(total, known);
  }
  return {ops::reshape(builder, x, shape)};
}

Values flatten(Call& call) {
  Value* x = call.input(0);
  const std::int64_t given = call.get_integer("axis", 1);
  const std::int64_t axis = given == x->rank() ? given : normalize_axis(given, x->rank());
  return {ops::reshape(
      call.builder(), x,
      {element_count(dims_between(x, 0, axis)), element_count(dims_between(x, axis, x->rank()))})};
}

// Without axes, the rank would depend on which symbols are 1, so none may be.
Axes axes_of_size_one(Builder& builder, const Value* x) {
  Axes axes;
  for (std::int64_t axis = 0; axis < x->rank(); ++axis) {
    const Dim& dim = x->dim(axis);
    if (!dim.is_constant()) {
      builder.assume(proved(at_most(dim, 1)) ? equal(dim, 1) : at_least(dim, 2),
                     "a rank that does not depend on sizes, as it names no axes");
    }
    if (dim != 0 && proved(at_most(dim, 1))) {
      axes.push_back(axis);
    }
  }
  return axes;
}

Values squeeze_axes(Call& call) {
  Value* x = call.input(0);
  const auto axes = call.moved_list("axes", 13, 1);
  const bool are_named = axes && !axes->empty();
  return {squeeze(call.builder(), x,
                  are_named ? to_integers(*axes, "axes") : axes_of_size_one(call.builder(), x))};
}

Values unsqueeze_axes(Call& call) {
  const auto axes = call.moved_list("axes", 13, 1);
  if (!axes) {
    fail("the axes are missing");
  }
  return {unsqueeze(call.builder(), call.input(0), to_integers(*axes, "axes"))};
}

Values transpose(Call& call) {
  Value* x = call.input(0);
  Axes reversed = identity_permutation(x->rank());
  std::ranges::reverse(reversed);
  const Axes permutation = call.find<Integers>("perm").value_or(reversed);
  require(std::ranges::is_permutation(permutation, reversed),
          "perm [{}] is no permutation of the axes of {}", fmt::join(permutation, ", "), x->type());
  return {ops::transpose(call.builder(), x, permutation)};
}

// Unlike a `broadcast`, this works both ways: a 1 in the target keeps the input's dimension.
Values expand(Call& call) {
  Value* x = call.input(0);
  const bool is_computed = !contents_of(call.input(1));
  const Shape given = call.dims(1);
  const std::int64_t rank = std::max<std::int64_t>(x->rank(), std::ssize(given));
  const Shape from = with_rank(x->shape(), rank);
  Shape shape = with_rank(given, rank);
  for (std::int64_t axis = 0; axis < rank; ++axis) {
    Dim& size = shape[axis];
    if (size == 1 || (from[axis].is_constant() && from[axis] != 1)) {
      call.builder().assume(equal((size - 1) * (size - from[axis]), 0),
                            "a shape that broadcasts with its input's");
      size = from[axis];
    } else if (is_computed && call.block().is_computed(size) && from[axis] != 1) {
      const Dim is_one = min(size, 1) - min(max(size - 1, 0), 1);
      size = size + (is_one * (from[axis] - size));
    }
  }
  return {ops::broadcast(call.builder(), x, shape)};
}

Values tile(Call& call) {
  Builder& builder = call.builder();
  Value* x = call.input(0);
  const std::vector<Dim> repeats = call.dims(1);
  require(std::ssize(repeats) == x->rank(), "there are {} repeats for {}", repeats.size(),
          x->type());
  for (std::int64_t axis = 0; axis < std::ssize(repeats); ++axis) {
    if (repeats[axis] == 1) {
      continue;
    }
    const bool is_single = x->dim(axis) == 1;
    x = is_single ? x : unsqueeze(builder, x, {axis});
    Shape shape = x->shape();
    shape[axis] = repeats[axis];
    x = ops::broadcast(builder, x, shape);
    x = is_single ? x : merge_axes(builder, x, axis, axis + 2);
  }
  return {x};
}

Dim block_size(Call& call) {
  require_rank(call.input(0), 4, "the input");
  const auto block = call.get<std::int64_t>("blocksize");
  require(block > 0, "blocksize must be positive, not {}", block);
  return block;
}

Values depth_to_space(Call& call) {
  Builder& builder = call.builder();
  const Dim block = block_size(call);
  Value* x = call.input(0);
  const Shape from = x->shape();
  const Dim channels = floor_div(from[1], block * block);
  const bool blocks_first = call.get_choice<bool>("mode", {{"DCR", true}, {"CRD", false}});
  x = replace_axes(builder, x, 1, 2,
                   blocks_first ? Shape{block, block, channels} : Shape{channels, block, block});
  x = ops::transpose(builder, x, blocks_first ? Axes{0, 3, 4, 1, 5, 2} : Axes{0, 1, 4, 2, 5, 3});
  return {ops::reshape(builder, x, {from[0], channels, from[2] * block, from[3] * block})};
}

Values space_to_depth(Call& call) {
  Builder& builder = call.builder();
  const Dim block = block_size(call);
  Value* x = call.input(0);
  for (const std::int64_t axis : {3, 2}) {
    x = replace_axes(builder, x, axis, axis + 1, {floor_div(x->dim(axis), block), block});
  }
  return {merge_axes(builder, ops::transpose(builder, x, {0, 3, 5, 1, 2, 4}), 1, 4)};
}

constexpr auto kConverters = std::to_array<Converter>({
    {"DepthToSpace", depth_to_space},
    {"Expand", expand},
    {"Flatten", flatten},
    {"Reshape", reshape},
    {"SpaceToDepth", space_to_depth},
    {"Squeeze", squeeze_axes},
    {"Tile", tile},
    {"Transpose", transpose},
    {"Unsqueeze", unsqueeze_axes},
});

}  // namespace

Converters layout_converters() { return kConverters; }

}  // namespace mxc::from_onnx
