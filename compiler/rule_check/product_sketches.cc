#include "compiler/rule_check/product_sketches.h"

#include <algorithm>
#include <array>
#include <iterator>

#include "ir/ops/convolution.h"
#include "ir/ops/matmul.h"
#include "ir/ops/pooling.h"
#include "ir/ops/quantization.h"
#include "ir/ops/relative_attention.h"

namespace mxc::rule_check {
namespace {

// An operand that can have any type follows one that cannot.
bool second_leads(const Sketch& s) { return s.is_free(0) && !s.is_free(1); }

bool is_quantized(const Sketch& s) { return s.op().arity.most > ops::kWeightScaleOperand; }

// Makes the input or the weight of a linear or a convolution. `dtype` is that of the product.
TensorType factor(Sketch& s, std::size_t index, DType& dtype, const Shape& shape) {
  const TensorType got =
      s.operand(index, typed(is_quantized(s) ? s.palette().byte_dtype() : dtype, shape));
  dtype = is_quantized(s) ? dtype : got.dtype;
  return got;
}

void epilogue(Sketch& s, DType dtype, const TensorType& x, DType weight, const Dim& channels) {
  if (is_quantized(s)) {
    const bool by_row = &s.op() == &ops::kQuantizedLinear && s.choices().chance(0.3);
    const Shape rows = by_row ? with_dim(x, x.rank() - 1, 1).shape : Shape();
    const Shape columns = s.choices().chance(0.5) ? Shape{channels} : Shape();
    dtype = s.operand(ops::kInputScaleOperand, typed(dtype, rows)).dtype;
    s.operand(ops::kWeightScaleOperand, typed(dtype, columns));
    s.optional_operand(ops::kInputZeroPointOperand, typed(x.dtype, rows));
    s.optional_operand(ops::kWeightZeroPointOperand, typed(weight, columns));
  }
  s.optional_operand(ops::kBiasOperand, typed(dtype, {channels}));
  if (s.op().arity.most > ops::kResidualOperand && s.has(ops::kResidualOperand)) {
    s.operand(ops::kResidualOperand, s.create()->type());
  }
}

// One of these for each spatial axis; mostly the same for all.
Extents for_each_axis(Sketch& s, std::int64_t axes, std::initializer_list<std::int64_t> items,
                      Choices::Site site = Choices::Site::current()) {
  Extents chosen(std::max<std::int64_t>(axes, 0), s.choices().among(items, site));
  if (s.choices().chance(0.2)) {
    std::ranges::generate(chosen, [&] { return s.choices().among(items); });
  }
  return chosen;
}

TensorType image(Sketch& s, const TensorType& wanted) {
  const Extents axes(
      std::clamp<std::int64_t>(wanted.rank() - 2, s.choices().chance(0.6) ? 2 : 1, 3), 1);
  const std::int64_t rank = 2 + std::ssize(s.expect(attr::kStrides, axes));
  return ranked(s, wanted, rank, rank);
}

void window(Sketch& s, const Shape& taps) {
  s.set(attr::kStrides, for_each_axis(s, std::ssize(taps), {1, 1, 1, 2, 2, 3}));
  s.set(attr::kDilations, for_each_axis(s, std::ssize(taps), {1, 1, 1, 1, 1, 2}));
  const bool is_uneven = s.choices().chance(0.25);
  const bool keeps_size = s.choices().chance(0.7);
  for (const AttributeKey<Shape>* side : {&attr::kPadsBefore, &attr::kPadsAfter}) {
    Shape pads;
    for (const Dim& count : taps) {
      pads.push_back(is_uneven ? s.choices().below(3) : floor_div(keeps_size ? count : 0, 2));
    }
    s.set(*side, pads);
  }
}

void relative_terms(Sketch& s, const TensorType& query, const Dim& keys) {
  const Dim distances = ops::distance_count(query.dim(1), keys);
  s.optional_operand(ops::kQueryMaskOperand,
                     typed(DType::kBool, {query.dim(0), 1, query.dim(1), 1}));
  for (const std::size_t table : {ops::kPositionKeysOperand, ops::kPositionQueriesOperand}) {
    if (s.has(table)) {
      // Room for the rows that small integers choose.
      s.operand(table,
                typed(query.dtype, {query.dim(2), 9 + s.palette().fixed_size(), query.dim(3)}));
      s.operand(table + 1, typed(DType::kI64, {distances}));
    }
  }
  const DType wide = byte_width(query.dtype) == 2 ? DType::kF32 : query.dtype;
  s.optional_operand(ops::kDistanceBiasOperand, typed(wide, {query.dim(2), distances}));
}

}  // namespace

void sketch_attention(Sketch& s, const TensorType& result) {
  const TensorType wanted = ranked(s, result, 4, 4);
  const bool is_relative = &s.op() == &ops::kRelativeAttention;
  TensorType query = s.choices().chance(0.3) ? with_dim(wanted, 3, s.palette().size()) : wanted;
  query = s.operand(0, query);
  TensorType key = s.choices().chance(0.4) ? with_dim(query, 1, s.palette().size()) : query;
  key = s.operand(1, !is_relative && s.choices().chance(0.2) ? with_dim(key, 2, 1) : key);
  s.operand(2, s.choices().chance(0.3) ? with_dim(key, 3, wanted.dim(3)) : key);
  const Shape scores{query.dim(0), query.dim(2), query.dim(1), key.dim(1)};
  s.optional_operand(ops::kAttentionBiasOperand, typed(query.dtype, s.palette().narrowed(scores)));
  s.optional_operand(ops::kAttentionMaskOperand, typed(DType::kBool, s.palette().narrowed(scores)));
  if (is_relative) {
    relative_terms(s, query, key.dim(1));
  }
}

void sketch_matmul(Sketch& s, const TensorType& result) {
  TensorType wanted = ranked(s, result, 2);
  Shape batch(wanted.shape.begin(), wanted.shape.end() - 2);
  Dim depth = s.palette().size();
  const std::size_t leader = second_leads(s) ? 1 : 0;
  for (const std::size_t side : {leader, 1 - leader}) {
    Shape shape = s.choices().chance(0.5) ? s.palette().narrowed(batch) : batch;
    shape = side == 1 && s.choices().chance(0.2) ? Shape() : shape;
    shape.insert(shape.end(),
                 {side == 0 ? wanted.dim(-2) : depth, side == 0 ? depth : wanted.dim(-1)});
    const TensorType got = s.operand(side, typed(wanted.dtype, shape));
    depth = got.dim(side == 0 ? -1 : -2);
    require(got.rank() >= 2, "matmul needs matrices");
    batch = joined(batch, Shape(got.shape.begin(), got.shape.end() - 2));
    wanted.dtype = got.dtype;
  }
}

void sketch_linear(Sketch& s, const TensorType& result) {
  TensorType wanted = ranked(s, result, 1);
  const bool transposed = s.set(attr::kTransposedWeight, s.choices().chance(0.4));
  TensorType x = with_dim(wanted, wanted.rank() - 1, s.palette().size());
  const bool weight_leads = second_leads(s);
  x = weight_leads ? x : factor(s, 0, wanted.dtype, x.shape);
  const Shape matrix{x.dim(-1), wanted.dim(-1)};
  const TensorType weight =
      factor(s, 1, wanted.dtype, transposed ? permute(matrix, Axes{1, 0}) : matrix);
  if (weight_leads) {
    x = factor(s, 0, wanted.dtype, with_dim(x, x.rank() - 1, weight.dim(transposed ? 1 : 0)).shape);
  }
  epilogue(s, wanted.dtype, x, weight.dtype, weight.dim(transposed ? 0 : 1));
}

void sketch_convolution(Sketch& s, const TensorType& result) {
  TensorType wanted = image(s, result);
  const bool transposed = s.set(attr::kTransposed, s.choices().chance(0.15));
  const std::int64_t groups =
      s.set(attr::kGroups, s.choices().among<std::int64_t>({1, 1, 1, 1, 2, 3}));
  require(groups > 0, "a convolution needs a group");
  TensorType x = with_dim(wanted, wanted.rank() - 1, Dim(s.palette().fixed_size()) * groups);
  const bool weight_leads = second_leads(s);
  x = weight_leads ? x : factor(s, 0, wanted.dtype, x.shape);
  const Dim outputs = ceil_div(wanted.dim(-1), groups);
  Shape shape = transposed ? Shape{x.dim(-1), outputs}
                           : Shape{outputs * groups, floor_div(x.dim(-1), groups)};
  std::ranges::copy(for_each_axis(s, x.rank() - 2, {1, 1, 3, 3, 2}), std::back_inserter(shape));
  const TensorType weight = factor(s, 1, wanted.dtype, shape);
  const std::array<Dim, 2> channels{weight.dim(0), weight.dim(1) * groups};
  if (weight_leads) {
    x = factor(s, 0, wanted.dtype,
               with_dim(x, x.rank() - 1, channels.at(transposed ? 0 : 1)).shape);
  }
  window(s, Shape(weight.shape.begin() + 2, weight.shape.end()));
  epilogue(s, wanted.dtype, x, weight.dtype, channels.at(transposed ? 1 : 0));
}

void sketch_pool(Sketch& s, const TensorType& wanted) {
  const TensorType x = s.operand(0, image(s, wanted));
  window(s, to_shape(s.set(attr::kTaps, for_each_axis(s, x.rank() - 2, {1, 2, 2, 3}))));
}

}  // namespace mxc::rule_check
