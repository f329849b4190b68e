// The vector routines of attention, as one table for each instruction set and arithmetic.
//
// A *panel* is a matrix of `panel_width` columns, one for each of that many queries. Scores are
// kept as a panel with a row for each key, so the softmax never has to combine the lanes of a
// vector. Columns beyond the last query hold anything, and never reach another column.
#pragma once

#include <array>
#include <cstdint>

#include "kernels/cpu/simd/simd.h"
#include "kernels/cpu/support/range.h"

namespace mxc::cpu {

inline constexpr std::int64_t kWidestPanel = 32;

// The rows of a panel, of which the first `columns` count.
struct Panel {
  float* data = nullptr;
  std::int64_t rows = 0;
  std::int64_t columns = 0;
};

// The softmax of a panel of queries, over the keys so far.
struct alignas(64) RunningSoftmax {
  using Lanes = std::array<float, kWidestPanel>;

  Lanes largest;    // Of the scores, or else the lowest finite float.
  Lanes reference;  // The weights so far are exp(score - reference),
  Lanes total;      // and this is their sum.
  // The mixed values become keep · those so far + gain · those of the latest keys.
  Lanes keep;
  Lanes gain;
};

// Rows that are brought into the cache bit by bit, behind the arithmetic.
struct Lookahead {
  struct Matrix {
    Rows<const float> next;
    std::int64_t rows = 0;
    std::int64_t columns = 0;
  };
  std::array<Matrix, 3> matrices;
};

// c[rows, columns] = a[rows, depth] · panel[depth, columns], in whole vectors.
struct ScoreProduct {
  Rows<const float> a;
  const float* panel = nullptr;
  Rows<float> c;
  std::int64_t rows = 0;
  std::int64_t depth = 0;  // In words.
  std::int64_t columns = 0;
  float late_scale = 1;      // Applies to bf16 only; f32 operands are scaled as they are packed.
  float* largest = nullptr;  // If given, it is raised to the largest of each column.
  Lookahead* lookahead = nullptr;
};

// to[queries, columns] = keep · from + gain · weights[depth, queries]ᵀ · values[depth, columns],
// in whole vectors. Both factors are panels. `from` may be absent, or be `to`.
struct MixProduct {
  const float* weights = nullptr;
  const float* values = nullptr;
  Rows<const float> from;
  Rows<float> to;
  std::int64_t queries = 0;
  std::int64_t depth = 0;  // In words.
  std::int64_t columns = 0;
  const RunningSoftmax* softmax = nullptr;
};

// A score becomes select(mask, score, masked_score) + bias. Absent parts are null.
struct TermRow {
  const std::uint8_t* mask = nullptr;
  float masked_score = 0;
  const float* bias = nullptr;
};

// What a bias and a mask say about the keys. The *offset* of a key is the score that it would have
// if its product were 0.
struct KeySpan {
  Range live;        // Outside, offsets are below the query's largest
  float margin = 0;  // by at least this.
  Range plain;       // These keys are not masked, and have a bias of 0.
};

// The row of a table for each distance. The last one is repeated kWidestPanel more times.
struct DistanceRows {
  const std::int32_t* rows = nullptr;
  // The least row of the vector that starts at each distance. Null unless the rows of every vector
  // differ by less than its length.
  const std::int32_t* least = nullptr;
};

struct AttentionRoutines {
  std::int64_t panel_width;
  std::int64_t word_elements;  // 1 for f32, and 2 for bf16.

  // These two turn floats into words. They return the largest magnitude, or a NaN if they met one.
  // A word holds elements of one row, which are scaled unless they become bf16.
  float (*pack_rows)(Rows<const float> from, std::int64_t rows, std::int64_t columns, float scale,
                     Rows<float> to);
  // A word holds elements of successive rows. Each row of `panels` is a whole panel.
  float (*pack_values)(Rows<const float> from, std::int64_t rows, std::int64_t columns,
                       Rows<float> panels);

  void (*score)(const ScoreProduct& product);
  void (*raise_largest)(Panel scores, float* largest);
  // Turns scores into words of weights, in place. The last keys also normalise the result.
  void (*weigh)(Panel scores, bool is_last, RunningSoftmax& softmax);
  void (*mix)(const MixProduct& product);

  void (*apply_terms)(const TermRow& terms, float* scores, std::int64_t keys);
  // `addends`, if given, are what the scores hold besides the products.
  KeySpan (*survey)(const TermRow& terms, const float* addends, std::int64_t keys);

  // These add a term to each score. That of key j and query i is at the distance first + i - j.
  // products[rows[distance], i], from a panel.
  void (*add_query_products)(Panel scores, std::int64_t first, const std::int32_t* rows,
                             const float* products);
  // products[j, rows[distance]]. The rows of `products` go on for a vector beyond their end.
  void (*add_key_products)(Panel scores, std::int64_t first, DistanceRows rows,
                           Rows<const float> products);
  // bias[distance]
  void (*add_distance_bias)(Panel scores, std::int64_t first, const float* bias);

  // For single queries, in f32. dots[j] = x · matrix[j]
  void (*dot_rows)(const float* x, Rows<const float> matrix, std::int64_t rows,
                   std::int64_t columns, float* dots);
  // sum = Σ weights[j] · matrix[j]
  void (*sum_rows)(const float* weights, Rows<const float> matrix, std::int64_t rows,
                   std::int64_t columns, float* sum);
};

// The arithmetic is kFloat, or kBFloatPairs where `simd` has it.
const AttentionRoutines& attention_routines(const Simd& simd, Arithmetic arithmetic);

}  // namespace mxc::cpu
