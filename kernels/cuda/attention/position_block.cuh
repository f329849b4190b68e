// The launch before relative attention: the queries times one table of positions, and the keys
// times the other, in f32.
//
// A block takes 64 queries or keys of one head, 16 to a warp, against 32 rows of the table in a
// step. It takes only the steps from the lowest to the highest row that their distances name; the
// other products are neither written nor read.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <limits>

#include "kernels/cuda/attention/attention_arguments.h"
#include "kernels/cuda/attention/layout.cuh"
#include "kernels/cuda/attention/score_terms.cuh"
#include "kernels/cuda/simt/divisor.h"
#include "kernels/cuda/simt/faults.cuh"

namespace mxc::cuda::attention {

inline constexpr int kBlockPositions = kWarps * kWarpQueries;
static_assert(AttentionArguments::Positions::kRowsInStep == kWarpKeys);

struct PositionParameters {
  AttentionArguments arguments;
  int query_blocks = 0;  // The first ones of each head. The others take keys.
  Divisor blocks;        // Of one head.
  Divisor heads;
  bool operands_are_aligned = false;
};

// One thread's part in the work of a block. Shared memory holds a word for each warp, the block's
// queries or keys, and two stages of the table.
template <typename Products>
class PositionBlock {
  using Operands = Products::Operands;
  using Source = Operands::Source;
  static constexpr int kTiles = 128;

 public:
  static constexpr int kSharedBytes =
      kTiles + ((kBlockPositions + (2 * kWarpKeys)) * Operands::kSlotBytes);

  MXC_DEVICE explicit PositionBlock(const PositionParameters& p) : p_(p), a_(p.arguments) {
    const auto [line, block] = p.blocks.divide(block_index());
    line_ = line;
    takes_queries_ = block < p.query_blocks;
    first_ = (takes_queries_ ? block : block - p.query_blocks) * kBlockPositions;
  }

  MXC_DEVICE void run() const {
    const auto [batch, head] = p_.heads.divide(line_);
    Source own(takes_queries_ ? a_.query : a_.key, batch, head, first_, count());
    own.copy_to(own_tile(), p_.operands_are_aligned);
    own.copy_to(own_tile().from(Operands::kSlots), p_.operands_are_aligned);
    if (line_ == 0 && first_ == 0) {
      check_rows();
    }

    const auto [lowest, highest] = rows_in_reach();
    const int begin = lowest - (lowest % kWarpKeys);
    Source table(positions().table, 0, head, begin, positions().table_rows - begin);
    table.copy_to(table_tile(0), p_.operands_are_aligned);
    commit_copies();
    Products products(own_tile().from(warp_index() * kWarpQueries), a_.key.features);
#pragma unroll 1
    for (int row = begin, stage = 0; row <= highest; row += kWarpKeys, stage ^= 1) {
      wait_for_copies<0>();
      // This stage has arrived, and every warp is done with the other one.
      sync_block();
      if (row + kWarpKeys <= highest) {
        table.copy_to(table_tile(stage ^ 1), p_.operands_are_aligned);
        commit_copies();
      }
      if (row == begin) {
        products.begin();
      }
      if (warp_index() * kWarpQueries < count()) {
        write(products.score(table_tile(stage)), row);
      }
    }
  }

 private:
  struct Reach {
    int lowest;
    int highest;
  };

  MXC_DEVICE const AttentionArguments::Positions& positions() const {
    return takes_queries_ ? a_.position_keys : a_.position_queries;
  }
  MXC_DEVICE int queries() const { return static_cast<int>(a_.queries); }
  MXC_DEVICE int keys() const { return static_cast<int>(a_.keys); }
  MXC_DEVICE int length() const { return takes_queries_ ? queries() : keys(); }
  MXC_DEVICE int count() const { return std::min(int{kBlockPositions}, length() - first_); }

  MXC_DEVICE static Operands own_tile() { return Operands(shared_memory() + kTiles); }
  MXC_DEVICE static Operands table_tile(int stage) {
    return own_tile().from(kBlockPositions + (stage * kWarpKeys));
  }

  // Row 0 stands in for one that is out of range.
  MXC_DEVICE int row_of(std::int64_t index) const {
    const std::int64_t row = index < 0 ? index + positions().table_rows : index;
    return row >= 0 && row < positions().table_rows ? static_cast<int>(row) : 0;
  }

  MXC_DEVICE void check_rows() const {
#pragma unroll 1
    for (std::int64_t distance = thread_index(); distance < a_.queries + a_.keys - 1;
         distance += kThreads) {
      const std::int64_t index = load(positions().rows + distance);
      checked_position(index, positions().table_rows, positions().fault);
      store(positions().checked_rows + distance, row_of(index));
    }
  }

  MXC_DEVICE Reach rows_in_reach() const {
    const int nearest = takes_queries_ ? first_ : keys() - first_ - count();
    const int distances = count() + (takes_queries_ ? keys() : queries()) - 1;
    constexpr int kNone = std::numeric_limits<int>::max();
    Reach reach{.lowest = kNone, .highest = 0};
#pragma unroll 1
    for (int i = thread_index(); i < distances; i += kThreads) {
      const int row = row_of(load(positions().rows + nearest + i));
      reach = {.lowest = std::min(reach.lowest, row), .highest = std::max(reach.highest, row)};
    }
    int* const partials = reinterpret_cast<int*>(shared_memory());
    return {.lowest = reduce_block(reach.lowest, Min(), kNone, partials),
            .highest = reduce_block(reach.highest, Max(), 0, partials)};
  }

  MXC_DEVICE void write(const Scores& scores, int first_row) const {
#pragma unroll
    for (int row = 0; row < 2; ++row) {
      const int place = (warp_index() * kWarpQueries) + position_in(quad_index() + (8 * row));
      if (place >= count()) {
        continue;
      }
      float* const target =
          positions().products +
          (((std::int64_t{line_} * length()) + first_ + place) * positions().pitch);
#pragma unroll
      for (int run = 0; run < Scores::kRowSize; run += kKeyRun) {
        Vector<float, kKeyRun> scaled;
#pragma unroll
        for (int i = 0; i < kKeyRun; ++i) {
          scaled[i] = scores.at(row, run + i) * a_.scale;
        }
        store_vector(target + TermRows::key_of(first_row, run), scaled);
      }
    }
  }

  const PositionParameters& p_;
  const AttentionArguments& a_;
  int line_;  // batch · heads + head
  bool takes_queries_;
  int first_;
};

}  // namespace mxc::cuda::attention
