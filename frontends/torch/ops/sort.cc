// Ops that go by the order of elements. A NaN is larger than any number, and every sort is stable.
#include <array>

#include "frontends/common/selection.h"
#include "frontends/torch/ops/operands.h"
#include "frontends/torch/ops/table.h"
#include "ir/ops/elementwise.h"
#include "ir/ops/gather.h"
#include "ir/ops/layout.h"
#include "ir/ops/reduction.h"

namespace mxc::from_torch {
namespace {

// Takes back the axis that a tensor with none was given.
Values results_of(Call& call, const Picked& picked) {
  if (call.tensor()->rank() > 0) {
    return {picked.values, picked.positions};
  }
  return {as_scalar(call.builder(), picked.values), as_scalar(call.builder(), picked.positions)};
}

Values sort_with_positions(Call& call) {
  call.ignore("stable");
  const auto [x, axis] = read_along(call, -1);
  return results_of(call, sort(call.builder(), x, axis, call.get<bool>("descending", false)));
}

Values sorting_positions(Call& call) { return {sort_with_positions(call).back()}; }

Values top(Call& call) {
  call.ignore("sorted");
  const auto [x, axis] = read_along(call, -1);
  const Dim count = call.get<Dim>("k");
  return results_of(call, top_k(call.builder(), x, axis, count, call.get<bool>("largest", true)));
}

// The element that comes at `rank` in rising order. The axis stays, with size 1.
Value* position_of_rank(Builder& builder, Value* x, std::int64_t axis, const Dim& rank) {
  return ops::slice(builder, sort(builder, x, axis, false).positions, axis, rank, 1);
}

Values pick(Call& call, Value* x, Value* position, std::int64_t axis) {
  Builder& builder = call.builder();
  Value* value = ops::gather_elements(builder, x, position, axis);
  if (call.get<bool>("keepdim", false)) {
    return results_of(call, {.values = value, .positions = position});
  }
  return {squeeze(builder, value, {axis}), squeeze(builder, position, {axis})};
}

Values kth_value(Call& call) {
  const auto [x, axis] = read_along(call, -1);
  return pick(call, x, position_of_rank(call.builder(), x, axis, call.get<Dim>("k") - 1), axis);
}

// The lower of the two middle elements, or the first NaN.
Values median(Call& call) {
  Builder& builder = call.builder();
  const auto [self, axis] = read_along(call);
  const Formula x = call.has("dim") ? self : self.lift(merge_axes(builder, self, 0, self->rank()));
  Value* position = position_of_rank(builder, x, axis, floor_div(x->dim(axis) - 1, 2));
  if (is_float(x->dtype())) {
    const Formula peak = x.lift(ops::reduce(builder, x, Reduction::kMax, {axis}));
    position = choose(builder, peak.apply(ops::kIsNan),
                      ops::arg_reduce(builder, x, Reduction::kMax, axis, false), position);
  }
  Values results = pick(call, x, position, axis);
  results.resize(call.has("dim") ? 2 : 1);
  return results;
}

// Counts the boundaries that come before each value, by comparing it with them all.
Values search(Call& call) {
  Builder& builder = call.builder();
  call.ignore("out_int32");
  call.ignore("sorter");
  const std::string_view name = call.has("boundaries") ? "boundaries" : "sorted_sequence";
  const DType dtype = common_dtype(call, {name, "self"});
  Formula boundaries = call.operand(name, dtype);
  require_rank_at_least(boundaries, 1, "the boundaries");
  if (boundaries->rank() > 1) {
    boundaries = boundaries.lift(unsqueeze(builder, boundaries, {-2}));
  }
  const Formula values = boundaries.lift(unsqueeze(builder, call.operand("self", dtype), {-1}));
  const bool right = call.get<bool>("right", false);
  const bool goes_after_equals = call.get<std::string>("side", "") == "right" || right;
  const Formula is_before =
      values.apply(goes_after_equals ? ops::kLess : ops::kLessEqual, boundaries).apply(ops::kNot);
  const std::int64_t last = is_before->rank() - 1;
  Value* count = ops::reduce(builder, is_before.cast(call.result_dtype()), Reduction::kSum, {last});
  return {squeeze(builder, count, {last})};
}

Values is_among(Call& call) {
  Builder& builder = call.builder();
  call.ignore("assume_unique");
  const std::string_view sought = call.has("element") ? "element" : "elements";
  const std::string_view among = call.has("test_element") ? "test_element" : "test_elements";
  const DType dtype = common_dtype(call, {sought, among});
  const Formula set = call.operand(among, dtype);
  const Formula x = set.lift(unsqueeze(builder, call.operand(sought, dtype), {-1}));
  const Formula matches = x.apply(ops::kEqual, merge_axes(builder, set, 0, set->rank()));
  const Formula found = x.lift(
      squeeze(builder, ops::reduce(builder, matches, Reduction::kMax, {x->rank() - 1}), {-1}));
  return {call.get<bool>("invert", false) ? found.apply(ops::kNot) : found};
}

constexpr auto kConverters = std::to_array<Converter>({
    {"argsort", sorting_positions},
    {"bucketize", search},
    {"isin", is_among},
    {"kthvalue", kth_value},
    {"median", median},
    {"searchsorted", search},
    {"sort", sort_with_positions},
    {"topk", top},
});

}  // namespace

Converters sort_converters() { return kConverters; }

}  // namespace mxc::from_torch
