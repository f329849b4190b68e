// The work of one block of attention.cu: a tile of the queries of one head, against all its keys.
//
// A step's products are left out if that changes no result: the bias or the mask puts each score so
// far below the largest yet in its row that its weight is 0, however large the operands let the
// product be; and the values are finite, since 0 · inf is NaN.
#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <type_traits>

#include "kernels/cuda/attention/attention_arguments.h"
#include "kernels/cuda/attention/layout.cuh"
#include "kernels/cuda/attention/online_softmax.cuh"
#include "kernels/cuda/attention/score_terms.cuh"
#include "kernels/cuda/attention/task.cuh"
#include "kernels/cuda/simt/divisor.h"

namespace mxc::cuda::attention {

inline constexpr int kOutputRun = 4;  // Elements in one store of the result.

struct Parameters {
  AttentionArguments arguments;
  int key_warps = 1;
  Divisor query_blocks;  // Of one head.
  Divisor heads;
  Divisor heads_in_group;
  float inverse_keys = 1;  // A power of two, at most 1 over the number of keys.
  bool has_distance_terms = false;
  bool operands_are_aligned = false;
  bool bias_has_runs = false;
  bool mask_has_runs = false;
  bool result_has_runs = false;
};

constexpr int block_queries(int key_warps) { return kWarps * kWarpQueries / key_warps; }

// Shared memory holds, in this order:
//   a magnitude from each warp, for each of the two stages
//   the task
//   the state of each warp's rows
//   the queries, and two stages with a tile of keys and one of values for each key warp; at the
//   end, each warp's sums take their place
template <typename Products>
struct SharedLayout {
  using Operands = Products::Operands;

  static constexpr int kTask = 64;
  static constexpr int kStates = 128;
  static constexpr int kTiles = kStates + (kWarps * kWarpQueries * sizeof(RowState));
  // The padding gives the quads that store together different banks.
  static constexpr int kSumsPitch = Products::kWidth + (kQuadSize * Products::kColumnRun);

  static constexpr int query_slots(int key_warps) {
    return std::max(block_queries(key_warps), int{Operands::kSlots});
  }
  static constexpr int stage_slots(int key_warps) { return 2 * kWarpKeys * key_warps; }

  static constexpr int bytes(int key_warps, std::int64_t keys) {
    const int stages = keys > std::int64_t{kWarpKeys} * key_warps ? 2 : 1;
    const int slots = query_slots(key_warps) + (stages * stage_slots(key_warps));
    return kTiles + std::max<int>(slots * Operands::kSlotBytes,
                                  sizeof(float) * kWarps * kWarpQueries * kSumsPitch);
  }
};

// One thread's part in the work of a block.
template <typename Products>
class Block {
 public:
  MXC_DEVICE explicit Block(const Parameters& p)
      : p_(p),
        a_(p.arguments),
        key_warp_(warp_index() & (p.key_warps - 1)),
        query_warp_(warp_index() >> (p.key_warps / 2)) {
    if (thread_index() == 0) {
      share_task();
    }
    sync_block();
    keys_ = load(&shared_task()->keys);
  }

  MXC_DEVICE void run() {
    if (first_query() >= query_end()) {
      return;
    }
    if (keys() > 0) {
      attend();
    }
    normalize();
    write_result();
  }

 private:
  using T = Products::Element;
  using Operands = Products::Operands;
  using Source = Operands::Source;
  using Sums = Products::Sums;
  using Shared = SharedLayout<Products>;

  // The loop over the keys has no registers to spare for the task, or for what follows from it.
  MXC_DEVICE static Task* shared_task() {
    return reinterpret_cast<Task*>(shared_memory() + Shared::kTask);
  }
  MXC_DEVICE void share_task() const {
    const auto [batch_and_head, block] = p_.query_blocks.divide(block_index());
    const auto [own_batch, own_head] = p_.heads.divide(batch_and_head);
    const Task task = find_task(a_, own_batch, own_head, block, block_queries(p_.key_warps));
    store(&shared_task()->batch, task.batch);
    store(&shared_task()->head, task.head);
    store(&shared_task()->first_query, task.first_query);
    store(&shared_task()->query_end, task.query_end);
    store(&shared_task()->first_key, task.first_key);
    store(&shared_task()->keys, task.keys);
  }
  MXC_DEVICE static int batch() { return load(&shared_task()->batch); }
  MXC_DEVICE static int head() { return load(&shared_task()->head); }
  MXC_DEVICE static int first_query() { return load(&shared_task()->first_query); }
  MXC_DEVICE static int query_end() { return load(&shared_task()->query_end); }
  MXC_DEVICE static int first_key() { return load(&shared_task()->first_key); }
  MXC_DEVICE int keys() const { return keys_; }
  MXC_DEVICE int warp_query() const { return first_query() + (query_warp_ * kWarpQueries); }

