// Moving elements in words of 1 to 16 bytes: as many neighbours as one access can take.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

#include "kernels/cuda/device/queue.h"
#include "kernels/cuda/simt/instructions.cuh"

namespace mxc::cuda {

inline constexpr int kMoveThreads = 256;

// Narrow words go four to a thread, to keep enough bytes in flight. Reasoned, not measured.
constexpr int words_per_thread(int word_bytes) { return word_bytes == kVectorBytes ? 1 : 4; }

constexpr std::int64_t blocks_for(std::int64_t items, std::int64_t per_block) {
  return (items + per_block - 1) / per_block;
}

// How a run of elements is cut into words.
struct Words {
  // The widest for which `fits(elements, bytes)` holds, and which leave no element over.
  template <typename Fits>
  static Words widest(std::int64_t size, int element_bytes, const Fits& fits) {
    int elements = kVectorBytes / element_bytes;
    while (elements > 1 && (size % elements != 0 || !fits(elements, elements * element_bytes))) {
      elements /= 2;
    }
    return {.count = size / elements, .elements = elements, .bytes = elements * element_bytes};
  }

  Geometry geometry() const {
    return {.blocks = blocks_for(count, std::int64_t{kMoveThreads} * words_per_thread(bytes)),
            .threads = kMoveThreads};
  }

  std::int64_t count = 0;
  int elements = 0;  // In one word.
  int bytes = 0;
};

// Calls `visitor(Word{})`, where Word takes that many bytes. On the host, and in kernels.
template <typename Visitor>
constexpr void visit_word(int bytes, const Visitor& visitor) {
  switch (bytes) {
    case 1:
      return visitor(std::uint8_t{});
    case 2:
      return visitor(std::uint16_t{});
    case 4:
      return visitor(std::uint32_t{});
    case 8:
      return visitor(std::uint64_t{});
    default:
      return visitor(Vector<std::uint64_t, 2>{});
  }
}

template <typename Word>
MXC_DEVICE Word load_word(const std::byte* base, std::int64_t offset, int element_bytes,
                          Site site = {}) {
  return load(reinterpret_cast<const Word*>(base + (offset * element_bytes)), site);
}

// A value for each of a thread's words.
template <typename Word, typename T = Word>
using Held = std::array<T, words_per_thread(sizeof(Word))>;

// Calls `visit(number, position)` for this thread's words in block `block` of Words::geometry. The
// position is that of a word's first element.
template <typename Word, typename Visit>
MXC_DEVICE void for_each_word(const Words& words, int block, const Visit& visit) {
  constexpr int kCount = words_per_thread(sizeof(Word));
  const std::int64_t first = (std::int64_t{block} * kCount * kMoveThreads) + thread_index();
#pragma unroll
  for (int i = 0; i < kCount; ++i) {
    if (const std::int64_t word = first + (std::int64_t{i} * kMoveThreads); word < words.count) {
      visit(i, word * words.elements);
    }
  }
}

// Stores `read(number, position)` at `target(position)`. A thread reads all its words first.
template <typename Word, typename Read, typename Target>
MXC_DEVICE void move_words(const Words& words, int block, const Read& read, const Target& target) {
  Held<Word> held{};
  for_each_word<Word>(words, block,
                      [&](int i, std::int64_t position) { held[i] = read(i, position); });
  for_each_word<Word>(words, block, [&](int i, std::int64_t position) {
    store(reinterpret_cast<Word*>(target(position)), held[i]);
  });
}

// The same for a grid that fills a dense result.
template <typename Word, typename Read>
MXC_DEVICE void fill_words(const Words& words, std::byte* result, int element_bytes,
                           const Read& read) {
  move_words<Word>(words, block_index(), read,
                   [&](std::int64_t position) { return result + (position * element_bytes); });
}

}  // namespace mxc::cuda
