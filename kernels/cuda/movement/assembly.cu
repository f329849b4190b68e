// Concatenation, padding, and the ops without operands.
//
// A block of a concatenation works on one part, in the widest words that this part allows. Padding
// moves wide words where the innermost axis is not padded, as with channels last.
#include <algorithm>
#include <bit>

#include "kernels/cuda/movement/arguments.h"
#include "kernels/cuda/movement/words.cuh"
#include "kernels/cuda/simt/collectives.cuh"

namespace mxc::cuda {
namespace {

struct ConcatParameters : ConcatArguments {
  std::array<Words, kMostParts> words = {};
  std::array<int, kMostParts + 1> first_block = {};
};
static_assert(sizeof(ConcatParameters) < 4096);

__global__ void __launch_bounds__(kMoveThreads)
    concat_parts(const __grid_constant__ ConcatParameters p) {
  int number = 0;
  while (block_index() >= p.first_block[number + 1]) {
    ++number;
  }
  const ConcatArguments::Part& part = p.parts[number];
  visit_word(p.words[number].bytes, [&]<typename Word>(Word) {
    move_words<Word>(
        p.words[number], block_index() - p.first_block[number],
        [&](int, std::int64_t position) {
          return load_word<Word>(part.source, part.from.offset(position), p.element_bytes);
        },
        [&](std::int64_t position) {
          return p.result + ((part.start + part.to.offset(position)) * p.element_bytes);
        });
  });
}

struct PadParameters : PadArguments {
  Words words;
  bool narrow = false;  // Whether positions fit in 31 bits, so that `lengths` can divide them.
  std::array<Divisor, StridedIndex::kCapacity> lengths = {};
};

// As ops::padded_source, for a position outside [0, length) and a mode that is not constant.
MXC_DEVICE std::int64_t padded_source(std::int64_t position, std::int64_t length, PadMode mode) {
  if (mode == PadMode::kEdge || length == 1) {
    return position < 0 ? 0 : length - 1;
  }
  const std::int64_t period = mode == PadMode::kWrap ? length : 2 * (length - 1);
  const std::int64_t remainder = position % period;
  const std::int64_t wrapped = remainder < 0 ? remainder + period : remainder;
  return wrapped < length ? wrapped : period - wrapped;
}

// The offset in the source, or -1 for the fill.
MXC_DEVICE std::int64_t padded_offset(const PadParameters& p, std::int64_t position) {
  std::int64_t offset = 0;
  std::int64_t stride = 1;
#pragma unroll 1
  for (int i = 0; i < p.rank; ++i) {
    const PadArguments::Axis& axis = p.axes[i];
    const std::int64_t outer = p.narrow ? p.lengths[i].divide(static_cast<int>(position)).quotient
                                        : position / axis.result_length;
    std::int64_t coordinate = position - (outer * axis.result_length) - axis.before;
    if (coordinate < 0 || coordinate >= axis.source_length) {
      if (p.mode == PadMode::kConstant) {
        return -1;
      }
      coordinate = padded_source(coordinate, axis.source_length, p.mode);
    }
    offset += coordinate * stride;
    stride *= axis.source_length;
    position = outer;
  }
  return offset;
}

// A word with the element in each of its places.
template <typename Word>
MXC_DEVICE Word repeated(const std::byte* element, int element_bytes) {
  std::uint64_t pattern = 0;
  visit_word(element_bytes, [&]<typename Element>(Element) {
    if constexpr (std::is_integral_v<Element>) {
      constexpr std::uint64_t kOnes = ~std::uint64_t{0} / std::numeric_limits<Element>::max();
      pattern = kOnes * load(reinterpret_cast<const Element*>(element));
    }
  });
  if constexpr (std::is_integral_v<Word>) {
    return static_cast<Word>(pattern);
  } else {
    return {{pattern, pattern}};
  }
}

template <typename Word>
__global__ void __launch_bounds__(kMoveThreads) pad_words(const __grid_constant__ PadParameters p) {
  const Word fill = repeated<Word>(p.fill, p.element_bytes);
  fill_words<Word>(p.words, p.result, p.element_bytes, [&](int, std::int64_t position) {
    const std::int64_t offset = padded_offset(p, position);
    return offset < 0 ? fill : load_word<Word>(p.source, offset, p.element_bytes);
  });
}

__global__ void __launch_bounds__(LiteralArguments::kMostBytes)
    write_literal(const __grid_constant__ LiteralArguments p) {
  if (thread_index() < p.count) {
    store(p.result + thread_index(), p.bytes[thread_index()]);
  }
}

__global__ void __launch_bounds__(kMoveThreads)
    write_iota(const __grid_constant__ IotaArguments p) {
  if (const std::int64_t position = index_in_grid(); position < p.size) {
    store(p.result + position, position);
  }
}

}  // namespace

void enqueue(const ConcatArguments& arguments, Queue& queue) {
  ConcatParameters p{arguments};
  std::int64_t blocks = 0;
  for (int i = 0; i < p.part_count; ++i) {
    const ConcatArguments::Part& part = p.parts[i];
    p.words[i] = Words::widest(part.from.size(), p.element_bytes, [&](int elements, int bytes) {
      return part.from.has_vectors(elements) && part.to.has_vectors(elements) &&
             is_aligned(part.source, bytes) &&
             is_aligned(p.result + (part.start * p.element_bytes), bytes);
    });
    blocks += p.words[i].geometry().blocks;
    p.first_block[i + 1] = static_cast<int>(blocks);
  }
  queue.launch(concat_parts, {.blocks = blocks, .threads = kMoveThreads}, p);
}

void enqueue(const PadArguments& arguments, Queue& queue) {
  PadParameters p{arguments};
  std::int64_t size = 1;
  for (int i = 0; i < p.rank; ++i) {
    size *= p.axes[i].result_length;
  }
  p.narrow = size <= INT32_MAX;
  for (int i = 0; i < p.rank && p.narrow; ++i) {
    p.lengths[i] = Divisor(static_cast<int>(p.axes[i].result_length));
  }
  const PadArguments::Axis& inner = p.axes[0];
  // A word is all fill or all source. The other modes reorder or repeat the padding's elements.
  const bool keeps_order =
      p.mode == PadMode::kConstant || inner.source_length == inner.result_length;
  p.words = Words::widest(size, p.element_bytes, [&](int elements, int bytes) {
    return keeps_order && inner.before % elements == 0 && inner.source_length % elements == 0 &&
           inner.result_length % elements == 0 && is_aligned(p.source, bytes) &&
           is_aligned(p.result, bytes);
  });
  visit_word(p.words.bytes,
             [&]<typename Word>(Word) { queue.launch(pad_words<Word>, p.words.geometry(), p); });
}

void enqueue(const LiteralArguments& arguments, Queue& queue) {
  const auto warps = static_cast<int>(blocks_for(arguments.count, kWarpSize));
  queue.launch(write_literal, {.blocks = 1, .threads = warps * kWarpSize}, arguments);
}

void enqueue(const IotaArguments& arguments, Queue& queue) {
  queue.launch(write_iota,
               {.blocks = blocks_for(arguments.size, kMoveThreads), .threads = kMoveThreads},
               arguments);
}

}  // namespace mxc::cuda
