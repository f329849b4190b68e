// Attention whose scores also depend on the distance between the query and the key.
#pragma once

#include "ir/builder.h"
#include "ir/ops/attention.h"

namespace mxc::ops {

// relative_attention query[B, S, H, D], key[B, T, H, D], value[B, T, H, E], bias?, mask?,
//                    query_mask?, position_keys[H, R, D]?, key_rows[N]?,
//                    position_queries[H, P, D]?, query_rows[N]?, distance_bias[H, N]?
//                    {scale, masked_score, nan_to_zero} : [B, S, H, E]
//
// Query i and key j are at the distance d = i - j + T - 1, one of N = S + T - 1. In head h,
//
//   product = query[i] · key[j] + query[i] · position_keys[h, key_rows[d]]
//                               + key[j] · position_queries[h, query_rows[d]]
//   scores  = select(mask and query_mask, scale · product + distance_bias[h, d], masked_score)
//             + bias
//
// The rest, and the first five operands, are as in `attention`. An absent term is 0, and an absent
// mask true. query_mask is bool, broadcasts to the scores, and is the same for all keys; with a
// mask that is the same for all queries, it makes an outer product that is never stored.
// A table has the type of the queries, and comes with its rows. Those are i64, and are read as by
// `gather`: a negative one counts from the end, and one out of range is an error.
// distance_bias is f32 for 16-bit queries, and otherwise has their type.
//
// The queries from s to s + n have the distances from s to s + n + T - 1.
extern const Op kRelativeAttention;
inline constexpr std::size_t kQueryMaskOperand = 5;
inline constexpr std::size_t kPositionKeysOperand = 6;
inline constexpr std::size_t kKeyRowsOperand = 7;
inline constexpr std::size_t kPositionQueriesOperand = 8;
inline constexpr std::size_t kQueryRowsOperand = 9;
inline constexpr std::size_t kDistanceBiasOperand = 10;

// Whether the node is an `attention` or a `relative_attention`.
bool is_attention(const Node& node);

// N for so many queries and keys; 0 if there are none of either.
Dim distance_count(const Dim& queries, const Dim& keys);

}  // namespace mxc::ops
