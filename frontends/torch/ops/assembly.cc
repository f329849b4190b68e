// Ops that join, repeat, pad or rearrange tensors.
#include "ir/ops/assembly.h"

#include <algorithm>
#include <array>

#include "frontends/common/selection.h"
#include "frontends/torch/ops/operands.h"
#include "frontends/torch/ops/table.h"
#include "ir/ops/elementwise.h"
#include "ir/ops/layout.h"
#include "ir/ops/source.h"

namespace mxc::from_torch {
namespace {

Values read_parts(Call& call) {
  auto parts = call.get<Values>("tensors");
  require(!parts.empty() && std::ranges::count(parts, nullptr) == 0, "it needs tensors to join");
  for (Value*& part : parts) {
    part = ops::cast(call.builder(), part, call.result_dtype());
  }
  return parts;
}

// An empty vector may stand among tensors of any rank.
Values concatenate(Call& call) {
  Values parts = read_parts(call);
  Value* first = parts.front();
  const auto axis = call.get<std::int64_t>("dim", 0);
  std::erase_if(parts, [](const Value* part) { return part->shape() == Shape{0}; });
  if (parts.size() < 2) {
    return {parts.empty() ? first : parts.front()};
  }
  return {ops::concat(call.builder(), parts, normalize_axis(axis, parts.front()->rank()))};
}

Values stack(Call& call) {
  Values parts = read_parts(call);
  const std::int64_t axis = normalize_axis(call.get<std::int64_t>("dim", 0), parts[0]->rank() + 1);
  for (Value*& part : parts) {
    part = unsqueeze(call.builder(), part, {axis});
  }
  return {ops::concat(call.builder(), parts, axis)};
}

// hstack joins the second axis where there is one, and vstack the first of at least two.
template <bool kVertical>
Values stack_matrices(Call& call) {
  Values parts = read_parts(call);
  for (Value*& part : parts) {
    const std::int64_t rank = std::max<std::int64_t>(part->rank(), kVertical ? 2 : 1);
    part = ops::reshape(call.builder(), part, with_rank(part->shape(), rank));
  }
  return {ops::concat(call.builder(), parts, kVertical || parts[0]->rank() == 1 ? 0 : 1)};
}

Values broadcast_tensors(Call& call) {
  auto tensors = call.get<Values>("tensors");
  require(std::ranges::count(tensors, nullptr) == 0, "a tensor is None");
  const Shape shape = broadcast_shape(call.builder(), tensors);
  for (Value*& tensor : tensors) {
    tensor = ops::broadcast(call.builder(), tensor, shape);
  }
  return tensors;
}

Values meshgrid(Call& call) {
  Builder& builder = call.builder();
  Values grids = read_parts(call);
  const std::int64_t rank = std::ssize(grids);
  const bool swaps = call.get<std::string>("indexing", "ij") == "xy" && rank > 1;
  for (std::int64_t i = 0; i < rank; ++i) {
    const std::int64_t axis = swaps && i < 2 ? 1 - i : i;
    grids[i] = along_axis(builder, at_least_vector(builder, grids[i]), axis, rank);
  }
  const Shape shape = broadcast_shape(builder, grids);
  for (Value*& grid : grids) {
    grid = ops::broadcast(builder, grid, shape);
  }
  return grids;
}

// Repeats the whole of an axis, or else each element along it.
Value* repeat_axis(Builder& builder, Value* x, std::int64_t axis, const Dim& count, bool whole) {
  if (count == 1) {
    return x;
  }
  Shape shape = x->shape();
  if (shape[axis] == 1) {
    shape[axis] = count;
    return ops::broadcast(builder, x, shape);
  }
  const std::int64_t added = whole ? axis : axis + 1;
  shape.insert(shape.begin() + added, count);
  Value* copies = ops::broadcast(builder, unsqueeze(builder, x, {added}), shape);
  return merge_axes(builder, copies, axis, axis + 2);
}

Values repeat(Call& call) {
  Value* x = call.tensor();
  auto counts = call.get<Shape>(call.has("dims") ? "dims" : "repeats");
  const std::int64_t rank = std::max(x->rank(), std::ssize(counts));
  counts = with_rank(counts, rank);
  x = ops::reshape(call.builder(), x, with_rank(x->shape(), rank));
  for (std::int64_t axis = rank - 1; axis >= 0; --axis) {
    x = repeat_axis(call.builder(), x, axis, counts[axis], /*whole=*/true);
  }
  return {x};
}

Values repeat_elements(Call& call) {
  call.ignore("output_size");
  auto [x, axis] = read_along(call);
  Value* source = call.has("dim") ? x : merge_axes(call.builder(), x, 0, x->rank());
  return {repeat_axis(call.builder(), source, axis, call.get<Dim>("repeats"), /*whole=*/false)};
}

Values flip(Call& call) {
  const Formula self = call.tensor();
  Value* x = at_least_vector(call.builder(), self);
  for (const std::int64_t axis : normalize_axes(call.get<Integers>("dims"), x->rank())) {
    x = ops::slice(call.builder(), x, axis, max(x->dim(axis) - 1, 0), x->dim(axis), -1);
  }
  return {ops::reshape(call.builder(), x, self->shape())};
}

// Without axes, it rolls the flattened tensor.
Values roll(Call& call) {
  Builder& builder = call.builder();
  const Formula self = call.tensor();
  const auto shifts = call.get<Shape>("shifts");
  Axes axes = call.get<Integers>("dims", {});
  Value* x = axes.empty() ? merge_axes(builder, self, 0, self->rank()) : self;
  axes = axes.empty() ? Axes{0} : axes;
  require(axes.size() == shifts.size(), "shifts and dims differ in length");
  for (std::size_t i = 0; i < axes.size(); ++i) {
    const std::int64_t axis = normalize_axis(axes[i], x->rank());
    const Dim length = x->dim(axis);
    const Dim period = max(length, 1);
    const Dim cut = min(-shifts[i] - (period * floor_div(-shifts[i], period)), length);
    Value* front = ops::slice(builder, x, axis, 0, cut);
    x = ops::concat(builder, {ops::slice(builder, x, axis, cut, length - cut), front}, axis);
  }
  return {ops::reshape(builder, x, self->shape())};
}

// The amounts come in pairs, from the last axis backwards. A negative one trims: in the circular
// mode before the padding is read, and in the others afterwards.
Value* padded(Call& call, std::string_view name, PadMode mode) {
  Builder& builder = call.builder();
  const auto amounts = call.get<Shape>(name);
  Value* x = call.tensor();
  const std::int64_t rank = x->rank();
  require(amounts.size() % 2 == 0 && std::ssize(amounts) <= 2 * rank,
          "{} amounts of padding do not fit {}", amounts.size(), x->type());
  const auto amount = [&](std::int64_t axis, std::int64_t side) {
    const std::int64_t index = (2 * (rank - 1 - axis)) + side;
    return index < std::ssize(amounts) ? amounts[index] : Dim(0);
  };
  const auto trim = [&](Value* tensor) {
    for (std::int64_t axis = 0; axis < rank; ++axis) {
      const Dim start = max(-amount(axis, 0), 0);
      const Dim size = tensor->dim(axis) - start - max(-amount(axis, 1), 0);
      tensor = ops::slice(builder, tensor, axis, start, size);
    }
    return tensor;
  };
  Shape before;
  Shape after;
  for (std::int64_t axis = 0; axis < rank; ++axis) {
    before.push_back(max(amount(axis, 0), 0));
    after.push_back(max(amount(axis, 1), 0));
    if (mode == PadMode::kReflect && before.back() + after.back() != 0) {
      builder.assume(at_most(max(before.back(), after.back()) + 1, x->dim(axis)),
                     "an axis that is longer than its reflection");
    }
  }
  Value* fill = call.get<Scalar>("value", {}).value(builder, x->dtype());
  return mode == PadMode::kWrap ? ops::pad(builder, trim(x), fill, before, after, mode)
                                : trim(ops::pad(builder, x, fill, before, after, mode));
}

template <PadMode kMode>
Values pad_as(Call& call) {
  return {padded(call, kMode == PadMode::kConstant ? "pad" : "padding", kMode)};
}

Values pad(Call& call) {
  // In the order of PadMode.
  constexpr auto kModes =
      std::to_array<std::string_view>({"constant", "replicate", "reflect", "circular"});
  const auto mode = call.get<std::string>("mode", "constant");
  const auto* found = std::ranges::find(kModes, mode);
  require(found != kModes.end(), "the mode {} is unknown", quote(mode));
  return {padded(call, "pad", static_cast<PadMode>(found - kModes.begin()))};
}

// Splits the last axes into `parts`, permutes those, and merges them into `result`.
Value* shuffle(Builder& builder, Value* x, std::int64_t first, const Shape& parts,
               const Axes& order, const Shape& result) {
  Value* split = replace_axes(builder, x, first, x->rank(), parts);
  Axes permutation = identity_permutation(first);
  for (const std::int64_t part : order) {
    permutation.push_back(first + part);
  }
  Value* moved = ops::transpose(builder, split, permutation);
  return replace_axes(builder, moved, first, moved->rank(), result);
}

Dim read_factor(Call& call, std::string_view name) {
  const auto factor = call.get<std::int64_t>(name);
  require(factor > 0, "{} must be positive, not {}", name, factor);
  return factor;
}

Values pixel_shuffle(Call& call) {
  const Formula x = call.tensor();
  require_rank_at_least(x, 3, "the input");
  const Dim factor = read_factor(call, "upscale_factor");
  const Dim channels = floor_div(x->dim(-3), factor * factor);
  return {shuffle(call.builder(), x, x->rank() - 3,
                  {channels, factor, factor, x->dim(-2), x->dim(-1)}, {0, 3, 1, 4, 2},
                  {channels, x->dim(-2) * factor, x->dim(-1) * factor})};
}

Values pixel_unshuffle(Call& call) {
  const Formula x = call.tensor();
  require_rank_at_least(x, 3, "the input");
  const Dim factor = read_factor(call, "downscale_factor");
  const Dim height = floor_div(x->dim(-2), factor);
  const Dim width = floor_div(x->dim(-1), factor);
  return {shuffle(call.builder(), x, x->rank() - 3, {x->dim(-3), height, factor, width, factor},
                  {0, 2, 4, 1, 3}, {x->dim(-3) * factor * factor, height, width})};
}

Values channel_shuffle(Call& call) {
  const Formula x = call.tensor();
  require_rank_at_least(x, 3, "the input");
  const Dim groups = read_factor(call, "groups");
  const Dim pixels = element_count(dims_between(x, 2, x->rank()));
  return {shuffle(call.builder(), x, 1, {groups, floor_div(x->dim(1), groups), pixels}, {1, 0, 2},
                  dims_between(x, 1, x->rank()))};
}

template <bool kUpper>
Values triangle(Call& call) {
  Value* diagonal = call.get<Scalar>("diagonal", {}).value(call.builder(), DType::kI64);
  return {keep_triangle(call.builder(), call.tensor(), diagonal, kUpper)};
}

// The last axis of x becomes a diagonal of two new ones.
Values embed_diagonal(Call& call) {
  Builder& builder = call.builder();
  const Formula x = call.tensor();
  require_rank_at_least(x, 1, "the input");
  const Dim offset = call.get<std::int64_t>("offset", 0);
  Shape before(x->rank(), 0);
  Shape after(x->rank(), 0);
  before.back() = max(offset, 0);
  after.back() = max(-offset, 0);
  Value* row = unsqueeze(builder, ops::pad(builder, x, x.number(0), before, after), {-2});
  const Formula columns = x.lift(positions(builder, row->dim(-1), 1, 2));
  const Formula is_on = (columns - positions(builder, row->dim(-1), 0, 2))
                            .apply(ops::kEqual, size_value(builder, offset));
  const Axes pair = normalize_axes(
      {call.get<std::int64_t>("dim1", -2), call.get<std::int64_t>("dim2", -1)}, row->rank());
  Axes targets = identity_permutation(row->rank());
  std::erase_if(targets, [&](std::int64_t axis) { return axis == pair[0] || axis == pair[1]; });
  targets.insert(targets.end(), pair.begin(), pair.end());
  return {ops::transpose(builder, choose(builder, is_on, row, x.number(0)),
                         inverse_permutation(targets))};
}

// A vector becomes a diagonal, and a matrix gives one.
Values diagonal_either_way(Call& call) {
  const Formula x = call.tensor();
  Call renamed(call.site(), {{.name = "self", .value = x},
                             {.name = "offset", .value = call.get<Scalar>("diagonal", {})}});
  return x->rank() == 1 ? embed_diagonal(renamed) : find_converter("diagonal")->convert(renamed);
}

constexpr auto kConverters = std::to_array<Converter>({
    {"broadcast_tensors", broadcast_tensors},
    {"cat", concatenate},
    {"channel_shuffle", channel_shuffle},
    {"concat", concatenate},
    {"concatenate", concatenate},
    {"constant_pad_nd", pad_as<PadMode::kConstant>},
    {"diag", diagonal_either_way},
    {"diag_embed", embed_diagonal},
    {"flip", flip},
    {"hstack", stack_matrices<false>},
    {"meshgrid", meshgrid},
    {"pad", pad},
    {"pixel_shuffle", pixel_shuffle},
    {"pixel_unshuffle", pixel_unshuffle},
    {"reflection_pad1d", pad_as<PadMode::kReflect>},
    {"reflection_pad2d", pad_as<PadMode::kReflect>},
    {"reflection_pad3d", pad_as<PadMode::kReflect>},
    {"repeat", repeat},
    {"repeat_interleave.self_int", repeat_elements},
    {"replication_pad1d", pad_as<PadMode::kEdge>},
    {"replication_pad2d", pad_as<PadMode::kEdge>},
    {"replication_pad3d", pad_as<PadMode::kEdge>},
    {"roll", roll},
    {"stack", stack},
    {"tile", repeat},
    {"tril", triangle<false>},
    {"triu", triangle<true>},
    {"vstack", stack_matrices<true>},
});

}  // namespace

Converters assembly_converters() { return kConverters; }

}  // namespace mxc::from_torch
