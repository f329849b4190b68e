// Attention in one pass over the keys, after FlashAttention-2 (Dao, 2023).
//
// Tiling. A block of four warps works on one head. A warp takes 16 queries against 32 keys in a
// step, and keeps its scores, weights and sums in registers. The warps lie 4 × 1, 2 × 2 or 1 × 4
// over queries × keys: a small problem gets more blocks of fewer queries, whose warps share out the
// keys and add up their sums at the end. The keys and values of the next step are copied to shared
// memory during this one. Heads are padded there to 32, 64 or 128 features. The sizes are reasoned,
// not measured.
//
// Packed sequences differ only in how a block finds its queries and keys: see task.cuh. The
// products with tables of positions take a launch before this one: see position_block.cuh.
//
// Limits. Heads have at most 128 features. There are under 2³⁰ queries and keys, and 2³¹ blocks.
// Weights are rounded to the operands' type for the second product, and divided by their total
// after it. So an infinite value whose weight rounds to 0 gives NaN.
#include <algorithm>
#include <bit>

#include "kernels/cuda/attention/attention_arguments.h"
#include "kernels/cuda/attention/block.cuh"
#include "kernels/cuda/attention/position_block.cuh"
#include "kernels/cuda/attention/products.cuh"
#include "kernels/cuda/attention/task.cuh"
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

template <typename Products>
__global__ void __launch_bounds__(kThreads, 2)
    position_products(const __grid_constant__ PositionParameters p) {
  PositionBlock<Products>(p).run();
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

std::int64_t parts_of(std::int64_t whole, std::int64_t size) { return (whole + size - 1) / size; }

// The most that a sequence can have.
std::int64_t most_keys(const AttentionArguments& a) {
  return is_packed(a) ? std::min(a.keys, a.packing.longest) : a.keys;
}

// Warps that share their keys fetch them once, so they share them out only if multiprocessors or
// warps would otherwise be idle. Packed sequences are taken to be of equal lengths.
template <typename Products>
int choose_key_warps(const AttentionArguments& a, const DeviceLimits& limits) {
  constexpr int kMostSharedBytes = 99 * 1024;
  const std::int64_t sequences = is_packed(a) ? a.packing.sequences : 1;
  const std::int64_t queries = parts_of(a.queries, sequences);
  const std::int64_t keys = parts_of(a.keys, sequences);
  int key_warps = 1;
  while (key_warps < kWarps && keys > std::int64_t{key_warps} * kWarpKeys &&
         SharedLayout<Products>::bytes(2 * key_warps, most_keys(a)) <= kMostSharedBytes &&
         (queries <= block_queries(2 * key_warps) ||
          a.batches * sequences * a.heads * parts_of(queries, block_queries(key_warps)) <
              limits.multiprocessors)) {
    key_warps *= 2;
  }
  return key_warps;
}

template <typename Products>
void launch_position_products(const AttentionArguments& a, Queue& queue) {
  constexpr int kBytes = sizeof(typename Products::Element);
  const auto blocks_for = [](const AttentionArguments::Positions& positions, std::int64_t length) {
    return positions.rows != nullptr ? static_cast<int>(parts_of(length, kBlockPositions)) : 0;
  };
  const int query_blocks = blocks_for(a.position_keys, a.queries);
  const int blocks = query_blocks + blocks_for(a.position_queries, a.keys);
  if (blocks == 0 || a.keys == 0) {
    return;
  }
  queue.launch(position_products<Products>,
               {.blocks = a.batches * a.heads * blocks,
                .threads = kThreads,
                .shared_bytes = PositionBlock<Products>::kSharedBytes},
               {.arguments = a,
                .query_blocks = query_blocks,
                .blocks = Divisor(blocks),
                .heads = Divisor(static_cast<int>(a.heads)),
                .operands_are_aligned = has_whole_chunks(a.query, kBytes) &&
                                        has_whole_chunks(a.key, kBytes) &&
                                        has_whole_chunks(a.position_keys.table, kBytes) &&
                                        has_whole_chunks(a.position_queries.table, kBytes)});
}

template <typename Products>
void launch(const AttentionArguments& a, Queue& queue) {
  constexpr int kBytes = sizeof(typename Products::Element);
  launch_position_products<Products>(a, queue);
  const int key_warps = choose_key_warps<Products>(a, queue.limits());
  const std::int64_t query_blocks = count_query_blocks(a, block_queries(key_warps));
  const Parameters parameters{
      .arguments = a,
      .key_warps = key_warps,
      .query_blocks = Divisor(static_cast<int>(query_blocks)),
      .heads = Divisor(static_cast<int>(a.heads)),
      .heads_in_group = Divisor(static_cast<int>(a.heads / a.groups)),
      .inverse_keys = 1.0f / static_cast<float>(std::bit_ceil<std::uint64_t>(most_keys(a))),
      .has_distance_terms = a.position_keys.rows != nullptr || a.position_queries.rows != nullptr ||
                            a.distance_bias != nullptr,
      .operands_are_aligned = has_whole_chunks(a.query, kBytes) &&
                              has_whole_chunks(a.key, kBytes) && has_whole_chunks(a.value, kBytes),
      .bias_has_runs = has_runs(a.bias, a.bias_dtype == DType::kF32 ? 4 : 2),
      .mask_has_runs = has_runs(a.mask, 1),
      .result_has_runs = a.value.features % kOutputRun == 0 &&
                         is_aligned(a.result, std::int64_t{kOutputRun} * kBytes)};
  queue.launch(flash_attention<Products>,
               {.blocks = a.batches * a.heads * query_blocks,
                .threads = kThreads,
                .shared_bytes = SharedLayout<Products>::bytes(key_warps, most_keys(a))},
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
  constexpr std::int64_t kMost = AttentionArguments::kMostPositions;
  const int features = std::max(arguments.key.features, arguments.value.features);
  require_fits(arguments.queries <= kMost, "the number of queries");
  require_fits(arguments.keys <= kMost, "the number of keys");
  require_fits(arguments.heads <= kMost, "the number of heads");
  require_fits(arguments.packing.sequences <= kMost, "the number of sequences");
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
