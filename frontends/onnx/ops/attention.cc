// Attention and RotaryEmbedding.
#include "ir/ops/attention.h"

#include <array>
#include <cmath>
#include <limits>
#include <utility>

#include "frontends/common/axes.h"
#include "frontends/common/broadcasting.h"
#include "frontends/onnx/ops/table.h"
#include "ir/ops/assembly.h"
#include "ir/ops/elementwise.h"
#include "ir/ops/gather.h"
#include "ir/ops/layout.h"
#include "ir/ops/matmul.h"
#include "ir/ops/normalization.h"
#include "ir/ops/source.h"

namespace mxc::from_onnx {
namespace {

constexpr double kMasked = -std::numeric_limits<double>::infinity();

// Between ONNX's [batch, heads, positions, size] and the IR's [batch, positions, heads, size].
Value* swap_heads(Builder& builder, Value* x) {
  require_rank(x, 4, "a tensor of heads");
  return ops::transpose(builder, x, {0, 2, 1, 3});
}

// An input in the IR's layout. One of rank 3 has its heads side by side, and counted by
// `attribute`.
Value* read_heads(Call& call, std::size_t index, std::string_view attribute) {
  Value* x = call.input(index);
  if (x->rank() == 3) {
    return split_axis(call.builder(), x, 2, call.get<std::int64_t>(attribute));
  }
  call.ignore(attribute);
  return swap_heads(call.builder(), x);
}

// Back to the layout of the first input.
Value* write_heads(Call& call, Value* x) {
  return call.input(0)->rank() == 3 ? merge_axes(call.builder(), x, 2, 4)
                                    : swap_heads(call.builder(), x);
}

Value* append_to_past(Call& call, std::size_t past_index, Value* x) {
  Value* past = call.optional_input(past_index);
  return past == nullptr ? x
                         : ops::concat(call.builder(), {swap_heads(call.builder(), past), x}, 1);
}

// A mask that is shorter than the keys hides the rest of them.
Value* fit_mask(Builder& builder, Value* mask, const Shape& scores) {
  require_rank_at_least(mask, 1, "the mask");
  if (mask->dim(-1) != 1 && proved(at_most(mask->dim(-1) + 1, scores.back()))) {
    const Shape none(mask->rank(), 0);
    Shape after = none;
    after.back() = scores.back() - mask->dim(-1);
    Value* hidden = ops::scalar(builder, mask->dtype(), is_float(mask->dtype()) ? kMasked : 0);
    mask = ops::pad(builder, mask, hidden, none, after);
  }
  return stretch_towards(builder, mask, scores);
}

// The conjunction of `mask`, causality and the count of real keys, or null if all keys are visible.
Value* visible_keys(Call& call, Value* mask, const Shape& scores, const Dim& past_length) {
  Builder& builder = call.builder();
  const Formula keys(builder, ops::iota(builder, scores[3]));
  const auto restrict_to = [&](const Formula& visible) {
    mask = mask == nullptr ? visible : visible.apply(ops::kAnd, mask);
  };
  const bool is_causal = call.get_flag("is_causal");
  if (is_causal) {
    const Formula queries = keys.lift(positions(builder, scores[2], 2, 4));
    restrict_to(keys.apply(ops::kLessEqual, queries + ops::dims(builder, {past_length}, {})));
  }
  if (Value* lengths = call.optional_input(6)) {
    require(!is_causal, "is_causal together with nonpad_kv_seqlen is not supported");
    require_rank(lengths, 1, "nonpad_kv_seqlen");
    restrict_to(keys.apply(ops::kLess, along_axis(builder, lengths, 0, 4)));
  }
  return mask;
}

double attention_scale(Call& call, const Value* query) {
  if (const std::optional<double> scale = call.find<double>("scale")) {
    return *scale;
  }
  return 1 / std::sqrt(static_cast<double>(to_integers({query->dim(3)}, "the head size").front()));
}

// As [batch, heads, positions, size], with each head repeated for the queries' heads that share it.
Value* spread_heads(Builder& builder, const Formula& x, const Dim& heads) {
  Value* groups = unsqueeze(builder, swap_heads(builder, x.widened()), {2});
  Shape shape = groups->shape();
  builder.assume(at_least(shape[1], 1), "a head of keys and values");
  shape[2] = floor_div(heads, shape[1]);
  return replace_axes(builder, ops::broadcast(builder, groups, shape), 1, 3, {heads});
}

// For what the IR's `attention` lacks. Gives the result, and the scores at the stage that is asked
// for.
std::pair<Value*, Value*> attend_in_steps(Call& call, Value* query, Value* keys, Value* values,
                                          Value* bias, Value* mask) {
  Builder& builder = call.builder();
  const double cap = call.get_real("softcap", 0);
  // Releases of ONNX disagree on which of the two comes first.
  require(cap == 0 || (bias == nullptr && mask == nullptr),
          "softcap together with a mask is not supported");
  const std::int64_t stage = call.get_integer("qk_matmul_output_mode", 0);
  require(stage >= 0 && stage <= 3, "qk_matmul_output_mode={} is not supported", stage);
  const Formula queries = Formula(builder, swap_heads(builder, query)).widened();
  const auto spread = [&](Value* x) {
    return spread_heads(builder, queries.lift(x), query->dim(2));
  };

  const Formula product =
      queries.lift(ops::matmul(builder, queries, ops::transpose_matrices(builder, spread(keys)))) *
      attention_scale(call, query);
  Formula masked = bias == nullptr ? product : product + product.lift(bias).widened();
  if (mask != nullptr) {
    masked = product.lift(builder.create(ops::kSelect, {mask, masked, product.number(kMasked)}));
  }
  const Formula capped = cap == 0 ? masked : (masked / cap).apply(ops::kTanh) * cap;
  Formula weights = product.lift(ops::softmax(builder, capped, 3));
  if (call.has_input(3) || call.has_input(6)) {
    weights = product.lift(
        builder.create(ops::kSelect, {weights.apply(ops::kIsNan), product.number(0), weights}));
  }
  Value* result = swap_heads(builder, ops::matmul(builder, weights, spread(values)));
  const std::array stages{product, masked, capped, weights};
  return {ops::cast(builder, result, query->dtype()), stages.at(stage).cast(query->dtype())};
}

Values attention(Call& call) {
  Builder& builder = call.builder();
  Value* query = read_heads(call, 0, "q_num_heads");
  Value* new_keys = read_heads(call, 1, "kv_num_heads");
  Value* keys = append_to_past(call, 4, new_keys);
  Value* values = append_to_past(call, 5, read_heads(call, 2, "kv_num_heads"));
  require(query->dim(2) == keys->dim(2) || is_static(Shape{query->dim(2), keys->dim(2)}),
          "the numbers of heads, {} and {}, must be fixed when compiling", query->dim(2),
          keys->dim(2));
  const DType precision = to_dtype(call.get_integer("softmax_precision", 1));
  require(precision == DType::kF32 || precision == query->dtype(),
          "softmax_precision {} is not supported for {}", precision, query->dtype());

  const Shape scores{query->dim(0), query->dim(2), query->dim(1), keys->dim(1)};
  Value* given = call.has_input(3) ? fit_mask(builder, call.input(3), scores) : nullptr;
  const bool is_bias = given != nullptr && given->dtype() != DType::kBool;
  Value* bias = is_bias ? ops::cast(builder, given, query->dtype()) : nullptr;
  Value* mask =
      visible_keys(call, is_bias ? nullptr : given, scores, keys->dim(1) - new_keys->dim(1));
  if (call.wants_output(3) || call.get_real("softcap", 0) != 0) {
    const auto [result, stage] = attend_in_steps(call, query, keys, values, bias, mask);
    return {write_heads(call, result), swap_heads(builder, keys), swap_heads(builder, values),
            stage};
  }
  call.ignore("qk_matmul_output_mode");
  // A query that sees no key gives zeros, as in PyTorch, whose exporter emits this op.
  Value* result =
      builder.create(ops::kAttention, {query, keys, values, bias, mask},
                     {attr::kScale(attention_scale(call, query)), attr::kMaskedScore(kMasked),
                      attr::kNanToZero(given != nullptr || call.has_input(6))});
  return {write_heads(call, result), swap_heads(builder, keys), swap_heads(builder, values)};
}

// The cosines or sines of half a head, as [batch, positions, 1, half] and then repeated.
Value* read_angles(Call& call, std::size_t index) {
  Builder& builder = call.builder();
  Value* table = call.input(index);
  if (Value* position_ids = call.optional_input(3)) {
    table = ops::gather(builder, table, position_ids, 0);
  }
  require_rank(table, 3, "the cosines and sines of the positions");
  table = unsqueeze(builder, table, {2});
  return ops::concat(builder, {table, table}, 3);
}

// Reads the last axis as a matrix with this many rows, column by column.
Value* transpose_head(Builder& builder, Value* x, const Dim& rows) {
  return merge_axes(builder, ops::transpose_matrices(builder, split_axis(builder, x, 3, rows)), 3,
                    5);
}

Values rotary_embedding(Call& call) {
  Builder& builder = call.builder();
  Value* heads = read_heads(call, 0, "num_heads");
  const std::int64_t given_size = call.get_integer("rotary_embedding_dim", 0);
  const Dim size = given_size == 0 ? heads->dim(3) : given_size;
  const bool interleaved = call.get_flag("interleaved");

  Value* x = ops::slice(builder, heads, 3, 0, size);
  x = interleaved ? transpose_head(builder, x, floor_div(size, 2)) : x;
  x = builder.create(ops::kRope, {x, stretch_towards(builder, read_angles(call, 1), x->shape()),
                                  stretch_towards(builder, read_angles(call, 2), x->shape())});
  x = interleaved ? transpose_head(builder, x, 2) : x;
  if (size != heads->dim(3)) {
    x = ops::concat(builder, {x, ops::slice(builder, heads, 3, size, heads->dim(3) - size)}, 3);
  }
  return {write_heads(call, x)};
}

constexpr auto kConverters = std::to_array<Converter>({
    {"Attention", attention},
    {"RotaryEmbedding", rotary_embedding},
});

}  // namespace

Converters attention_converters() { return kConverters; }

}  // namespace mxc::from_onnx
