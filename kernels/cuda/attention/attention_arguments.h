// `attention`, `packed_attention` or `relative_attention`, as ir/ops/ defines them.
#pragma once

#include <cstdint>
#include <string_view>

#include "ir/kinds.h"
#include "kernels/cuda/fault.h"

namespace mxc::cuda {

struct AttentionArguments {
  static constexpr std::string_view kName = "attention";
  static constexpr int kMostFeatures = 128;
  static constexpr std::int64_t kMostPositions = (1 << 30) - 1;  // Or heads, or sequences.

  // A view [batch, position, head, feature] with contiguous features. Strides count elements.
  struct Heads {
    const void* data = nullptr;
    std::int64_t batch_stride = 0;
    std::int64_t position_stride = 0;
    std::int64_t head_stride = 0;
    int features = 0;
  };

  // A view [batch, head, query, key].
  struct Term {
    const void* data = nullptr;  // Null if there is none.
    std::int64_t batch_stride = 0;
    std::int64_t head_stride = 0;
    std::int64_t query_stride = 0;
    std::int64_t key_stride = 0;
  };

  // Sequences that lie one after another. The views then have one batch that holds them all.
  struct Packing {
    const std::int64_t* query_starts = nullptr;  // Null if they are not packed.
    const std::int64_t* key_starts = nullptr;
    std::int64_t sequences = 0;  // At least 1.
    std::int64_t longest = 0;
    FaultSite fault = {};
  };

  // A table of positions, whose products with the queries or with the keys go into the scores.
  struct Positions {
    static constexpr int kRowsInStep = 32;

    Heads table = {};
    int table_rows = 0;
    const std::int64_t* rows = nullptr;  // One for each distance; null if there is no table.
    FaultSite fault = {};
    // Scratch memory, which a first launch fills.
    int* checked_rows = nullptr;  // The rows, each from 0 to below the pitch.
    float* products = nullptr;    // [batch, head, query or key, pitch], times the scale.
    int pitch = 0;                // Whole steps that hold the table's rows; at least one.
  };

  Heads query = {};
  Heads key = {};
  Heads value = {};
  Term bias = {};
  Term mask = {};
  void* result = nullptr;

  Packing packing = {};

  Term query_mask = {};
  Positions position_keys = {};
  Positions position_queries = {};
  const float* distance_bias = nullptr;  // [head, distance], or null.
  std::int64_t distance_head_stride = 0;

  std::int64_t batches = 0;
  std::int64_t queries = 0;
  std::int64_t keys = 0;
  std::int64_t heads = 0;
  std::int64_t groups = 0;

  float scale = 1;
  float masked_score = 0;
  bool nan_to_zero = false;
  DType dtype = DType::kF32;
  DType bias_dtype = DType::kF32;  // Either f32 or `dtype`.
  bool tf32 = false;               // Whether f32 operands go to the tensor cores.
};

class Queue;
void enqueue(const AttentionArguments& arguments, Queue& queue);

}  // namespace mxc::cuda
