// Ops that pick elements by their order or their values, most of them an unforeseeable number.
#include "frontends/common/selection.h"

#include <array>
#include <utility>

#include "frontends/common/axes.h"
#include "frontends/onnx/ops/table.h"
#include "ir/folding.h"
#include "ir/ops/assembly.h"
#include "ir/ops/elementwise.h"
#include "ir/ops/gather.h"
#include "ir/ops/layout.h"
#include "ir/ops/loops.h"
#include "ir/ops/reduction.h"
#include "ir/ops/scatter.h"
#include "ir/ops/sort.h"
#include "ir/ops/source.h"

namespace mxc::from_onnx {
namespace {

// Row-major, in an i64 vector whose length is bound.
Value* positions_where(Call& call, Value* mask) {
  Builder& builder = call.builder();
  // Old exporters spell a range as the nonzero elements of a tensor of ones.
  if (splat_of(mask).value_or(0) != 0) {
    return ops::iota(builder, element_count(mask->shape()));
  }
  const Dim count = call.block().sizes(decompose::count_true(builder, mask)).front();
  return decompose::true_positions(builder, mask, count);
}

Values top_k(Call& call) {
  Value* x = call.input(0);
  const Dim k = call.opset() < 10 ? call.get<std::int64_t>("k") : call.dim(1);
  call.ignore("sorted");
  const auto [values, positions] = decompose::top_k(call.builder(), x, call.get_axis(-1, x->rank()),
                                                    k, call.get_flag("largest", true));
  return {values, positions};
}

Values non_zero(Call& call) {
  Value* x = call.input(0);
  return {decompose::coordinates_of(call.builder(), positions_where(call, x), x->shape())};
}

// The input and its axis. Without the attribute, the input is flattened.
std::pair<Value*, std::int64_t> along_optional_axis(Call& call) {
  Value* x = call.input(0);
  if (const auto axis = call.find<std::int64_t>("axis")) {
    return {x, normalize_axis(*axis, x->rank())};
  }
  return {merge_axes(call.builder(), x, 0, x->rank()), 0};
}

Values compress(Call& call) {
  const auto [x, axis] = along_optional_axis(call);
  require_rank(call.input(1), 1, "the condition");
  return {ops::gather(call.builder(), x, positions_where(call, call.input(1)), axis)};
}

// The order of the items of [features, items], by their first feature, then their second, ...
// A stable sort by each feature gives that, if the last comes first.
Value* lexicographic_order(Block& block, Value* table) {
  Builder& builder = block.builder();
  const Dim features = table->dim(0);
  if (features == 1) {
    return ops::arg_sort(builder, squeeze(builder, table, {0}), 0);
  }
  Value* unsorted = ops::iota(builder, table->dim(1));
  Block body(block, {{.dtype = DType::kI64, .shape = {}}, unsorted->type()});
  Builder& inner = body.builder();
  Value* order = body.arguments().back();
  Value* feature = Formula(inner, ops::dims(inner, {features - 1}, {})) - body.arguments().front();
  Value* keys = ops::gather(inner, ops::gather(inner, table, feature, 0), order, 0);
  Value* refined = ops::gather(inner, order, ops::arg_sort(inner, keys, 0), 0);
  return ops::for_loop(builder, features, {unsorted}, body.finish({refined})).front();
}

// A bool for each item of such a table: whether it is the first, or differs from the one before.
Formula starts_of_runs(Builder& builder, Value* table) {
  const Formula position(builder, ops::iota(builder, table->dim(1)));
  Value* previous = ops::gather(builder, table, position - 1, 1);
  Value* differs = position.lift(table).apply(ops::kEqual, previous).apply(ops::kNot);
  Value* any = squeeze(builder, ops::reduce(builder, differs, Reduction::kMax, {0}), {0});
  return position.apply(ops::kEqual, position.number(0)).apply(ops::kOr, any);
}

Values unique(Call& call) {
  Builder& builder = call.builder();
  const auto [x, axis] = along_optional_axis(call);
  Axes axis_last = identity_permutation(x->rank());
  axis_last.erase(axis_last.begin() + axis);
  axis_last.push_back(axis);
  Value* table = merge_axes(builder, ops::transpose(builder, x, axis_last), 0, x->rank() - 1);
  Value* order = lexicographic_order(call.block(), table);
  const Formula starts = starts_of_runs(builder, ops::gather(builder, table, order, 1));

  const auto pick = [&](Value* from, Value* at) { return ops::gather(builder, from, at, 0); };
  Value* firsts = pick(order, positions_where(call, starts));
  const Formula runs =
      starts.lift(ops::scan(builder, starts.cast(DType::kI64), Reduction::kSum, 0)) - 1;
  Value* inverse = ops::scatter(builder, order, order, runs, 0);
  Value* counts =
      ops::scatter(builder, ops::broadcast(builder, runs.number(0), firsts->shape()), runs,
                   ops::broadcast(builder, runs.number(1), runs->shape()), 0, ScatterMode::kAdd);
  if (!call.get_flag("sorted", true)) {
    Value* as_met = ops::arg_sort(builder, firsts, 0);
    firsts = pick(firsts, as_met);
    counts = pick(counts, as_met);
    inverse = pick(ops::arg_sort(builder, as_met, 0), inverse);
  }
  return {ops::gather(builder, x, firsts, axis), firsts, inverse, counts};
}

// The edges of boxes, along each of the two axes of the image.
struct Boxes {
  std::array<Value*, 2> low;
  std::array<Value*, 2> high;
};

// `boxes` is [B, N, 4]. Each edge is [B, C, N], in that `order`.
Boxes edges_of(Builder& builder, Value* boxes, Value* order, bool are_centered) {
  const auto column = [&](std::int64_t index) {
    Value* row = ops::transpose(builder, ops::slice(builder, boxes, 2, index, 1), {0, 2, 1});
    return Formula(builder, ops::gather_elements(
                                builder, ops::broadcast(builder, row, order->shape()), order, 2));
  };
  Boxes edges{};
  for (const int axis : {0, 1}) {
    const Formula a = column(axis);
    const Formula b = column(axis + 2);
    edges.low.at(axis) = are_centered ? a - (b * 0.5) : a.apply(ops::kMin, b);
    edges.high.at(axis) = are_centered ? a + (b * 0.5) : a.apply(ops::kMax, b);
  }
  return edges;
}

// Intersection over union, of each box with the one at `chosen`, which is [B, C, 1].
Formula overlap_with(Builder& builder, const Boxes& boxes, Value* chosen) {
  const Formula one = Formula(builder, boxes.low.front()).number(1);
  Formula shared = one;
  Formula area = one;
  Formula chosen_area = one;
  for (const int axis : {0, 1}) {
    const Formula low = one.lift(boxes.low.at(axis));
    const Formula high = one.lift(boxes.high.at(axis));
    const Formula chosen_low = one.lift(ops::gather_elements(builder, low, chosen, 2));
    const Formula chosen_high = one.lift(ops::gather_elements(builder, high, chosen, 2));
    const Formula end = high.apply(ops::kMin, chosen_high);
    shared = shared * (end - low.apply(ops::kMax, chosen_low)).apply(ops::kMax, one.number(0));
    area = area * (high - low);
    chosen_area = chosen_area * (chosen_high - chosen_low);
  }
  return shared / (area + chosen_area - shared);
}

// Each round keeps the first candidate of every class, and drops those that overlap it too much.
Value* suppress(Block& block, const Boxes& boxes, Value* candidates, Value* most,
                Value* threshold) {
  const auto goes_on = [&](Builder& builder, Value* round, Value* left) {
    Value* any = as_scalar(builder, ops::reduce(builder, left, Reduction::kMax, {0, 1, 2}));
    return Formula(builder, round).apply(ops::kLess, most).apply(ops::kAnd, any);
  };
  Builder& builder = block.builder();
  Value* zero = ops::scalar(builder, DType::kI64, 0);
  Value* none = ops::broadcast(builder, ops::scalar(builder, DType::kBool, 0), candidates->shape());
  Value* places = ops::iota(builder, candidates->dim(2));
  Value* starts = goes_on(builder, zero, candidates);

  Block body(block, {zero->type(), candidates->type(), none->type()});
  Builder& inner = body.builder();
  const Formula left(inner, body.arguments()[1]);
  Value* first = ops::arg_reduce(inner, left, Reduction::kMax, 2, /*last_of_ties=*/false);
  const Formula chosen = left.lift(places).apply(ops::kEqual, first).apply(ops::kAnd, left);
  const Formula dropped = left.lift(threshold)
                              .apply(ops::kLess, overlap_with(inner, boxes, first))
                              .apply(ops::kOr, chosen);
  Value* next_left = dropped.apply(ops::kNot).apply(ops::kAnd, left);
  Value* round = left.lift(body.arguments()[0]) + 1;
  const Values next{goes_on(inner, round, next_left), round, next_left,
                    chosen.apply(ops::kOr, body.arguments()[2])};
  return ops::while_loop(builder, starts, {zero, candidates, none}, body.finish(next)).back();
}

Values non_max_suppression(Call& call) {
  Builder& builder = call.builder();
  Value* boxes = call.input(0);
  const Formula scores = call.input(1);
  require_rank(boxes, 3, "the boxes");
  require_rank(scores, 3, "the scores");
  builder.assume(equal(boxes->dim(2), 4), "four numbers for each box");
  builder.assume(equal(boxes->dim(0), scores->dim(0)), "boxes and scores of one batch");
  builder.assume(equal(boxes->dim(1), scores->dim(2)), "a score for each box");
  const auto scalar_or_zero = [&](std::size_t index, DType dtype) {
    return call.has_input(index) ? as_scalar(builder, call.input(index))
                                 : ops::scalar(builder, dtype, 0);
  };
  const auto [sorted, order] = decompose::sort(builder, scores, 2, /*descending=*/true);
  Value* kept =
      call.has_input(4)
          ? builder.create(ops::kLess, {scalar_or_zero(4, scores->dtype()), sorted})
          : ops::broadcast(builder, ops::scalar(builder, DType::kBool, 1), order->shape());
  const Boxes edges = edges_of(builder, boxes, order, call.get_flag("center_point_box"));
  Value* most = scalar_or_zero(2, DType::kI64);
  Value* threshold = scalar_or_zero(3, boxes->dtype());
  if (order->dim(2) != 0) {
    kept = suppress(call.block(), edges, kept, most, threshold);
  }

  Value* places = positions_where(call, kept);
  Value* classes =
      ops::slice(builder, decompose::coordinates_of(builder, places, order->shape()), 0, 0, 2);
  Value* indices = ops::gather(builder, merge_axes(builder, order, 0, 3), places, 0);
  return {ops::transpose_matrices(
      builder, ops::concat(builder, {classes, unsqueeze(builder, indices, {0})}, 0))};
}

constexpr auto kConverters = std::to_array<Converter>({
    {"Compress", compress},
    {"NonMaxSuppression", non_max_suppression},
    {"NonZero", non_zero},
    {"TopK", top_k},
    {"Unique", unique},
});

}  // namespace

Converters selection_converters() { return kConverters; }

}  // namespace mxc::from_onnx
