// Scaled dot-product attention. A query that sees no key gives zeros.
#include "frontends/torch/ops/attention.h"

#include <algorithm>
#include <array>
#include <cmath>

#include "frontends/torch/ops/operands.h"
#include "frontends/torch/ops/table.h"
#include "ir/folding.h"
#include "ir/ops/attention.h"
#include "ir/ops/elementwise.h"
#include "ir/ops/layout.h"
#include "ir/ops/normalization.h"
#include "ir/ops/reduction.h"
#include "ir/ops/source.h"

namespace mxc::from_torch {
namespace {

constexpr std::int64_t kInnerAxes = 3;  // Heads, positions and features.

// Between PyTorch's [batch, heads, positions, size] and the IR's [batch, positions, heads, size].
Value* swap_heads(Builder& builder, Value* x) { return ops::transpose(builder, x, {0, 2, 1, 3}); }

// The axes in front of the heads, over which the operands broadcast.
Shape batch_of(Builder& builder, const Values& operands) {
  Values frames;
  for (const Value* operand : operands) {
    require_rank_at_least(operand, 2, "a query, key or value");
    const std::int64_t count = std::max<std::int64_t>(operand->rank() - kInnerAxes, 0);
    frames.push_back(filled(builder, DType::kBool, dims_between(operand, 0, count), 0));
  }
  return broadcast_shape(builder, frames);
}

// x with one axis for the batch. A mask keeps that axis at 1 if it is the same for all.
Value* with_one_batch_axis(Builder& builder, Value* x, const Shape& batch, bool is_mask) {
  const std::int64_t count = std::ssize(batch);
  require(x->rank() <= count + kInnerAxes, "{} has more axes than the scores", x->type());
  Shape shape = with_rank(x->shape(), count + kInnerAxes);
  if (!is_mask || element_count(std::span(shape).first(count)) != 1) {
    std::ranges::copy(batch, shape.begin());
  }
  return merge_axes(builder, ops::broadcast(builder, x, shape), 0, count);
}

// Under enable_gqa the op itself shares the keys among heads. Otherwise one head stands for all.
void match_heads(Builder& builder, Values& operands) {
  const Dim shared = operands[1]->dim(1) == 1 ? operands[2]->dim(1) : operands[1]->dim(1);
  for (Value*& operand : operands) {
    if (operand->dim(1) == 1) {
      operand = ops::broadcast(builder, operand,
                               {operand->dim(0), shared, operand->dim(2), operand->dim(3)});
    }
  }
}

Values attention(Call& call) {
  Builder& builder = call.builder();
  require(call.get<double>("dropout_p", 0) == 0,
          "dropout is random; call model.eval() before exporting");
  call.ignore("enable_gqa");
  Values operands{call.tensor("query"), call.tensor("key"), call.tensor("value")};
  const Shape batch = batch_of(builder, operands);
  std::int64_t rank = 0;
  for (Value*& operand : operands) {
    rank = std::max(rank, operand->rank());
    operand = with_one_batch_axis(builder, operand, batch, /*is_mask=*/false);
  }
  match_heads(builder, operands);
  Formula query(builder, operands[0]);
  const Shape scores{query->dim(0), query->dim(1), query->dim(2), operands[1]->dim(2)};

  Value* given = call.optional_tensor("attn_mask");
  if (given != nullptr) {
    given = stretch_towards(builder, with_one_batch_axis(builder, given, batch, true), scores);
  }
  const bool is_bias = given != nullptr && given->dtype() != DType::kBool;
  Value* mask = is_bias ? nullptr : given;
  if (call.get<bool>("is_causal", false)) {
    const Formula keys(builder, ops::iota(builder, scores[3]));
    const Formula visible = keys.apply(ops::kLessEqual, positions(builder, scores[2], 2, 4));
    mask = mask == nullptr ? visible : visible.apply(ops::kAnd, mask);
  }

  double scale = 1;
  if (call.has("scale") && call.get<Scalar>("scale").number()) {
    scale = call.get<double>("scale");
  } else if (call.has("scale")) {
    query = scaled_by(call, query, "scale");
  } else if (query->dim(3).is_constant()) {
    scale = 1 / std::sqrt(std::max(static_cast<double>(query->dim(3).value()), 1.0));
  } else {
    query = query / size_value(builder, query->dim(3), query->dtype()).apply(ops::kSqrt);
  }
  Value* result = builder.create(
      ops::kAttention,
      {swap_heads(builder, query), swap_heads(builder, operands[1]),
       swap_heads(builder, operands[2]), is_bias ? given : nullptr, mask},
      {attr::kScale(scale), attr::kMaskedScore(-kInfinity), attr::kNanToZero(given != nullptr)});
  result = swap_heads(builder, result);
  return {replace_axes(builder, result, 0, rank == 2 ? 2 : 1, batch)};
}

Value* zero_where_nan(Builder& builder, Value* weights) {
  const Formula x(builder, weights);
  return choose(builder, x.apply(ops::kIsNan), x.number(0), x);
}

Values safe_softmax(Call& call) {
  call.ignore("dtype");
  const auto [x, axis] = read_along(call);
  Value* weights = ops::softmax(call.builder(), x.cast(call.result_dtype()), axis);
  return {ops::reshape(call.builder(), zero_where_nan(call.builder(), weights),
                       call.tensor()->shape())};
}

// The first operand of the `op` that gave `value`, or null.
Value* source_of(const Value* value, const Op& op) {
  const Node* node = value != nullptr ? value->defined_by(op) : nullptr;
  return node != nullptr ? node->operand(0) : nullptr;
}

constexpr auto kConverters = std::to_array<Converter>({
    {"_safe_softmax", safe_softmax},
    {"_scaled_dot_product_flash_attention_for_cpu", attention},
    {"scaled_dot_product_attention", attention},
});

}  // namespace

// The condition is not(any(not(scores == -inf))).
Value* as_guarded_softmax(Builder& builder, Value* condition, Value* if_true, Value* if_false) {
  const Value* scores = source_of(if_false, ops::kSoftmax);
  const Value* any = source_of(condition, ops::kNot);
  const Value* is_masked = source_of(source_of(any, ops::kReduce), ops::kNot);
  const bool matches =
      scores != nullptr && source_of(is_masked, ops::kEqual) == scores &&
      splat_of(is_masked->producer()->operand(1)) == -kInfinity && splat_of(if_true) == 0 &&
      is_masked->shape() == scores->shape() && broadcasts_to(if_true->shape(), scores->shape()) &&
      any->producer()->get(attr::kReduction) == Reduction::kMax &&
      any->producer()->get(attr::kAxes) == Axes{if_false->producer()->get(attr::kAxis)};
  return matches ? zero_where_nan(builder, if_false) : nullptr;
}

Converters attention_converters() { return kConverters; }

}  // namespace mxc::from_torch
