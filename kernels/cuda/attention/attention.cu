// Attention in one pass over the keys, after FlashAttention-2 (Dao, 2023).
//
// Tiling. A block of four warps works on one head. A warp takes 16 queries against 32 keys in a
// step, and keeps its scores, weights and sums in registers. The warps lie 4 × 1, 2 × 2 or 1 × 4
// over queries × keys: a small problem gets more blocks of fewer queries, whose warps share out the
// keys and add up their sums at the end. The keys and values of the next step are copied to shared
// memory during this one. Heads are padded there to 32, 64 or 128 features. The sizes are reasoned,
// not measured.
//
// Limits. Heads have at most 128 features. There are under 2³⁰ queries and keys, and 2³¹ blocks.
// Weights are rounded to the operands' type for the second product, and divided by their total
// after it. So values above the largest f32 over the number of keys may overflow, and an infinite
// value whose weight rounds to 0 gives NaN.
#include <algorithm>
#include <limits>

#include "kernels/cuda/attention/attention_arguments.h"
#include "kernels/cuda/attention/block.cuh"
#include "kernels/cuda/attention/products.cuh"
#include "kernels/cuda/device/queue.h"

namespace mxc::cuda {
namespace attention {
namespace {

// The second bound allows a thread 168 or 255 registers, which it needs to spill none.
template <typename Products>
__global__ void __launch_bounds__(kThreads, Products::kWidth <= 64 ? 3 : 2)
    flash_attention(const __grid_constant__ Parameters p) {
  Block<Products>(p).run();
}

bool has_whole_chunks(const AttentionArguments::Heads& x, int element_bytes) {
  const auto is_whole = [&](std::int64_t n) { return n * element_bytes % kVectorBytes == 0; };
  return is_aligned(x.data, kVectorBytes) && is_whole(x.batch_stride) &&
         is_whole(x.position_stride) && is_whole(x.head_stride) && is_whole(x.features);
}

bool has_runs(const AttentionArguments::Term& term, std::int64_t element_bytes) {
  return term.key_stride == 1 && is_aligned(term.data, kKeyRun * element_bytes) &&
         term.batch_stride % kKeyRun == 0 && term.head_stride % kKeyRun == 0 &&
         term.query_stride % kKeyRun == 0;
}

std::int64_t query_blocks(const AttentionArguments& a, int key_warps) {
  return (a.queries + block_queries(key_warps) - 1) / block_queries(key_warps);
}

// Warps that share their keys fetch them once, so they share them out only if multiprocessors or
// warps would otherwise be idle.
template <typename Products>
int choose_key_warps(const AttentionArguments& a, const DeviceLimits& limits) {
  constexpr int kMostSharedBytes = 99 * 1024;
  int key_warps = 1;
  while (key_warps < kWarps && a.keys > std::int64_t{key_warps} * kWarpKeys &&
         SharedLayout<Products>::bytes(2 * key_warps, a.keys) <= kMostSharedBytes &&
         (a.queries <= block_queries(2 * key_warps) ||
          a.batches * a.heads * query_blocks(a, key_warps) < limits.multiprocessors)) {
    key_warps *= 2;
  }
  return key_warps;
}

template <typename Products>
void launch(const AttentionArguments& a, Queue& queue) {
  constexpr int kBytes = sizeof(typename Products::Element);
  const int key_warps = choose_key_warps<Products>(a, queue.limits());
  const Parameters parameters{
      .arguments = a,
      .key_warps = key_warps,
      .query_blocks = Divisor(static_cast<int>(query_blocks(a, key_warps))),
      .heads = Divisor(static_cast<int>(a.heads)),
      .heads_in_group = Divisor(static_cast<int>(a.heads / a.groups)),
      .undefined_weight =
          a.nan_to_zero || a.keys == 0 ? 0.0f : std::numeric_limits<float>::quiet_NaN(),
      .operands_are_aligned = has_whole_chunks(a.query, kBytes) &&
                              has_whole_chunks(a.key, kBytes) && has_whole_chunks(a.value, kBytes),
      .bias_has_runs = has_runs(a.bias, a.bias_dtype == DType::kF32 ? 4 : 2),
      .mask_has_runs = has_runs(a.mask, 1),
      .result_has_runs = a.value.features % kOutputRun == 0 &&
                         is_aligned(a.result, std::int64_t{kOutputRun} * kBytes)};
  queue.launch(flash_attention<Products>,
               {.blocks = a.batches * a.heads * query_blocks(a, key_warps),
                .threads = kThreads,
                .shared_bytes = SharedLayout<Products>::bytes(key_warps, a.keys)},
               parameters);
}

template <int kWidth>
void launch_padded(const AttentionArguments& a, Queue& queue) {
  if (a.dtype == DType::kF16) {
    launch<TensorProducts<Half, kWidth>>(a, queue);
  } else if (a.dtype == DType::kBF16) {
    launch<TensorProducts<BFloat, kWidth>>(a, queue);
  } else if (a.tf32) {
    launch<TensorProducts<Tf32, kWidth>>(a, queue);
  } else {
    launch<FloatProducts<kWidth>>(a, queue);
  }
}

}  // namespace
}  // namespace attention

void enqueue(const AttentionArguments& arguments, Queue& queue) {
  constexpr std::int64_t kCountLimit = std::int64_t{1} << 30;
  const int features = std::max(arguments.key.features, arguments.value.features);
  require_fits(arguments.queries < kCountLimit, "the number of queries");
  require_fits(arguments.keys < kCountLimit, "the number of keys");
  require_fits(arguments.heads < kCountLimit, "the number of heads");
  require_fits(features <= AttentionArguments::kMostFeatures, "the size of a head");
  if (features <= 32) {
    attention::launch_padded<32>(arguments, queue);
  } else if (features <= 64) {
    attention::launch_padded<64>(arguments, queue);
  } else {
    attention::launch_padded<AttentionArguments::kMostFeatures>(arguments, queue);
  }
}

}  // namespace mxc::cuda
