#include "ir/ops/relative_attention.h"

#include <array>

#include "ir/formula.h"
#include "ir/inference.h"
#include "ir/ops/elementwise.h"
#include "ir/ops/gather.h"
#include "ir/ops/layout.h"
#include "ir/ops/matmul.h"
#include "ir/ops/source.h"

namespace mxc::ops {
namespace {

// The rows are the operand after the table.
void check_table(Inference& in, std::size_t index, const Dim& distances) {
  require(in.has(index) == in.has(index + 1), "needs a table of positions together with its rows");
  if (!in.has(index)) {
    return;
  }
  const TensorType& query = in.operand(0);
  const TensorType& table = in.operand(index);
  require(table.rank() == 3 && table.dtype == query.dtype,
          "needs a table of positions with three axes of {}, but has {}", query.dtype, table);
  in.need_shape(index, std::array{query.dim(2), table.dim(1), query.dim(3)},
                "a table of positions that fits its queries");
  require(in.operand(index + 1).dtype == DType::kI64, "needs rows of i64");
  in.need_shape(index + 1, std::array{distances}, "a row for each distance");
}

Types infer_relative_attention(Inference& in) {
  Types types = kAttention.infer(in);
  const TensorType& query = in.operand(0);
  const TensorType& key = in.operand(1);
  const Dim& heads = query.dim(2);
  require(key.dim(2) == heads, "needs keys for each of its {} heads", heads);
  in.need_broadcastable(kQueryMaskOperand, std::array{query.dim(0), heads, query.dim(1), Dim(1)},
                        "a query mask that is the same for all keys");
  require(!in.has(kQueryMaskOperand) || in.operand(kQueryMaskOperand).dtype == DType::kBool,
          "needs a query mask of bools");
  const Dim distances = distance_count(query.dim(1), key.dim(1));
  check_table(in, kPositionKeysOperand, distances);
  check_table(in, kPositionQueriesOperand, distances);
  if (in.has(kDistanceBiasOperand)) {
    const DType wide = byte_width(query.dtype) == 2 ? DType::kF32 : query.dtype;
    require(in.operand(kDistanceBiasOperand).dtype == wide, "needs a distance bias of {}", wide);
    in.need_shape(kDistanceBiasOperand, std::array{heads, distances},
                  "a bias for each head and distance");
  }
  return types;
}

// What the distance adds to the scores, written out for every query and key. Null if nothing.
Value* positional_scores(Builder& builder, const Node& node) {
  const Shape& query = node.operand(0)->shape();
  const Dim& keys = node.operand(1)->dim(1);
  const Shape scores{query[0], query[2], query[1], keys};
  const auto for_each_pair = [&](Value* by_distance) {
    const Formula row(builder, reshape(builder, iota(builder, query[1]), {query[1], 1}));
    Value* reversed = row.lift(dims(builder, {keys - 1}, {})) - iota(builder, keys);
    return gather(builder, by_distance, row + reversed, by_distance->rank() - 1);
  };
  const auto wide = [&](Value* x) { return Formula(builder, x).widened(); };
  const auto pick = [&](Value* products, std::size_t rows, std::int64_t axis) {
    Value* indices = broadcast(builder, for_each_pair(node.operand(rows)), scores);
    return gather_elements(builder, products, indices, axis);
  };

  Value* sum = nullptr;
  const auto add = [&](Value* term) { sum = sum != nullptr ? wide(sum) + term : term; };
  if (Value* table = node.operand(kPositionKeysOperand)) {
    const Formula queries = wide(transpose(builder, node.operand(0), {0, 2, 1, 3}));
    add(pick(queries.apply(kMatmul, wide(transpose_matrices(builder, table))), kKeyRowsOperand, 3));
  }
  if (Value* table = node.operand(kPositionQueriesOperand)) {
    const Formula columns = wide(transpose(builder, node.operand(1), {0, 2, 3, 1}));
    add(pick(wide(table).apply(kMatmul, columns), kQueryRowsOperand, 2));
  }
  if (sum != nullptr) {
    sum = wide(sum) * node.get(attr::kScale);
  }
  if (Value* bias = node.operand(kDistanceBiasOperand)) {
    add(for_each_pair(bias));
  }
  return sum;
}

Values decompose_relative_attention(Builder& builder, const Node& node) {
  Value* mask = node.operand(kAttentionMaskOperand);
  if (Value* query_mask = node.operand(kQueryMaskOperand)) {
    mask = mask != nullptr ? builder.create(kAnd, {mask, query_mask}) : query_mask;
  }
  Value* bias = node.operand(kAttentionBiasOperand);
  if (Value* positional = positional_scores(builder, node)) {
    Formula kept(builder, positional);
    if (mask != nullptr) {
      kept = kept.lift(builder.create(kSelect, {mask, kept, kept.number(0)}));
    }
    bias = bias != nullptr ? kept + kept.lift(bias).widened() : kept;
  }
  return {builder.create(kAttention,
                         {node.operand(0), node.operand(1), node.operand(2), bias, mask},
                         node.attributes())};
}

constexpr std::array kAttributes{required(attr::kScale), optional(attr::kMaskedScore),
                                 optional(attr::kNanToZero)};

}  // namespace

constexpr Op kRelativeAttention{.name = "relative_attention",
                                .arity = {.required = 3, .most = kDistanceBiasOperand + 1},
                                .attributes = kAttributes,
                                .infer = infer_relative_attention,
                                .decompose = decompose_relative_attention};

bool is_attention(const Node& node) { return node.is_any({&kAttention, &kRelativeAttention}); }

Dim distance_count(const Dim& queries, const Dim& keys) { return max(queries + keys - 1, Dim(0)); }

}  // namespace mxc::ops
