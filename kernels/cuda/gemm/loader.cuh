// Copies the operands of a tile to shared memory, one step at a time.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

#include "kernels/cuda/gemm/tile.cuh"

namespace mxc::cuda::gemm {

// Eight neighbouring threads copy one line. So a thread has the same chunk of each of its lines,
// and works out one tap a step for all of them.
template <typename Tile, typename Operand>
class Loader {
 public:
  MXC_DEVICE Loader(const GemmArguments& product, const Place& place, bool input_is_aligned)
      : product_(&product),
        input_is_aligned_(input_is_aligned),
        columns_left_(product.columns - place.column - first_line()) {
    const std::int64_t first_weight_line =
        (std::int64_t{place.matrix} * product.steps * product.columns) + place.column;
    weight_ = product.weight + (first_weight_line * kStepBytes) +
              (std::int64_t{thread_index()} * kChunkBytes);
    const std::byte* channels =
        product.input + (std::int64_t{place.group} * product.chunks_in_tap.value() * kChunkBytes);
#pragma unroll
    for (int line = 0; line < kLines; ++line) {
      // Lines beyond the last row repeat it; their sums are dropped.
      const int row = std::min(place.row + first_line() + (line * kLinesAtOnce), product.rows - 1);
      const Coordinates position = split_index(row, product, &Axis::positions);
      Window& window = windows_[line];
      window.first_tap = channels + (position.outer * product.image_stride);
#pragma unroll
      for (int i = 0; i < kAxes; ++i) {
        const Axis& axis = product.axes[i];
        window.origin[i] = (position.along[i] * axis.stride) + axis.phases[place.phase[i]].origin;
        window.first_tap += window.origin[i] * axis.input_stride;
      }
    }
#pragma unroll
    for (int i = 0; i < kAxes; ++i) {
      taps_[i] = product.axes[i].phases[place.phase[i]].taps;
      has_one_tap_ &= taps_[i] == 1;
    }
    if constexpr (kIsQuantized<Operand>) {
      if (const std::byte* zero_point = product.quantization.input_zero_points.data) {
        padding_ = std::to_integer<std::uint32_t>(load(zero_point)) * 0x01010101U;
      }
    }
  }

  MXC_DEVICE void start_copies(int step, std::byte* stage) const {
    std::byte* to = stage + swizzled(first_line(), chunk());
    const std::byte* weight = weight_ + (std::int64_t{step} * product_->columns * kStepBytes);
#pragma unroll
    for (int line = 0; line < kLines; ++line) {
      copy_async<kChunkBytes>(to + Tile::kOperandBytes + (line * kLineGap),
                              weight + (line * kLineGap), line * kLinesAtOnce < columns_left_);
    }
    const Tap tap = tap_at(step);
    if (input_is_aligned_) {
      copy_input<true>(tap, to);
    } else {
      copy_input<false>(tap, to);
    }
  }

 private:
  static constexpr int kLinesAtOnce = Tile::kThreads / kChunksInStep;
  static constexpr int kLines = Tile::kSide / kLinesAtOnce;
  static constexpr std::ptrdiff_t kLineGap = std::ptrdiff_t{kLinesAtOnce} * kStepBytes;

  // The first tap may lie outside the image.
  struct Window {
    const std::byte* first_tap;
    std::array<int, kAxes> origin;
  };
  // Relative to the first one.
  struct Tap {
    bool exists;
    std::int64_t bytes;
    std::array<int, kAxes> shift;
  };

  static MXC_DEVICE int first_line() { return thread_index() / kChunksInStep; }
  static MXC_DEVICE int chunk() { return thread_index() % kChunksInStep; }

  MXC_DEVICE Tap tap_at(int step) const {
    const int depth = (step * kChunksInStep) + chunk();
    if (has_one_tap_) {
      return {.exists = depth < product_->chunks_in_tap.value(),
              .bytes = std::int64_t{depth} * kChunkBytes,
              .shift = {}};
    }
    const auto [number, chunk_in_tap] = product_->chunks_in_tap.divide(depth);
    const Coordinates index = split_index(number, *product_, &Axis::taps);
    Tap tap{
        .exists = index.outer == 0, .bytes = std::int64_t{chunk_in_tap} * kChunkBytes, .shift = {}};
#pragma unroll
    for (int i = 0; i < kAxes; ++i) {
      tap.exists &= index.along[i] < taps_[i];
      tap.shift[i] = index.along[i] * product_->axes[i].dilation;
      tap.bytes += tap.shift[i] * product_->axes[i].input_stride;
    }
    return tap;
  }

  template <bool kAligned>
  MXC_DEVICE void copy_input(const Tap& tap, std::byte* to) const {
#pragma unroll
    for (int line = 0; line < kLines; ++line) {
      const Window& window = windows_[line];
      bool inside = tap.exists;
#pragma unroll
      for (int i = 0; i < kAxes; ++i) {
        inside &= is_within(window.origin[i] + tap.shift[i], product_->axes[i].input);
      }
      copy_chunk<kAligned>(to + (line * kLineGap), window.first_tap + tap.bytes, inside);
    }
  }

  template <bool kAligned>
  MXC_DEVICE void copy_chunk(std::byte* to, const std::byte* from, bool inside) const {
    if constexpr (kAligned && !kIsQuantized<Operand>) {
      copy_async<kChunkBytes>(to, from, inside);
    } else if (!inside) {
      using Chunk = Vector<std::uint32_t, 4>;
      store(reinterpret_cast<Chunk*>(to), Chunk{{padding_, padding_, padding_, padding_}});
    } else if constexpr (kAligned) {
      copy_async<kChunkBytes>(to, from);
    } else {
#pragma unroll 1
      for (int i = 0; i < kChunkBytes; ++i) {
        store(to + i, load(from + i));
      }
    }
  }

  const GemmArguments* product_;
  bool input_is_aligned_;
  bool has_one_tap_ = true;  // As a linear layer has, which then needs no division.
  int columns_left_;
  std::uint32_t padding_ = 0;  // Four bytes of what lies around the image.
  const std::byte* weight_;
  std::array<Window, kLines> windows_;
  std::array<int, kAxes> taps_;
};

}  // namespace mxc::cuda::gemm