  // The largest weight. It is so small that no sum overflows, which one of halves cannot anyway.
  MXC_DEVICE float unit_weight() const { return std::is_same_v<T, Half> ? 1.0f : p_.inverse_keys; }

  MXC_DEVICE static Operands query_tile() { return Operands(shared_memory() + Shared::kTiles); }
  MXC_DEVICE Operands key_tile(int stage, int key_warp) const {
    return query_tile().from(Shared::query_slots(p_.key_warps) +
                             (stage * Shared::stage_slots(p_.key_warps)) +
                             Shared::stage_slots(key_warp));
  }
  MXC_DEVICE Operands value_tile(int stage, int key_warp) const {
    return key_tile(stage, key_warp).from(kWarpKeys);
  }
  MXC_DEVICE static std::uint32_t* magnitudes(int stage) {
    return reinterpret_cast<std::uint32_t*>(shared_memory()) + (std::ptrdiff_t{stage} * kWarps);
  }
  MXC_DEVICE static RowState* state(int warp, int slot) {
    return reinterpret_cast<RowState*>(shared_memory() + Shared::kStates) +
           ((warp * kWarpQueries) + slot);
  }
  MXC_DEVICE static float* sums_row(int warp, int slot) {
    return reinterpret_cast<float*>(shared_memory() + Shared::kTiles) +
           (((warp * kWarpQueries) + slot) * Shared::kSumsPitch);
  }

  // The last query stands in for those beyond it.
  MXC_DEVICE std::array<int, 2> own_queries() const {
    const auto query = [&](int slot) {
      return std::min(warp_query() + position_in(slot), query_end() - 1);
    };
    return {query(quad_index()), query(quad_index() + 8)};
  }

  MXC_DEVICE TermRows rows_of(const AttentionArguments::Term& term, bool has_runs) const {
    return {term,       has_runs && first_key() % kKeyRun == 0, batch(), head(), own_queries(),
            first_key()};
  }

  MXC_DEVICE void fetch_queries() const {
    Source source(a_.query, batch(), head(), first_query(),
                  std::min(block_queries(p_.key_warps), query_end() - first_query()));
#pragma unroll 1
    for (int slot = 0; slot < Shared::query_slots(p_.key_warps); slot += Operands::kSlots) {
      source.copy_to(query_tile().from(slot), p_.operands_are_aligned);
    }
  }

  MXC_DEVICE void fetch_stage(int stage, Source& key_source, Source& value_source) const {
#pragma unroll 1
    for (int warp = 0; warp < p_.key_warps; ++warp) {
      key_source.copy_to(key_tile(stage, warp), p_.operands_are_aligned);
      value_source.copy_to(value_tile(stage, warp), p_.operands_are_aligned);
    }
    commit_copies();
  }

  // Relative attention is never packed, so the lengths are those of the arguments.
  MXC_DEVICE void add_distance_terms(ScoreTerms& terms, int first) const {
    const int last_key = static_cast<int>(a_.keys) - 1;
    const std::array queries = own_queries();
    const int own_head = head();
    const std::int64_t head_of_all = (batch() * a_.heads) + own_head;
    const auto add = [&](const auto& term) {
      terms.add_to_seen(queries, first, last_key + 1, [&](int query, int key) {
        return load(term(query, key, query - key + last_key));
      });
    };
    const auto product = [&](const AttentionArguments::Positions& positions, std::int64_t length,
                             int position, int distance) {
      const std::int64_t line = (head_of_all * length) + position;
      return positions.products + (line * positions.pitch) +
             load(positions.checked_rows + distance);
    };
    if (a_.position_keys.rows != nullptr) {
      add([&](int query, int /*key*/, int distance) {
        return product(a_.position_keys, a_.queries, query, distance);
      });
    }
    if (a_.position_queries.rows != nullptr) {
      add([&](int /*query*/, int key, int distance) {
        return product(a_.position_queries, a_.keys, key, distance);
      });
    }
    if (a_.distance_bias != nullptr) {
      add([&](int /*query*/, int /*key*/, int distance) {
        return a_.distance_bias + (own_head * a_.distance_head_stride) + distance;
      });
    }
  }

