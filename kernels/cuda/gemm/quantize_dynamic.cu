// `quantize_dynamic`, with every rounding of its decomposition, so that it is exact to the bit.
//
// A block takes a row, or a piece of a long one. It reads it twice in 16-byte vectors, the second
// time from the cache: for its range, and for its integers. The block size is reasoned, and not
// measured.
#include <algorithm>
#include <cmath>
#include <cstdint>
#include <limits>

#include "kernels/cuda/device/queue.h"
#include "kernels/cuda/gemm/quantize_arguments.h"
#include "kernels/cuda/simt/collectives.cuh"
#include "kernels/cuda/simt/divisor.h"
#include "kernels/cuda/simt/numbers.cuh"

namespace mxc::cuda {
namespace {

constexpr int kMostThreads = 256;
constexpr float kTopLevel = 255.0f;

struct Parameters {
  QuantizeDynamicArguments arguments;
  Divisor pieces;
  std::int64_t piece_length;  // Whole vectors.
};

// The least and the greatest number, with 0 among them; NaN if any is.
using Extremes = Vector<float, 2>;

// The elements that a block takes, numbered through the whole input.
struct Piece {
  int row;
  bool is_first;
  std::int64_t begin;
  std::int64_t end;
};

MXC_DEVICE Piece piece_of_block(const Parameters& p) {
  const auto [row, index] = p.pieces.divide(block_index());
  const std::int64_t begin = (row * p.arguments.length) + (index * p.piece_length);
  return {.row = row,
          .is_first = index == 0,
          .begin = begin,
          .end = std::min(begin + p.piece_length, (row + 1) * p.arguments.length)};
}

// Calls `visit(position, floats)` for each of this thread's vectors.
template <typename T, int kWidth, typename Visit>
MXC_DEVICE void for_each_vector(const Parameters& p, const Piece& piece, const Visit& visit) {
  const auto* input = reinterpret_cast<const T*>(p.arguments.input);
  const int first = thread_index() * kWidth;
  const int gap = block_size() * kWidth;
#pragma unroll 2
  for (std::int64_t i = piece.begin + first; i < piece.end; i += gap) {
    visit(i, load_floats<kWidth>(input + i));
  }
}

MXC_DEVICE Extremes merged(const Extremes& a, const Extremes& b) {
  return {{Min()(a[0], b[0]), Max()(a[1], b[1])}};
}

MXC_DEVICE Extremes merged_over_block(const Extremes& own) {
  auto* partials = reinterpret_cast<float*>(shared_memory());
  const float low = reduce_block(own[0], Min(), 0.0f, partials);
  return {{low, reduce_block(own[1], Max(), 0.0f, partials)}};
}

template <typename T, int kWidth>
MXC_DEVICE Extremes extremes_of_thread(const Parameters& p, const Piece& piece) {
  Extremes own{};
  for_each_vector<T, kWidth>(p, piece, [&](std::int64_t, const Vector<float, kWidth>& x) {
#pragma unroll
    for (int i = 0; i < kWidth; ++i) {
      own = merged(own, {{x[i], x[i]}});
    }
  });
  return own;
}

template <typename T>
MXC_DEVICE float rounded(float x) {
  return to_float(from_float<T>(x));
}

// fmaxf turns a NaN into 0.
MXC_DEVICE std::uint8_t quantized(float x, float scale, float zero_point) {
  return static_cast<std::uint8_t>(fminf(fmaxf(rintf(x / scale) + zero_point, 0.0f), kTopLevel));
}

template <typename T, int kWidth>
__global__ void __launch_bounds__(kMostThreads)
    find_extremes(const __grid_constant__ Parameters p) {
  const Extremes all = merged_over_block(extremes_of_thread<T, kWidth>(p, piece_of_block(p)));
  if (thread_index() == 0) {
    store(reinterpret_cast<Extremes*>(p.arguments.extremes) + block_index(), all);
  }
}

template <typename T, int kWidth>
__global__ void __launch_bounds__(kMostThreads)
    quantize_rows(const __grid_constant__ Parameters p) {
  const QuantizeDynamicArguments& arguments = p.arguments;
  const Piece piece = piece_of_block(p);
  Extremes own{};
  if (arguments.pieces == 1) {
    own = extremes_of_thread<T, kWidth>(p, piece);
  } else {
    const Extremes* found = reinterpret_cast<const Extremes*>(arguments.extremes) +
                            (std::int64_t{piece.row} * arguments.pieces);
    for (int i = thread_index(); i < arguments.pieces; i += block_size()) {
      own = merged(own, load(found + i));
    }
  }
  const Extremes all = merged_over_block(own);

  const float step = rounded<T>(rounded<T>(all[1] - all[0]) / kTopLevel);
  const float scale = step < rounded<T>(std::numeric_limits<float>::min()) ? 1.0f : step;
  const std::uint8_t zero_point = quantized(-all[0], scale, 0.0f);
  if (piece.is_first && thread_index() == 0) {
    store(reinterpret_cast<T*>(arguments.scales) + piece.row, from_float<T>(scale));
    store(arguments.zero_points + piece.row, zero_point);
  }
  for_each_vector<T, kWidth>(p, piece, [&](std::int64_t position, const Vector<float, kWidth>& x) {
    Vector<std::uint8_t, kWidth> integers;
#pragma unroll
    for (int i = 0; i < kWidth; ++i) {
      integers[i] = quantized(x[i], scale, zero_point);
    }
    store_vector(arguments.integers + position, integers);
  });
}

template <typename T, int kWidth>
void launch(const QuantizeDynamicArguments& arguments, Queue& queue) {
  const std::int64_t warp_length = std::int64_t{kWarpSize} * kWidth;
  const std::int64_t last = std::max<std::int64_t>(arguments.length - 1, 0);
  const std::int64_t warps = (last / (arguments.pieces * warp_length)) + 1;
  const Parameters parameters{.arguments = arguments,
                              .pieces = Divisor(arguments.pieces),
                              .piece_length = warps * warp_length};
  const auto threads = static_cast<int>(std::min<std::int64_t>(warps * kWarpSize, kMostThreads));
  const Geometry geometry{.blocks = arguments.rows * arguments.pieces,
                          .threads = threads,
                          .shared_bytes = kMostThreads / kWarpSize * sizeof(float)};
  if (arguments.pieces > 1) {
    queue.launch(find_extremes<T, kWidth>, geometry, parameters);
  }
  queue.launch(quantize_rows<T, kWidth>, geometry, parameters);
}

}  // namespace

void enqueue(const QuantizeDynamicArguments& arguments, Queue& queue) {
  visit_float(arguments.dtype, [&]<typename T>() {
    constexpr int kWidth = kVectorSize<T>;
    if (arguments.length % kWidth == 0 && is_aligned(arguments.input, kVectorBytes) &&
        is_aligned(arguments.integers, kWidth)) {
      launch<T, kWidth>(arguments, queue);
    } else {
      launch<T, 1>(arguments, queue);
    }
  });
}

}  // namespace mxc::cuda
