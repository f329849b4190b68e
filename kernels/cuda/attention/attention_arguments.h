// One launch of `attention`, as ir/ops/attention.h defines it.
#pragma once

#include <cstdint>
#include <string_view>

#include "ir/kinds.h"

namespace mxc::cuda {

struct AttentionArguments {
  static constexpr std::string_view kName = "attention";
  static constexpr int kMostFeatures = 128;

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

  Heads query = {};
  Heads key = {};
  Heads value = {};
  Term bias = {};
  Term mask = {};
  void* result = nullptr;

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
