// Ops that write at positions that a tensor gives.
#include "ir/ops/scatter.h"

#include <algorithm>
#include <array>

#include "frontends/torch/ops/arithmetic.h"
#include "frontends/torch/ops/indexing.h"
#include "frontends/torch/ops/operands.h"
#include "frontends/torch/ops/table.h"
#include "ir/ops/assembly.h"
#include "ir/ops/elementwise.h"
#include "ir/ops/gather.h"
#include "ir/ops/layout.h"
#include "ir/ops/reduction.h"
#include "ir/ops/source.h"

namespace mxc::from_torch {
namespace {

// How the updates of one place are combined.
struct Combination {
  ScatterMode mode = ScatterMode::kReplace;
  bool averages = false;
  bool includes_old = true;
};

Combination read_combination(Call& call, ScatterMode fallback) {
  const auto name = call.get<std::string>("reduce", "");
  Combination how{.mode = fallback,
                  .averages = name == "mean",
                  .includes_old = call.get<bool>("include_self", true)};
  if (name == "sum" || name == "add" || name == "mean") {
    how.mode = ScatterMode::kAdd;
  } else if (name == "prod" || name == "multiply") {
    how.mode = ScatterMode::kMultiply;
  } else if (name == "amax" || name == "amin") {
    how.mode = name == "amax" ? ScatterMode::kMax : ScatterMode::kMin;
  } else {
    require(name.empty(), "the reduction {} is unknown", quote(name));
  }
  return how;
}

// `updates` has the shape of `places`.
Value* combine(Builder& builder, Formula x, Value* places, Value* updates, std::int64_t axis,
               const Combination& how) {
  ScatterMode mode = how.mode;
  if (x->dtype() == DType::kBool && mode != ScatterMode::kReplace) {
    const bool is_or = mode == ScatterMode::kAdd || mode == ScatterMode::kMax;
    mode = is_or ? ScatterMode::kMax : ScatterMode::kMin;
  }
  const auto all = [&](DType dtype, double value) {
    return filled(builder, dtype, places->shape(), value);
  };
  if (!how.includes_old) {
    // An extreme may start from any of its updates.
    const bool is_extreme = mode == ScatterMode::kMin || mode == ScatterMode::kMax;
    Value* start = is_extreme ? updates : all(x->dtype(), mode == ScatterMode::kAdd ? 0 : 1);
    x = x.lift(ops::scatter(builder, x, places, start, axis));
  }
  x = x.lift(ops::scatter(builder, x, places, updates, axis, mode));
  if (!how.averages) {
    return x;
  }
  Value* none = filled(builder, DType::kI64, x->shape(), how.includes_old ? 1 : 0);
  const Formula hits =
      x.lift(ops::scatter(builder, none, places, all(DType::kI64, 1), axis, ScatterMode::kAdd));
  const Formula count = hits.apply(ops::kMax, hits.number(1)).cast(x->dtype());
  return is_float(x->dtype()) ? x / count : floor_quotient(builder, x, count);
}

// The source may be larger than the index.
template <ScatterMode kMode>
Values scatter(Call& call) {
  Builder& builder = call.builder();
  const auto [x, axis] = read_along(call);
  const Combination how = read_combination(call, kMode);
  Value* places = at_least_vector(builder, call.tensor("index"));
  Value* updates = call.operand(call.has("src") ? "src" : "value", x->dtype());
  if (element_count(places->shape()) == 0) {
    return {call.tensor()};
  }
  require(updates->rank() <= places->rank(), "{} does not fit the index", updates->type());
  for (std::int64_t other = 0; other < updates->rank(); ++other) {
    updates = ops::slice(builder, updates, other, 0, places->dim(other));
  }
  updates = ops::broadcast(builder, updates, places->shape());
  return {ops::reshape(builder, combine(builder, x, places, updates, axis, how),
                       call.tensor()->shape())};
}

// Writes whole slices at the vector `places`. The updates broadcast to those slices.
Value* combine_slices(Builder& builder, Value* x, Value* places, Value* updates, std::int64_t axis,
                      const Combination& how) {
  Shape shape = x->shape();
  shape[axis] = places->dim(0);
  return combine(builder, {builder, x},
                 ops::broadcast(builder, along_axis(builder, places, axis, x->rank()), shape),
                 ops::broadcast(builder, updates, shape), axis, how);
}

template <ScatterMode kMode>
Values scatter_slices(Call& call) {
  Builder& builder = call.builder();
  const auto [x, axis] = read_along(call);
  const Formula given = call.operand(call.has("source") ? "source" : "value", x->dtype());
  Value* places = at_least_vector(builder, call.tensor("index"));
  require_rank(places, 1, "the index");
  Value* result = combine_slices(builder, x, places, scaled_by(call, given, "alpha"), axis,
                                 read_combination(call, kMode));
  return {ops::reshape(builder, result, call.tensor()->shape())};
}

// x[..., mask] = one value, or null if the indices are others. It needs no count of the mask.
Value* fill_under_mask(Builder& builder, Value* x, const Values& indices, Value* values) {
  const auto is_given = [](const Value* index) { return index != nullptr; };
  const auto found = std::ranges::find_if(indices, is_given);
  if (std::ranges::count_if(indices, is_given) != 1 || (*found)->dtype() != DType::kBool) {
    return nullptr;
  }
  Value* mask = *found;
  const std::int64_t first = found - indices.begin();
  const std::int64_t trailing = x->rank() - first - mask->rank();
  const bool is_same_everywhere = values->rank() <= trailing || element_count(values->shape()) == 1;
  if (trailing < 0 || !is_same_everywhere) {
    return nullptr;
  }
  Shape shape = mask->shape();
  shape.resize(x->rank() - first, 1);
  values = values->rank() <= trailing ? values : ops::reshape(builder, values, {});
  return choose(builder, ops::reshape(builder, mask, shape), values, x);
}

Values index_put(Call& call) {
  Builder& builder = call.builder();
  call.ignore("unsafe");
  const Formula x = call.tensor();
  const auto indices = call.get<Values>("indices");
  Value* values = call.operand("values", x->dtype());
  const bool adds = call.get<bool>("accumulate", false);
  if (Value* result = adds ? nullptr : fill_under_mask(builder, x, indices, values)) {
    return {result};
  }
  const Indexed indexed = apply_indices(call, x, indices);
  const std::int64_t axis = indexed.axis;
  const Shape& inner = indexed.places->shape();
  Shape shape = indexed.data->shape();
  shape.insert(shape.erase(shape.begin() + axis), inner.begin(), inner.end());
  if (values->rank() > std::ssize(shape)) {
    values = squeeze(builder, values, axis_range(0, values->rank() - std::ssize(shape)));
  }
  values =
      merge_axes(builder, ops::broadcast(builder, values, shape), axis, axis + std::ssize(inner));
  Value* places = merge_axes(builder, indexed.places, 0, std::ssize(inner));
  const Combination how{.mode = adds ? ScatterMode::kAdd : ScatterMode::kReplace};
  return {
      indexed.restore(builder, combine_slices(builder, indexed.data, places, values, axis, how))};
}

// The k-th element under the mask becomes the k-th of the source. The others read a spare 0th.
Values masked_scatter(Call& call) {
  Builder& builder = call.builder();
  const Formula x = call.tensor();
  const Shape shape = broadcast_shape(builder, {x, call.tensor("mask")});
  const Formula mask = x.lift(ops::broadcast(builder, call.tensor("mask"), shape));
  const Formula ones = x.lift(merge_axes(builder, mask, 0, mask->rank())).cast(DType::kI64);
  Value* ranks = ones * ops::scan(builder, ones, Reduction::kSum, 0);
  Value* source = call.tensor("source");
  source = ops::pad(builder, merge_axes(builder, source, 0, source->rank()), x.number(0), {1}, {0});
  Value* taken = ops::reshape(builder, ops::gather(builder, source, ranks, 0), shape);
  return {choose(builder, mask, taken, x)};
}

// The sum, mean or max of the rows in each bag, and zeros for an empty one. Rows that belong to no
// bag, or are padding, go to a spare last one.
Values embedding_bag(Call& call) {
  Builder& builder = call.builder();
  call.ignore("scale_grad_by_freq");
  call.ignore("sparse");
  const Formula table = call.tensor("weight");
  const Formula indices = call.operand("indices", DType::kI64);
  const Formula offsets = call.operand("offsets", DType::kI64);
  require_rank(table, 2, "the weight");
  require_rank(indices, 1, "the indices");
  require_rank(offsets, 1, "the offsets");
  const auto mode = call.get<std::int64_t>("mode", 0);
  require(mode >= 0 && mode <= 2, "the mode {} is unknown", mode);

  const Dim count = offsets->dim(0) - (call.get<bool>("include_last_offset", false) ? 1 : 0);
  Formula bags = count_starts(builder, offsets, indices->dim(0)) - 1.0;
  if (const std::optional<Dim> padding = call.find<Dim>("padding_idx")) {
    const bool wraps = call.overload() == "padding_idx" && proved(at_most(*padding, -1));
    Value* skipped = size_value(builder, wraps ? *padding + table->dim(0) : *padding);
    bags = choose(builder, indices.apply(ops::kEqual, skipped), size_value(builder, count), bags);
  }
  Formula rows = table.lift(ops::gather(builder, table, indices, 0)).widened();
  if (call.has("per_sample_weights")) {
    rows = rows * unsqueeze(builder, call.operand("per_sample_weights", rows->dtype()), {-1});
  }
  Value* result = combine_slices(
      builder, filled(builder, rows->dtype(), {count + 1, rows->dim(1)}, 0), bags, rows, 0,
      {.mode = mode == 2 ? ScatterMode::kMax : ScatterMode::kAdd,
       .averages = mode == 1,
       .includes_old = false});
  return {ops::cast(builder, ops::slice(builder, result, 0, 0, count), table->dtype())};
}

constexpr auto kConverters = std::to_array<Converter>({
    {"_embedding_bag", embedding_bag},
    {"_embedding_bag_forward_only", embedding_bag},
    {"_index_put_impl", index_put},
    {"_unsafe_index_put", index_put},
    {"embedding_bag", embedding_bag},
    {"index_add", scatter_slices<ScatterMode::kAdd>},
    {"index_copy", scatter_slices<ScatterMode::kReplace>},
    {"index_fill", scatter_slices<ScatterMode::kReplace>},
    {"index_put", index_put},
    {"index_reduce", scatter_slices<ScatterMode::kAdd>},
    {"masked_scatter", masked_scatter},
    {"scatter", scatter<ScatterMode::kReplace>},
    {"scatter_add", scatter<ScatterMode::kAdd>},
    {"scatter_reduce", scatter<ScatterMode::kAdd>},
});

}  // namespace

Converters scatter_converters() { return kConverters; }

}  // namespace mxc::from_torch