  MXC_DEVICE ScoreTerms read_terms(int first) const {
    ScoreTerms terms;
    if (a_.bias.data != nullptr) {
      const TermRows bias = rows_of(a_.bias, p_.bias_has_runs);
      if (sizeof(T) == sizeof(float) || a_.bias_dtype == DType::kF32) {
        terms.add_bias<float>(bias, first, keys());
      } else {
        terms.add_bias<T>(bias, first, keys());
      }
    }
    if (a_.mask.data != nullptr) {
      terms.hide_keys(rows_of(a_.mask, p_.mask_has_runs), first, keys());
    }
    if (a_.query_mask.data != nullptr) {
      terms.hide_queries(rows_of(a_.query_mask, false));
    }
    if (a_.mask.data != nullptr || a_.query_mask.data != nullptr) {
      terms.add_to_hidden(a_.masked_score);
    }
    if (p_.has_distance_terms) {
      add_distance_terms(terms, first);
    }
    if (first + kWarpKeys > keys()) {
      terms.end_at(first, keys());
    }
    return terms;
  }

  // A warp that hopes to skip a stage tells the others the largest magnitude in what it copied.
  // Any other warp says NaN, which stops them all: so an ordinary step pays for no scan.
  MXC_DEVICE void vote(int stage, bool hopes_to_skip, std::uint32_t query_magnitude) const {
    std::uint32_t magnitude = ~0U;
    if (hopes_to_skip) {
      magnitude = key_tile(stage, 0).own_magnitude(Shared::stage_slots(p_.key_warps));
      magnitude = reduce_lanes(std::max(magnitude, query_magnitude), Max());
    }
    if (lane_index() == 0) {
      store(magnitudes(stage) + warp_index(), magnitude);
    }
  }

  // A bound on |scale · query · key| in the stage, with a factor of 2 for rounding. It is finite
  // only if the queries, keys and values are, and no product can overflow.
  MXC_DEVICE float reach(int stage) const {
    const auto votes = load_vector<kWarps>(magnitudes(stage));
    const float largest = Operands::number_of(std::max({votes[0], votes[1], votes[2], votes[3]}));
    return largest * largest * static_cast<float>(2 * a_.key.features) * fabsf(a_.scale);
  }

  MXC_DEVICE void attend() {
    const int group = p_.heads_in_group.divide(head()).quotient;
    Source key_source(a_.key, batch(), group, first_key(), keys());
    Source value_source(a_.value, batch(), group, first_key(), keys());
    fetch_queries();
    fetch_stage(0, key_source, value_source);

    const int stage_keys = p_.key_warps * kWarpKeys;
    const bool may_skip =
        (a_.bias.data != nullptr || a_.mask.data != nullptr || a_.distance_bias != nullptr) &&
        keys() > stage_keys;
    Products products(query_tile().from(query_warp_ * kWarpQueries), a_.key.features);
    std::uint32_t query_magnitude = 0;
    const int warp_keys = warp_query() < query_end() ? keys() : 0;

#pragma unroll 1
    for (int first = 0, stage = 0; first < keys(); first += stage_keys, stage ^= 1) {
      const int warp_key = first + (key_warp_ * kWarpKeys);
      const bool is_idle = warp_key >= warp_keys;
      const ScoreTerms terms = is_idle ? ScoreTerms() : read_terms(warp_key);
      wait_for_copies<0>();
      bool hopes_to_skip = false;
      if (may_skip) {
        if (first == 0) {
          query_magnitude = query_tile().own_magnitude(Shared::query_slots(p_.key_warps));
        }
        hopes_to_skip = is_idle || softmax_.ignores(terms.samples(), 0);
        vote(stage, hopes_to_skip, query_magnitude);
      }
      // This stage has arrived, and every warp is done with the other one.
      sync_block();
      if (first + stage_keys < keys()) {
        fetch_stage(stage ^ 1, key_source, value_source);
      }
      if (first == 0) {
        products.begin();
      }
      if (is_idle || (hopes_to_skip && softmax_.ignores(terms.peaks(), reach(stage)))) {
        continue;
      }
      Scores scores = products.score(key_tile(stage, key_warp_));
      terms.apply(a_.scale, scores);
      softmax_.weigh(scores, sums_, unit_weight());
      Products::mix(scores, value_tile(stage, key_warp_), sums_);
    }
  }

