// The implicit GEMM: see arguments.h for what it computes.
//
// A block owns a square tile of 128, 64 or 32 results a side. It walks the depth in steps of 128
// bytes, which cp.async brings to a ring of 3, 4 or 6 stages in shared memory. f16, bf16, TF32 and
// 8-bit integers go through ldmatrix and mma.sync, and f32 through FMAs on the same stages. The
// order of a sum does not depend on the tile, so a result does not depend on the GPU's size.
//
// The tile sizes are reasoned from the hardware's limits, and not measured.
#include <algorithm>
#include <cstdint>
#include <type_traits>

#include "kernels/cuda/device/queue.h"
#include "kernels/cuda/gemm/arguments.h"
#include "kernels/cuda/gemm/epilogue.cuh"
#include "kernels/cuda/gemm/loader.cuh"
#include "kernels/cuda/gemm/multiplier.cuh"
#include "kernels/cuda/gemm/tile.cuh"

namespace mxc::cuda {
namespace gemm {
namespace {

struct Parameters {
  GemmArguments product;
  TileGrid grid;
  Divisor splits;
  int steps_in_split;
  bool input_is_aligned;
  bool results_in_vectors;
};

template <typename Tile, typename Operand>
MXC_DEVICE Sums<Tile, SumOf<Operand>> sum_steps(const Parameters& p, const Place& place, int begin,
                                                int end) {
  constexpr int kAhead = Tile::kStages - 1;
  const auto stage = [](int index) { return shared_memory() + (index * Tile::kStageBytes); };
  const Loader<Tile, Operand> loader(p.product, place, p.input_is_aligned);
  Sums<Tile, SumOf<Operand>> sums{};
  int filling = 0;
  // The first turns only fill the ring. Each turn closes one group of copies, be it empty.
#pragma unroll 1
  for (int step = begin - kAhead; step < end; ++step) {
    if (step >= begin) {
      // After this the step has arrived, and all warps have left the stage of the one before.
      wait_for_copies<kAhead - 1>();
      sync_block();
    }
    if (step + kAhead < end) {
      loader.start_copies(step + kAhead, stage(filling));
    }
    commit_copies();
    // The stage to fill next is the oldest, which holds this step.
    filling = filling == kAhead ? 0 : filling + 1;
    if (step >= begin) {
      multiply_stage<Tile, Operand>(stage(filling), p.product, place, sums);
    }
  }
  return sums;
}

// Partial sums stay in the layout of the registers: [tile, split, mma, thread, 4].
template <typename Sum>
MXC_DEVICE Sum* partial_sums_of(const GemmArguments& product, int block, int mma) {
  constexpr int kMmas = SmallTile::kMmasAcross;
  static_assert(SmallTile::kMmasDown == 1);
  const std::int64_t run = (std::int64_t{block} * kMmas) + mma;
  return reinterpret_cast<Sum*>(product.partial_sums) +
         (((run * SmallTile::kThreads) + thread_index()) * 4);
}

// The blocks that a multiprocessor's registers must have room for: as many as an H100's shared
// memory takes. The large tiles of f32 and of integers need more than 128 registers.
template <typename Tile, typename Operand>
constexpr int resident_blocks() {
  const bool is_wide = std::is_same_v<Operand, float> || kIsQuantized<Operand>;
  const int by_memory = 228 * 1024 / (Tile::kStages * Tile::kStageBytes);
  return std::is_same_v<Tile, LargeTile> && is_wide ? 1 : by_memory;
}

template <typename Tile, typename Operand>
__global__ void __launch_bounds__(Tile::kThreads, (resident_blocks<Tile, Operand>()))
    gemm_tiles(const __grid_constant__ Parameters p) {
  using Sum = SumOf<Operand>;
  const auto [tile, split] = p.splits.divide(block_index());
  const Place place = p.grid.place<Tile>(tile, p.product);
  const int begin = split * p.steps_in_split;
  const Sums<Tile, Sum> sums = sum_steps<Tile, Operand>(
      p, place, begin, std::min(begin + p.steps_in_split, p.product.steps));
  if constexpr (std::is_same_v<Tile, SmallTile>) {
    if (p.product.splits > 1) {
#pragma unroll
      for (int j = 0; j < Tile::kMmasAcross; ++j) {
        store_vector(partial_sums_of<Sum>(p.product, block_index(), j), Vector<Sum, 4>{sums[0][j]});
      }
      return;
    }
  }
  sync_block();
  write_results<Tile, Operand, Sum>(sums, p.product, place, p.results_in_vectors);
}

// Takes zx Σ (w - zw) from the totals, which may need more than 32 bits.
MXC_DEVICE Sums<SmallTile, float> centred(const Sums<SmallTile, std::int64_t>& totals,
                                          const GemmArguments& product, const Place& place) {
  Sums<SmallTile, float> sums;
#pragma unroll
  for (int j = 0; j < SmallTile::kMmasAcross; ++j) {
#pragma unroll
    for (int e = 0; e < 4; ++e) {
      const int row = place.row + SmallTile::warp_row() + lane_row() + (e / 2 * (kMmaRows / 2));
      const int column =
          place.column + SmallTile::warp_column() + lane_column() + (j * kMmaColumns) + (e % 2);
      const std::int64_t zero_point = input_zero_point(product, std::min(row, product.rows - 1));
      const std::int32_t weights =
          load(weight_sums_of(product, place) + std::min(column, product.columns - 1));
      sums[0][j][e] = static_cast<float>(totals[0][j][e] - (zero_point * weights));
    }
  }
  return sums;
}

template <typename Operand>
__global__ void __launch_bounds__(SmallTile::kThreads)
    gemm_add_splits(const __grid_constant__ Parameters p) {
  using Sum = SumOf<Operand>;
  Sums<SmallTile, std::conditional_t<kIsQuantized<Operand>, std::int64_t, float>> totals{};
#pragma unroll 4
  for (int split = 0; split < p.product.splits; ++split) {
#pragma unroll
    for (int j = 0; j < SmallTile::kMmasAcross; ++j) {
      const Vector<Sum, 4> part = load_vector<4>(
          partial_sums_of<Sum>(p.product, (block_index() * p.product.splits) + split, j));
#pragma unroll
      for (int e = 0; e < 4; ++e) {
        totals[0][j][e] += part[e];
      }
    }
  }
  const Place place = p.grid.place<SmallTile>(block_index(), p.product);
  Sums<SmallTile, float> sums;
  if constexpr (kIsQuantized<Operand>) {
    sums = centred(totals, p.product, place);
  } else {
    sums = totals;
  }
  write_results<SmallTile, Operand, float>(sums, p.product, place, p.results_in_vectors);
}

int pieces(int length, int piece) { return ((length - 1) / piece) + 1; }

std::int64_t tile_count(const GemmArguments& product, int side) {
  return std::int64_t{product.groups} * product.phases * pieces(product.rows, side) *
         pieces(product.columns, side);
}

bool has_aligned_input(const GemmArguments& product) {
  return is_aligned(product.input, kChunkBytes) && product.image_stride % kChunkBytes == 0 &&
         std::ranges::all_of(product.axes,
                             [](const Axis& axis) { return axis.input_stride % kChunkBytes == 0; });
}

bool has_result_vectors(const GemmArguments& product) {
  const int bytes = kResultVector * (product.result_dtype == DType::kF32 ? 4 : 2);
  return product.columns % kResultVector == 0 && is_aligned(product.result, bytes) &&
         is_aligned(product.residual, bytes) && is_aligned(product.bias, bytes);
}

template <typename Tile, typename Operand>
void launch(const GemmArguments& product, Queue& queue) {
  const int down = pieces(product.rows, Tile::kSide);
  const int across = pieces(product.columns, Tile::kSide);
  const Parameters parameters{.product = product,
                              .grid = {.inner = Divisor(std::min(down, across)),
                                       .outer = Divisor(std::max(down, across)),
                                       .rows_are_inner = down < across},
                              .splits = Divisor(product.splits),
                              .steps_in_split = pieces(product.steps, product.splits),
                              .input_is_aligned = has_aligned_input(product),
                              .results_in_vectors = has_result_vectors(product)};
  const std::int64_t tiles = tile_count(product, Tile::kSide);
  // A short sum needs less than the whole ring, which leaves room for more blocks.
  const int ring_bytes =
      std::min(parameters.steps_in_split, int{Tile::kStages}) * Tile::kStageBytes;
  constexpr int kResultBytes = SharedResults<Tile>::kBytes;
  queue.launch(gemm_tiles<Tile, Operand>,
               {.blocks = tiles * product.splits,
                .threads = Tile::kThreads,
                .shared_bytes = std::max(ring_bytes, kResultBytes)},
               parameters);
  if (product.splits > 1) {
    queue.launch(gemm_add_splits<std::conditional_t<std::is_same_v<Operand, Tf32>, float, Operand>>,
                 {.blocks = tiles, .threads = Tile::kThreads, .shared_bytes = kResultBytes},
                 parameters);
  }
}

// A tile of twice the side reads half as much for each product. It is taken if it has a block for
// three in four multiprocessors, and adds at most a third to the area that tiles cover.
bool suits(const GemmArguments& product, int side, const DeviceLimits& limits) {
  const std::int64_t tiles = tile_count(product, side);
  return product.splits == 1 && 4 * tiles >= std::int64_t{3} * limits.multiprocessors &&
         3 * tiles <= tile_count(product, side / 2);
}

template <typename Operand>
void launch_best_tile(const GemmArguments& product, Queue& queue) {
  if (suits(product, LargeTile::kSide, queue.limits())) {
    launch<LargeTile, Operand>(product, queue);
  } else if (suits(product, MediumTile::kSide, queue.limits())) {
    launch<MediumTile, Operand>(product, queue);
  } else {
    launch<SmallTile, Operand>(product, queue);
  }
}

}  // namespace
}  // namespace gemm

void enqueue(const GemmArguments& arguments, Queue& queue) {
  if (arguments.input_dtype == DType::kF16) {
    gemm::launch_best_tile<Half>(arguments, queue);
  } else if (arguments.input_dtype == DType::kBF16) {
    gemm::launch_best_tile<BFloat>(arguments, queue);
  } else if (arguments.input_dtype != DType::kF32) {
    gemm::launch_best_tile<gemm::Bytes>(arguments, queue);
  } else if (arguments.tf32) {
    gemm::launch_best_tile<Tf32>(arguments, queue);
  } else {
    gemm::launch_best_tile<float>(arguments, queue);
  }
}

}  // namespace mxc::cuda
