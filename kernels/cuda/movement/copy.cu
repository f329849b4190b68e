// The copy of a strided view.
//
// Where the source is contiguous along another axis than the result, a block moves a tile of up to
// 2,048 elements through shared memory, so that both sides are coalesced. A tile is 32 × 64, or is
// stretched where one side is short, as the 3 channels of an image are. Otherwise threads move the
// widest words that the strides allow. The sizes are reasoned, not measured.
#include <algorithm>
#include <optional>

#include "kernels/cuda/movement/arguments.h"
#include "kernels/cuda/movement/words.cuh"

namespace mxc::cuda {
namespace {

constexpr int kTileElements = 2048;
// A smaller matrix would leave most of a block idle.
constexpr int kLeastMatrixElements = kTileElements / 4;

struct CopyParameters : CopyArguments {
  Words words;
};

template <typename Word>
__global__ void __launch_bounds__(kMoveThreads)
    copy_words(const __grid_constant__ CopyParameters p) {
  fill_words<Word>(p.words, p.result, p.element_bytes, [&](int, std::int64_t position) {
    return load_word<Word>(p.source, p.index.offset(position), p.element_bytes);
  });
}

// One side of the matrices that are transposed.
struct Side {
  std::int64_t length = 0;
  std::int64_t stride = 0;  // In the tensor that is not contiguous along it.
  Divisor tile;             // A tile's length,
  Divisor tiles;            // and how many cover the side.
  int pitch = 1;            // In shared memory.
};

struct TransposeParameters {
  const std::byte* source = nullptr;
  std::byte* result = nullptr;
  Side read;     // The source is contiguous along this side,
  Side written;  // and the result along this one.
  StridedIndex source_matrix;
  StridedIndex result_matrix;
};

// An element has a bank to itself.
template <typename Element>
using Cell = std::conditional_t<sizeof(Element) == 8, std::uint64_t, std::uint32_t>;

// Gives each thread its elements of the tile, with neighbouring threads along `fast`: calls
// `visit(number, offset in global memory, cell)`.
template <typename Visit>
MXC_DEVICE void for_each_in_tile(const Side& fast, int fast_tile, const Side& slow, int slow_tile,
                                 const Visit& visit) {
  const std::int64_t fast_start = std::int64_t{fast_tile} * fast.tile.value();
  const std::int64_t slow_start = std::int64_t{slow_tile} * slow.tile.value();
  const auto width = static_cast<int>(std::min<std::int64_t>(fast.length - fast_start, INT32_MAX));
  const auto height =
      static_cast<int>(std::min<std::int64_t>(slow.length - slow_start, slow.tile.value()));
  const std::int64_t corner = (slow_start * slow.stride) + fast_start;
#pragma unroll
  for (int i = 0; i < kTileElements / kMoveThreads; ++i) {
    const auto [y, x] = fast.tile.divide((i * kMoveThreads) + thread_index());
    if (y < height && x < width) {
      visit(i, corner + (y * slow.stride) + x, (y * slow.pitch) + (x * fast.pitch));
    }
  }
}

template <typename Element>
__global__ void __launch_bounds__(kMoveThreads)
    transpose_tiles(const __grid_constant__ TransposeParameters p) {
  const auto [rest, read_tile] = p.read.tiles.divide(block_index());
  const auto [matrix, written_tile] = p.written.tiles.divide(rest);
  const auto* source = reinterpret_cast<const Element*>(p.source) + p.source_matrix.offset(matrix);
  auto* result = reinterpret_cast<Element*>(p.result) + p.result_matrix.offset(matrix);
  auto* cells = reinterpret_cast<Cell<Element>*>(shared_memory());

  std::array<Cell<Element>, kTileElements / kMoveThreads> held{};
  for_each_in_tile(p.read, read_tile, p.written, written_tile,
                   [&](int i, std::int64_t offset, int) { held[i] = load(source + offset); });
  for_each_in_tile(p.read, read_tile, p.written, written_tile,
                   [&](int i, std::int64_t, int cell) { store(cells + cell, held[i]); });
  sync_block();
  for_each_in_tile(p.written, written_tile, p.read, read_tile,
                   [&](int, std::int64_t offset, int cell) {
                     store(result + offset, static_cast<Element>(load(cells + cell)));
                   });
}

// Nothing if the copy is no transposition of large enough matrices.
std::optional<TransposeParameters> as_transposition(const CopyArguments& arguments) {
  const auto& [length, stride] = arguments.index.axis(0);
  if (stride >= -1 && stride <= 1) {
    return std::nullopt;
  }
  TransposeParameters p{.source = arguments.source,
                        .result = arguments.result,
                        .written = {.length = length, .stride = stride}};
  std::int64_t result_stride = length;
  for (int i = 1; i < arguments.index.rank(); ++i) {
    const auto& axis = arguments.index.axis(i);
    if (axis.stride == 1 && p.read.length == 0) {
      p.read = {.length = axis.length, .stride = result_stride};
    } else if (!p.source_matrix.add_outer_axis(axis.length, axis.stride) ||
               !p.result_matrix.add_outer_axis(axis.length, result_stride)) {
      return std::nullopt;
    }
    result_stride *= axis.length;
  }
  return p.read.length * length >= kLeastMatrixElements ? std::optional(p) : std::nullopt;
}

// The shorter side is the inner one in shared memory. An odd pitch spreads the other over the
// banks. Returns how many cells a tile takes.
int choose_tile(Side& shorter, Side& longer) {
  const auto cut = [](Side& side, int most) {
    side.tile = Divisor(static_cast<int>(std::min<std::int64_t>(side.length, most)));
    const std::int64_t tiles = blocks_for(side.length, side.tile.value());
    require_fits(tiles <= INT32_MAX, "the number of tiles");
    side.tiles = Divisor(static_cast<int>(tiles));
  };
  cut(shorter, kWarpSize);
  cut(longer, kTileElements / shorter.tile.value() / kWarpSize * kWarpSize);
  longer.pitch = shorter.tile.value() | 1;
  return longer.pitch * longer.tile.value();
}

void enqueue_transposition(TransposeParameters& p, int element_bytes, Queue& queue) {
  const int cells = p.read.length <= p.written.length ? choose_tile(p.read, p.written)
                                                      : choose_tile(p.written, p.read);
  const std::int64_t blocks =
      p.source_matrix.size() * p.read.tiles.value() * p.written.tiles.value();
  visit_word(element_bytes, [&]<typename Element>(Element) {
    if constexpr (std::is_integral_v<Element>) {
      constexpr int kCellBytes = sizeof(Cell<Element>);
      queue.launch(transpose_tiles<Element>,
                   {.blocks = blocks, .threads = kMoveThreads, .shared_bytes = cells * kCellBytes},
                   p);
    }
  });
}

}  // namespace

void enqueue(const CopyArguments& arguments, Queue& queue) {
  if (std::optional<TransposeParameters> transposition = as_transposition(arguments)) {
    enqueue_transposition(*transposition, arguments.element_bytes, queue);
    return;
  }
  const Words words =
      Words::widest(arguments.index.size(), arguments.element_bytes, [&](int elements, int bytes) {
        return arguments.index.has_vectors(elements) && is_aligned(arguments.source, bytes) &&
               is_aligned(arguments.result, bytes);
      });
  visit_word(words.bytes, [&]<typename Word>(Word) {
    queue.launch(copy_words<Word>, words.geometry(), CopyParameters{arguments, words});
  });
}

}  // namespace mxc::cuda
