// How a product is cut into tiles, and how a tile lies in shared memory and in registers.
#pragma once

#include <array>
#include <cstdint>
#include <type_traits>

#include "kernels/cuda/gemm/arguments.h"
#include "kernels/cuda/simt/collectives.cuh"

namespace mxc::cuda::gemm {

// An Operand is Half, BFloat, Tf32, float or Bytes; this one stands for i8 or u8 times i8.
struct Bytes {};

template <typename Operand>
inline constexpr bool kIsQuantized = std::is_same_v<Operand, Bytes>;
template <typename Operand>
using SumOf = std::conditional_t<kIsQuantized<Operand>, std::int32_t, float>;

// The extent of one mma.sync's sums.
inline constexpr int kMmaRows = 16;
inline constexpr int kMmaColumns = 8;

// A block's square of the product. Its warps stand in two rows.
template <int kTileSide, int kWarpsAcross, int kStageCount>
struct TileShape {
  static constexpr int kSide = kTileSide;
  static constexpr int kThreads = 2 * kWarpsAcross * kWarpSize;
  static constexpr int kWarpRows = kSide / 2;
  static constexpr int kWarpColumns = kSide / kWarpsAcross;
  static constexpr int kMmasDown = kWarpRows / kMmaRows;
  static constexpr int kMmasAcross = kWarpColumns / kMmaColumns;

  // A stage holds one step: a line for each row of the tile, and then one for each column.
  static constexpr int kStages = kStageCount;
  static constexpr int kOperandBytes = kSide * kStepBytes;
  static constexpr int kStageBytes = 2 * kOperandBytes;

  static MXC_DEVICE int warp_row() { return warp_index() / kWarpsAcross * kWarpRows; }
  static MXC_DEVICE int warp_column() { return warp_index() % kWarpsAcross * kWarpColumns; }
};

using LargeTile = TileShape<128, 4, 3>;
using MediumTile = TileShape<64, 2, 4>;
using SmallTile = TileShape<kSplitTileSide, 2, 6>;

// A thread's sums. Element e of [i][j] lies at row 16 i + lane_row() + 8 (e / 2) and at column
// 8 j + lane_column() + e % 2 of its warp's part of the tile.
template <typename Tile, typename Sum>
using Sums = std::array<std::array<Accumulator<Sum>, Tile::kMmasAcross>, Tile::kMmasDown>;

MXC_DEVICE int lane_row() { return lane_index() / 4; }
MXC_DEVICE int lane_column() { return lane_index() % 4 * 2; }

// Where a chunk lies in a stage. A line covers all banks, so the chunks are permuted to give the
// same chunk of eight neighbouring lines different ones.
MXC_DEVICE int swizzled(int line, int chunk) {
  return (line * kStepBytes) + ((chunk ^ (line & (kChunksInStep - 1))) * kChunkBytes);
}

// An index as [outer, spatial...].
struct Coordinates {
  int outer;
  std::array<int, kAxes> along;
};

MXC_DEVICE Coordinates split_index(int index, const GemmArguments& product,
                                   Divisor Axis::* extent) {
  Coordinates coordinates{.outer = index, .along = {}};
#pragma unroll
  for (int i = kAxes - 1; i >= 0; --i) {
    const Divisor::Result parts = (product.axes[i].*extent).divide(coordinates.outer);
    coordinates.outer = parts.quotient;
    coordinates.along[i] = parts.remainder;
  }
  return coordinates;
}

MXC_DEVICE bool is_within(int coordinate, int length) {
  return static_cast<unsigned>(coordinate) < static_cast<unsigned>(length);
}

// Which tile a block works on.
struct Place {
  int row;
  int column;  // Within the group.
  int matrix;  // Of the weight: [group, phase].
  int group;
  std::array<int, kAxes> phase;
};

// Tiles are numbered [matrix, outer, inner]. The inner axis is the one with fewer of them, so that
// blocks which run together share the larger operand, and it comes from DRAM once.
struct TileGrid {
  template <typename Tile>
  MXC_DEVICE Place place(int tile, const GemmArguments& product) const {
    const auto [line, inner_index] = inner.divide(tile);
    const auto [matrix, outer_index] = outer.divide(line);
    const Coordinates phase = split_index(matrix, product, &Axis::phase_count);
    return {.row = (rows_are_inner ? inner_index : outer_index) * Tile::kSide,
            .column = (rows_are_inner ? outer_index : inner_index) * Tile::kSide,
            .matrix = matrix,
            .group = phase.outer,
            .phase = phase.along};
  }

  Divisor inner;
  Divisor outer;
  bool rows_are_inner;
};

}  // namespace mxc::cuda::gemm
