// Attention on sequences of different lengths, which lie one after another with no padding.
#pragma once

#include <cstdint>
#include <span>

#include "ir/ops/attention.h"

namespace mxc::attr {
inline constexpr AttributeKey<Dim> kLongest{"longest"};
}  // namespace mxc::attr

namespace mxc::ops {

// packed_attention query[N, H, D], key[M, G, D], value[M, G, E], query_starts, key_starts,
//                  bias[M]?, mask[M]? {longest, scale, masked_score, nan_to_zero} : [N, H, E]
//
// For each sequence b, `attention` of the queries from query_starts[b] up to query_starts[b + 1]
// to the keys and values from key_starts[b] up to key_starts[b + 1]. The bias and the mask have one
// element for each key, and the types that `attention` takes. Queries with no keys give zeros.
//
// Both starts are i64 [B + 1]. It is an error unless they begin at 0, end at N or M, and rise by
// 0 to `longest` at each step. So `longest` bounds a back end's scratch memory and its grid.
extern const Op kPackedAttention;
inline constexpr std::size_t kQueryStartsOperand = 3;
inline constexpr std::size_t kKeyStartsOperand = 4;
inline constexpr std::size_t kPackedBiasOperand = 5;
inline constexpr std::size_t kPackedMaskOperand = 6;

// Raises that error, for starts that should divide `rows` rows.
void check_starts(std::span<const std::int64_t> starts, std::int64_t rows, std::int64_t longest);

}  // namespace mxc::ops
