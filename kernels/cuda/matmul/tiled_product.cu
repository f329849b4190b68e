// A matrix product without tensor cores, for any type, strides and sizes.
//
// A block of 8 warps computes 32 × 32 elements of one matrix, going through the depth 32 at a time.
// A lane has one column of 4 rows, so it reads the left tile by broadcast and the right one without
// bank conflicts. The sizes are reasoned, not measured.
#include <cstdint>
#include <type_traits>

#include "kernels/cuda/device/queue.h"
#include "kernels/cuda/matmul/tiled_product.h"
#include "kernels/cuda/simt/numbers.cuh"

namespace mxc::cuda {
namespace {

constexpr int kTile = kWarpSize;
constexpr int kWarps = 8;
constexpr int kThreads = kWarps * kWarpSize;
constexpr int kRowsPerWarp = kTile / kWarps;

template <typename T>
constexpr bool kIsNarrowFloat = std::is_same_v<T, Half> || std::is_same_v<T, BFloat>;

// Integers are unsigned here, since the low bits of a product are the same either way.
template <typename T>
using Sum = std::conditional_t<kIsNarrowFloat<T>, float,
                               std::conditional_t<(sizeof(T) < 4), std::uint32_t, T>>;

template <typename T>
MXC_DEVICE Sum<T> load_term(const std::byte* elements, std::int64_t offset, Site site = {}) {
  const T element = load(reinterpret_cast<const T*>(elements) + offset, site);
  if constexpr (kIsNarrowFloat<T>) {
    return to_float(element);
  } else {
    return element;
  }
}

template <typename T>
MXC_DEVICE T narrow(Sum<T> sum) {
  if constexpr (kIsNarrowFloat<T>) {
    return from_float<T>(sum);
  } else {
    return static_cast<T>(sum);
  }
}

struct Parameters {
  ProductArguments product;
  int row_tiles;
  int column_tiles;
};

// Where one matrix of the batch starts, in elements.
struct Offsets {
  std::int64_t left = 0;
  std::int64_t right = 0;
  std::int64_t result = 0;
};

MXC_DEVICE Offsets offsets_of(const ProductArguments& product, int matrix) {
  Offsets offsets;
#pragma unroll 1
  for (int i = 0; i < product.batch_rank; ++i) {
    const ProductBatchAxis& axis = product.batch[i];
    const int index = matrix % static_cast<int>(axis.length);
    matrix /= static_cast<int>(axis.length);
    offsets.left += index * axis.left_stride;
    offsets.right += index * axis.right_stride;
    offsets.result += index * axis.result_stride;
  }
  return offsets;
}

// Copies the part of a tile that exists, with zeros for the rest. The tile's first element is at
// `offset`, and the factor has `rows` × `columns` elements from there on.
template <typename T>
MXC_DEVICE void stage(Sum<T>* tile, const ProductFactor& factor, std::int64_t offset,
                      std::int64_t rows, std::int64_t columns) {
  const int column = thread_index() % kWarpSize;
  for (int row = thread_index() / kWarpSize; row < kTile; row += kWarps) {
    Sum<T> term = 0;
    if (row < rows && column < columns) {
      term = load_term<T>(factor.elements,
                          offset + (row * factor.row_stride) + (column * factor.column_stride));
    }
    store(tile + (row * kTile) + column, term);
  }
}

template <typename T>
__global__ void __launch_bounds__(kThreads) tiled_product(const __grid_constant__ Parameters p) {
  const ProductArguments& product = p.product;
  const std::int64_t first_column = std::int64_t{block_index() % p.column_tiles} * kTile;
  const std::int64_t first_row = std::int64_t{block_index() / p.column_tiles % p.row_tiles} * kTile;
  const Offsets offsets = offsets_of(product, block_index() / p.column_tiles / p.row_tiles);
  const int lane = thread_index() % kWarpSize;
  const int warp_row = thread_index() / kWarpSize * kRowsPerWarp;
  const bool has_work =
      first_row + warp_row < product.rows && first_column + lane < product.columns;
  auto* left = reinterpret_cast<Sum<T>*>(shared_memory());
  auto* right = left + (kTile * kTile);

  std::array<Sum<T>, kRowsPerWarp> sums{};
  for (std::int64_t done = 0; done < product.depth; done += kTile) {
    const std::int64_t remaining = product.depth - done;
    stage<T>(
        left, product.left,
        offsets.left + (first_row * product.left.row_stride) + (done * product.left.column_stride),
        product.rows - first_row, remaining);
    stage<T>(right, product.right,
             offsets.right + (done * product.right.row_stride) +
                 (first_column * product.right.column_stride),
             remaining, product.columns - first_column);
    sync_block();
    const int terms = remaining < kTile ? static_cast<int>(remaining) : kTile;
    for (int k = 0; has_work && k < terms; ++k) {
      const Sum<T> factor = load(right + (k * kTile) + lane);
#pragma unroll
      for (int i = 0; i < kRowsPerWarp; ++i) {
        sums[i] += load(left + ((warp_row + i) * kTile) + k) * factor;
      }
    }
    sync_block();
  }

  const std::int64_t column = first_column + lane;
#pragma unroll
  for (int i = 0; i < kRowsPerWarp; ++i) {
    const std::int64_t row = first_row + warp_row + i;
    if (has_work && row < product.rows) {
      const std::int64_t offset = offsets.result + (row * product.columns) + column;
      if (product.bias != nullptr) {
        sums[i] += load_term<T>(product.bias, column);
      }
      if (product.residual != nullptr) {
        sums[i] += load_term<T>(product.residual, offset);
      }
      store(reinterpret_cast<T*>(product.result) + offset, narrow<T>(sums[i]));
    }
  }
}

template <typename T>
void launch(const ProductArguments& product, Queue& queue) {
  const std::int64_t row_tiles = (product.rows + kTile - 1) / kTile;
  const std::int64_t column_tiles = (product.columns + kTile - 1) / kTile;
  std::int64_t blocks = row_tiles * column_tiles;
  for (int i = 0; i < product.batch_rank; ++i) {
    blocks *= product.batch[i].length;
  }
  // The queue refuses a grid whose counts do not fit an int.
  queue.launch(
      tiled_product<T>,
      {.blocks = blocks, .threads = kThreads, .shared_bytes = sizeof(Sum<T>) * 2 * kTile * kTile},
      {.product = product,
       .row_tiles = static_cast<int>(row_tiles),
       .column_tiles = static_cast<int>(column_tiles)});
}

}  // namespace

void enqueue_tiled_product(const ProductArguments& arguments, Queue& queue) {
  switch (arguments.dtype) {
    case DType::kBool:
    case DType::kI8:
    case DType::kU8:
      launch<std::uint8_t>(arguments, queue);
      break;
    case DType::kI16:
    case DType::kU16:
      launch<std::uint16_t>(arguments, queue);
      break;
    case DType::kI32:
    case DType::kU32:
      launch<std::uint32_t>(arguments, queue);
      break;
    case DType::kI64:
    case DType::kU64:
      launch<std::uint64_t>(arguments, queue);
      break;
    case DType::kF64:
      launch<double>(arguments, queue);
      break;
    case DType::kF16:
    case DType::kBF16:
    case DType::kF32:
      visit_float(arguments.dtype, [&]<typename T>() { launch<T>(arguments, queue); });
      break;
  }
}

}  // namespace mxc::cuda