  // Leaves each warp's part of the result in shared memory.
  MXC_DEVICE void normalize() const {
    const std::array own{softmax_.state(0), softmax_.state(1)};
    if (index_in_quad() == 0) {
      store(state(warp_index(), quad_index()), own[0]);
      store(state(warp_index(), quad_index() + 8), own[1]);
    }
    sync_block();
    // Of each key, in a row that has no softmax.
    const float undefined_weight =
        a_.nan_to_zero || keys() == 0 ? 0.0f : std::numeric_limits<float>::quiet_NaN();
#pragma unroll
    for (int row = 0; row < 2; ++row) {
      const int slot = quad_index() + (8 * row);
      RowState whole;
#pragma unroll 1
      for (int warp = 0; warp < p_.key_warps; ++warp) {
        whole = merge(whole, load(state(warp_index() - key_warp_ + warp, slot)));
      }
      const float factor =
          whole.total > 0 ? decay(own[row].largest, whole.largest) / (whole.total * unit_weight())
                          : undefined_weight;
#pragma unroll
      for (int run = 0; run < Sums::kRowSize; run += Products::kColumnRun) {
        Vector<float, Products::kColumnRun> part;
#pragma unroll
        for (int i = 0; i < Products::kColumnRun; ++i) {
          part[i] = sums_.at(row, run + i) * factor;
        }
        const int column = (run * kQuadSize) + (index_in_quad() * Products::kColumnRun);
        store_vector(sums_row(warp_index(), slot) + column, part);
      }
    }
    sync_block();
  }

  // The sum of the parts that the warps from `first_warp` on have left for one query.
  MXC_DEVICE Vector<float, kOutputRun> add_parts(int first_warp, int slot, int column) const {
    auto total = load_vector<kOutputRun>(sums_row(first_warp, slot) + column);
#pragma unroll 1
    for (int warp = 1; warp < p_.key_warps; ++warp) {
      const auto part = load_vector<kOutputRun>(sums_row(first_warp + warp, slot) + column);
#pragma unroll
      for (int i = 0; i < kOutputRun; ++i) {
        total[i] += part[i];
      }
    }
    return total;
  }

  MXC_DEVICE void write_result() const {
    constexpr int kRuns = Products::kWidth / kOutputRun;
    const int features = a_.value.features;
    const int column = thread_index() % kRuns * kOutputRun;
    T* const first = static_cast<T*>(a_.result) +
                     ((((batch() * a_.queries) * a_.heads) + head()) * features) + column;
#pragma unroll 1
    for (int slot = thread_index() / kRuns; slot < block_queries(p_.key_warps);
         slot += kThreads / kRuns) {
      const int query = first_query() + position_in(slot);
      if (query >= query_end() || column >= features) {
        continue;
      }
      const auto run = add_parts(slot / kWarpQueries * p_.key_warps, slot % kWarpQueries, column);
      T* const target = first + (query * a_.heads * features);
      if (p_.result_has_runs) {
        store_floats(target, run);
        continue;
      }
#pragma unroll
      for (int i = 0; i < kOutputRun; ++i) {
        if (column + i < features) {
          store(target + i, from_float<T>(run[i]));
        }
      }
    }
  }

  const Parameters& p_;
  const AttentionArguments& a_;
  int keys_;
  int key_warp_;
  int query_warp_;
  OnlineSoftmax softmax_;
  Sums sums_;
};

}  // namespace mxc::cuda::attention
