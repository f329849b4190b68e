// Where attention keeps its operands in shared memory, and its scores in registers.
#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <cstddef>
#include <cstdint>

#include "kernels/cuda/attention/attention_arguments.h"
#include "kernels/cuda/simt/collectives.cuh"
#include "kernels/cuda/simt/numbers.cuh"

namespace mxc::cuda::attention {

inline constexpr int kWarps = 4;
inline constexpr int kThreads = kWarps * kWarpSize;
// A warp takes this many queries against this many keys in one step.
inline constexpr int kWarpQueries = 16;
inline constexpr int kWarpKeys = 32;

// The four lanes of a quad share two rows of each matrix that their warp holds.
inline constexpr int kQuadSize = 4;
MXC_DEVICE int quad_index() { return lane_index() >> 2; }
MXC_DEVICE int index_in_quad() { return lane_index() & 3; }

// A lane's share of a matrix of 16 rows, as the tensor cores leave it: block j has the columns
// 8j + 2 · index_in_quad() and the next, of the rows quad_index() and quad_index() + 8.
template <int kColumns>
struct WarpMatrix {
  static constexpr int kRowSize = kColumns / kQuadSize;

  MXC_DEVICE float& at(int row, int i) { return blocks[i / 2][(2 * row) + (i % 2)]; }
  MXC_DEVICE float at(int row, int i) const { return blocks[i / 2][(2 * row) + (i % 2)]; }

  std::array<Accumulator<float>, kColumns / 8> blocks = {};
};
using Scores = WarpMatrix<kWarpKeys>;

// Positions lie shuffled in each 16 slots of a tile: slot 8j + 2c + i has position 4c + 2j + i.
// The products know only slots. So a lane's scores come in runs of four neighbouring keys, for
// which it reads the bias and the mask as vectors.
inline constexpr int kKeyRun = 4;
MXC_DEVICE int position_in(int slot) {
  return (slot & ~14) | ((slot & 6) << 1) | ((slot & 8) >> 2);
}

// Slots of kWidth elements in shared memory. The 16-byte chunks of each slot are swizzled, so that
// the same chunk of eight neighbouring slots covers all banks.
template <typename T, int kWidth>
class Tile {
 public:
  static constexpr int kSlotBytes = kWidth * sizeof(T);
  static constexpr int kChunks = kSlotBytes / kVectorBytes;
  static constexpr int kChunkSize = kVectorSize<T>;
  // The block fills this many slots in one call.
  static constexpr int kSlots = kWarpKeys;

  MXC_DEVICE explicit Tile(std::byte* data) : data_(data) {}

  // The slot is a multiple of 8.
  MXC_DEVICE Tile from(int slot) const { return Tile(data_ + (std::ptrdiff_t{slot} * kSlotBytes)); }

  MXC_DEVICE T* chunk(int slot, int index) const {
    const int swizzle = kChunks >= 8 ? slot & 7 : (slot >> 1) & 3;
    return reinterpret_cast<T*>(data_ + ((slot * kSlotBytes) + ((index ^ swizzle) * kVectorBytes)));
  }

  // This thread's share of the rows of one head that are still to be copied.
  class Source {
   public:
    MXC_DEVICE Source(const AttentionArguments::Heads& x, int batch, int head, int first, int rows)
        : next_(static_cast<const T*>(x.data) + (batch * x.batch_stride) + (head * x.head_stride) +
                ((first + position_in(own_slot())) * x.position_stride) +
                (own_chunk() * kChunkSize)),
          stride_(x.position_stride),
          features_(x.features - (own_chunk() * kChunkSize)),
          rows_(features_ > 0 ? rows - position_in(own_slot()) : 0) {}

    // Starts to copy the next kSlots rows, with zeros beyond the last row and the last feature.
    // The rows are aligned if they consist of whole, aligned chunks.
    MXC_DEVICE void copy_to(const Tile& tile, bool is_aligned) {
      if (is_aligned) {
#pragma unroll
        for (int slot = 0; slot < kSlots; slot += kSlotsAtOnce) {
          const int row = position_in(slot);
          copy_async<kVectorBytes>(tile.chunk(own_slot() + slot, own_chunk()),
                                   next_ + (row * stride_), row < rows_);
        }
      } else {
#pragma unroll 1
        for (int slot = 0; slot < kSlots; slot += kSlotsAtOnce) {
          store_vector(tile.chunk(own_slot() + slot, own_chunk()), gather(position_in(slot)));
        }
      }
      next_ += kSlots * stride_;
      rows_ -= kSlots;
    }

   private:
    MXC_DEVICE Vector<T, kChunkSize> gather(int row) const {
      Vector<T, kChunkSize> elements{};
#pragma unroll
      for (int i = 0; i < kChunkSize; ++i) {
        if (row < rows_ && i < features_) {
          elements[i] = load(next_ + (row * stride_) + i);
        }
      }
      return elements;
    }

    const T* next_;
    std::int64_t stride_;
    int features_;
    int rows_;
  };

  // The largest magnitude in the chunks that this thread filled, so no barrier need come first. It
  // is in the upper bits of a word; such words order as their numbers do, with NaNs at the top.
  MXC_DEVICE std::uint32_t own_magnitude(int slots) const {
    std::uint32_t largest = 0;
#pragma unroll 2
    for (int slot = own_slot(); slot < slots; slot += kSlotsAtOnce) {
      const auto words =
          load_vector<4>(reinterpret_cast<const std::uint32_t*>(chunk(slot, own_chunk())));
#pragma unroll
      for (int i = 0; i < 4; ++i) {
        // The shifts drop the signs.
        largest = std::max(largest, words[i] << 1U);
        if constexpr (sizeof(T) == 2) {
          largest = std::max(largest, words[i] << 17U);
        }
      }
    }
    return largest;
  }

  MXC_DEVICE static float number_of(std::uint32_t magnitude) {
    if constexpr (sizeof(T) == 2) {
      return to_float(T{static_cast<std::uint16_t>(magnitude >> 17U)});
    } else {
      return std::bit_cast<float>(magnitude >> 1U);
    }
  }

 private:
  static constexpr int kSlotsAtOnce = kThreads / kChunks;

  MXC_DEVICE static int own_slot() { return (thread_index() / kChunks) & (kSlotsAtOnce - 1); }
  MXC_DEVICE static int own_chunk() { return thread_index() & (kChunks - 1); }

  std::byte* data_;
};

}  // namespace mxc::cuda::attention
