// ONNX Runtime's Attention, QAttention, MultiHeadAttention and RotaryEmbedding.
#include <array>
#include <cmath>
#include <limits>

#include "frontends/common/axes.h"
#include "frontends/common/broadcasting.h"
#include "frontends/onnx/ops/contrib.h"
#include "frontends/onnx/ops/table.h"
#include "ir/ops/assembly.h"
#include "ir/ops/attention.h"
#include "ir/ops/elementwise.h"
#include "ir/ops/layout.h"
#include "ir/ops/matmul.h"
#include "ir/ops/source.h"

namespace mxc::from_onnx {
namespace {

// Each is [batch, positions, heads, size].
struct Heads {
  Value* query = nullptr;
  Value* keys = nullptr;
  Value* values = nullptr;
};

// Each may be null. The past is [batch, heads, positions, size].
struct Context {
  Value* mask = nullptr;
  Value* bias = nullptr;
  Value* past_keys = nullptr;
  Value* past_values = nullptr;
};

// Between the layout of the past and that of Heads.
Value* swap_heads(Builder& builder, Value* x) {
  require_rank(x, 4, "a tensor of heads");
  return ops::transpose(builder, x, {0, 2, 1, 3});
}

Value* split_heads(Call& call, Value* x) {
  require_rank(x, 3, "a projection that is not packed");
  return split_axis(call.builder(), x, 2, call.get<std::int64_t>("num_heads"));
}

// The queries', keys' and values' parts of the last axis of `x`, which have these sizes.
std::array<Value*, 3> unpack(Builder& builder, Value* x, const Shape& sizes) {
  require(sizes.size() == 3, "qkv_hidden_sizes must have 3 entries, not {}", sizes.size());
  builder.assume(equal(sizes[0] + sizes[1] + sizes[2], x->dim(-1)),
                 "as many columns as the queries, keys and values have together");
  const std::int64_t axis = x->rank() - 1;
  return {ops::slice(builder, x, axis, 0, sizes[0]),
          ops::slice(builder, x, axis, sizes[0], sizes[1]),
          ops::slice(builder, x, axis, sizes[0] + sizes[1], sizes[2])};
}

// A vector has the end of each row's real keys, and then perhaps the start of each.
Value* keys_between(Builder& builder, Value* limits, const Shape& scores) {
  const Dim& batch = scores[0];
  const Formula keys(builder, ops::iota(builder, scores[3]));
  const auto limit = [&](const Dim& first) {
    Value* part = ops::slice(builder, limits, 0, first, batch);
    return keys.lift(along_axis(builder, part, 0, 4)).cast(keys->dtype());
  };
  if (limits->dim(0) == 2 * batch) {
    const Formula started = limit(batch).apply(ops::kLessEqual, keys);
    return started.apply(ops::kAnd, keys.apply(ops::kLess, limit(0)));
  }
  builder.assume(equal(limits->dim(0), batch), "a mask index with one entry for each row");
  return keys.apply(ops::kLess, limit(0));
}

// Bools that broadcast to the scores.
Value* real_keys(Builder& builder, Value* mask, const Shape& scores) {
  require(is_integer(mask->dtype()), "a mask of {} is not supported", mask->dtype());
  require(mask->rank() >= 1 && mask->rank() <= 3, "a mask with {} axes is not supported",
          mask->rank());
  if (mask->rank() == 1) {
    return keys_between(builder, mask, scores);
  }
  const Formula flags(builder, unsqueeze(builder, mask, axis_range(1, 5 - mask->rank())));
  return stretch_towards(builder, flags.number(0).apply(ops::kLess, flags), scores);
}

// What is added to the scores, or null. Padding only lowers a score by mask_filter_value, so a
// query that sees nothing but padding still weighs it; a later key gets the least f32.
Value* score_bias(Call& call, const Context& context, const Shape& scores, const Dim& new_keys) {
  Builder& builder = call.builder();
  const Formula zero(builder, ops::scalar(builder, DType::kF32, 0));
  const double filter = call.get_real("mask_filter_value", -10000);
  Value* bias = nullptr;
  if (context.mask != nullptr) {
    bias = builder.create(ops::kSelect,
                          {real_keys(builder, context.mask, scores), zero, zero.number(filter)});
  }
  if (call.get_flag("unidirectional")) {
    builder.assume(equal(new_keys, scores[2]), "a new key for each query of causal attention");
    const Formula keys(builder, ops::iota(builder, scores[3]));
    const Formula last = keys.lift(positions(builder, scores[2], 2, 4)) +
                         ops::dims(builder, {scores[3] - new_keys}, {});
    bias = builder.create(ops::kSelect,
                          {keys.apply(ops::kLessEqual, last), bias != nullptr ? bias : zero,
                           zero.number(std::numeric_limits<float>::lowest())});
  }
  if (context.bias == nullptr) {
    return bias;
  }
  require_rank(context.bias, 4, "the attention bias");
  const Formula given = zero.lift(stretch_towards(builder, context.bias, scores)).widened();
  return bias != nullptr ? given + bias : given;
}

// Returns the output, and the present keys and values in the layout of the past.
Values attend(Call& call, const Heads& heads, const Context& context) {
  Builder& builder = call.builder();
  require((context.past_keys == nullptr) == (context.past_values == nullptr),
          "past keys and past values must come together");
  const auto after = [&](Value* past, Value* x) {
    return past == nullptr ? x : ops::concat(builder, {swap_heads(builder, past), x}, 1);
  };
  Value* keys = after(context.past_keys, heads.keys);
  Value* values = after(context.past_values, heads.values);
  const Shape& query = heads.query->shape();
  Value* bias =
      score_bias(call, context, {query[0], query[2], query[1], keys->dim(1)}, heads.keys->dim(1));
  double scale = call.get_real("scale", 0);
  if (scale == 0) {
    scale = 1 / std::sqrt(static_cast<double>(to_integers({query[3]}, "the head size").front()));
  }
  Value* mixed =
      builder.create(ops::kAttention, {heads.query, keys, values, bias},
                     {attr::kScale(scale), attr::kMaskedScore(0), attr::kNanToZero(false)});
  return {merge_axes(builder, mixed, 2, 4), swap_heads(builder, keys), swap_heads(builder, values)};
}

// From all three projections side by side. The past and the present stack keys on values.
Values attend_packed(Call& call, Value* projections, Context context, Value* past) {
  Builder& builder = call.builder();
  call.require_default("do_rotary", 0);
  call.ignore("rotary_embedding_dim");
  call.require_default("past_present_share_buffer", 0);
  const std::optional<Integers> sizes = call.find<Integers>("qkv_hidden_sizes");
  const auto [query, keys, values] =
      unpack(builder, projections,
             sizes ? to_shape(*sizes) : Shape(3, floor_div(projections->dim(-1), 3)));
  if (past != nullptr) {
    require_rank(past, 5, "the past");
    builder.assume(equal(past->dim(0), 2), "a past of keys and values");
    context.past_keys = squeeze(builder, ops::slice(builder, past, 0, 0, 1), {0});
    context.past_values = squeeze(builder, ops::slice(builder, past, 0, 1, 1), {0});
  }
  const Values results = attend(call,
                                {.query = split_heads(call, query),
                                 .keys = split_heads(call, keys),
                                 .values = split_heads(call, values)},
                                context);
  if (!call.wants_output(1)) {
    return {results[0]};
  }
  const Values present{unsqueeze(builder, results[1], {0}), unsqueeze(builder, results[2], {0})};
  return {results[0], ops::concat(builder, present, 0)};
}

Values attention(Call& call) {
  Value* projections =
      call.builder().create(ops::kLinear, {call.input(0), call.input(1), call.optional_input(2)});
  return attend_packed(call, projections,
                       {.mask = call.optional_input(3), .bias = call.optional_input(5)},
                       call.optional_input(4));
}

Values quantized_attention(Call& call) {
  const Formula product = scaled_product(call, {.integers = 0, .scale = 3, .zero_point = 6},
                                         {.integers = 1, .scale = 4, .zero_point = 7});
  return attend_packed(call, product + call.input(2), {.mask = call.optional_input(5)},
                       call.optional_input(8));
}

// Keys and values of rank 4 are those that an earlier step of cross-attention gave, with their
// bias.
Values multi_head_attention(Call& call) {
  Builder& builder = call.builder();
  require(call.has_input(1) && call.has_input(2), "packed keys and values are not supported");
  std::array<Value*, 3> parts{call.input(0), call.input(1), call.input(2)};
  const bool cached = parts[1]->rank() == 4;
  const auto prepared = [&](std::size_t index) { return cached && index > 0; };
  Shape sizes;
  for (std::size_t index = 0; index < parts.size(); ++index) {
    parts[index] =
        prepared(index) ? swap_heads(builder, parts[index]) : split_heads(call, parts[index]);
    sizes.push_back(parts[index]->dim(2) * parts[index]->dim(3));
  }
  if (Value* bias = call.optional_input(3)) {
    require_rank(bias, 1, "the bias");
    const std::array biases = unpack(builder, bias, sizes);
    for (std::size_t index = 0; index < parts.size() && !prepared(index); ++index) {
      parts[index] = split_heads(call, call.input(index) + biases[index]);
    }
  }
  require(!cached || !(call.has_input(6) || call.wants_output(1) || call.wants_output(2)),
          "a past or a present is not supported for keys that are split into heads");
  return attend(call, {.query = parts[0], .keys = parts[1], .values = parts[2]},
                {.mask = call.optional_input(4),
                 .bias = call.optional_input(5),
                 .past_keys = call.optional_input(6),
                 .past_values = call.optional_input(7)});
}

// A lone position is that of the first token.
Value* token_positions(Call& call, const Dim& length) {
  Builder& builder = call.builder();
  const Formula given = call.input(1);
  if (given->rank() == 2) {
    return given;
  }
  return given.lift(as_scalar(builder, given)) +
         unsqueeze(builder, ops::iota(builder, length), {0});
}

// Without num_heads, a head is as large as the tables say.
Values rotary_embedding(Call& call) {
  call.require_default("is_packed_batching", 0);
  require(call.get_real("scale", 1) == 1, "a scale is not supported");
  Value* x = call.input(0);
  Value* cosines = call.input(2);
  require_rank_at_least(x, 3, "the input");
  require_rank(cosines, 2, "the cosines");
  std::int64_t heads = call.get_integer("num_heads", 0);
  if (heads == 0 && x->rank() == 3) {
    require(call.get_integer("rotary_embedding_dim", 0) == 0,
            "rotary_embedding_dim needs num_heads");
    heads = to_integers({floor_div(x->dim(2), 2 * cosines->dim(1))}, "the number of heads").front();
  }
  SourceAttributes attributes{{"num_heads", heads}};
  pass_on<std::int64_t>(call, "interleaved", attributes);
  pass_on<std::int64_t>(call, "rotary_embedding_dim", attributes);
  return {standard(call, "RotaryEmbedding",
                   {x, cosines, call.input(3), token_positions(call, x->dim(-2))}, attributes)};
}

constexpr auto kConverters = std::to_array<Converter>({
    {"com.microsoft.Attention", attention},
    {"com.microsoft.MultiHeadAttention", multi_head_attention},
    {"com.microsoft.QAttention", quantized_attention},
    {"com.microsoft.RotaryEmbedding", rotary_embedding},
});

}  // namespace

Converters contrib_attention_converters() { return kConverters; }

}  // namespace mxc::from_onnx
