// One head of one sequence: the unit of work that all kinds of attention come down to.
#pragma once

#include <algorithm>
#include <cstdint>

#include "kernels/cpu/simd/attention.h"

namespace mxc::cpu {

constexpr Range overlap(Range a, Range b) {
  const std::int64_t begin = std::max(a.begin, b.begin);
  return {.begin = begin, .end = std::max(begin, std::min(a.end, b.end))};
}

// The element for query i and key j is data[i · query_stride + j · key_stride]. It may be absent.
template <typename T>
struct ScoreGrid {
  // In place if they are contiguous, and otherwise in `buffer`.
  const T* row(std::int64_t query, Range keys, T* buffer) const {
    if (data == nullptr) {
      return nullptr;
    }
    const T* first = data + (query * query_stride) + (keys.begin * key_stride);
    if (key_stride == 1) {
      return first;
    }
    for (std::int64_t key = 0; key < keys.size(); ++key) {
      buffer[key] = first[key * key_stride];
    }
    return buffer;
  }

  const T* data = nullptr;
  std::int64_t query_stride = 0;
  std::int64_t key_stride = 0;
};

// Room for one row of each.
struct TermBuffers {
  float* bias = nullptr;
  std::uint8_t* mask = nullptr;
};

// The bias and the masks.
struct ScoreTerms {
  bool empty() const {
    return bias.data == nullptr && mask.data == nullptr && query_mask.data == nullptr;
  }
  TermRow row(std::int64_t query, Range keys, TermBuffers buffers) const {
    TermRow terms{.mask = mask.row(query, keys, buffers.mask),
                  .masked_score = masked_score,
                  .bias = bias.row(query, keys, buffers.bias)};
    if (query_mask.data != nullptr && query_mask.data[query * query_mask.query_stride] == 0) {
      std::fill_n(buffers.mask, keys.size(), 0);
      terms.mask = buffers.mask;
    }
    return terms;
  }

  ScoreGrid<float> bias;
  ScoreGrid<std::uint8_t> mask;
  ScoreGrid<std::uint8_t> query_mask;
  float masked_score = 0;
};

// A table of positions for one head; see ir/ops/relative_attention.h. It may be absent.
struct PositionTable {
  bool present() const { return by_distance.rows != nullptr; }

  Rows<const float> table;  // Only the rows from the least to the greatest that is reached.
  std::int64_t rows = 0;
  DistanceRows by_distance;
  // For each panel of rows, the distances that may have one of them.
  const Range* distances_of_panel = nullptr;
};

struct Head {
  std::int64_t distance(std::int64_t query, std::int64_t key) const {
    return query - key + key_count - 1;
  }

  Rows<const float> queries;
  Rows<const float> keys;
  Rows<const float> values;
  Rows<float> result;
  std::int64_t query_count = 0;
  std::int64_t key_count = 0;

  ScoreTerms terms;
  // What a survey of the terms found for each panel of queries. Absent if there was none.
  Rows<const KeySpan> spans;

  PositionTable position_keys;
  PositionTable position_queries;
  const float* distance_bias = nullptr;
  bool spans_count_distance_bias = false;
};

// What all heads of a prepared kernel have in common.
struct HeadForm {
  const Simd* simd = nullptr;
  const AttentionRoutines* routines = nullptr;
  float scale = 1;
  float masked_score = 0;
  bool nan_to_zero = false;

  std::int64_t key_features = 0;
  std::int64_t value_features = 0;
  // Upper bounds.
  std::int64_t queries = 0;
  std::int64_t keys = 0;
  std::int64_t position_keys = 0;
  std::int64_t position_queries = 0;
};

}  // namespace mxc::cpu
