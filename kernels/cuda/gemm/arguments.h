// The launches of the implicit GEMM, which computes convolutions and quantised linear layers.
//
// A row of the product is a position of the window, a column is an output channel, and the depth
// runs over [taps..., input channels]. A linear layer's rows are images of one pixel.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <string_view>

#include "ir/kinds.h"
#include "kernels/cuda/simt/divisor.h"

namespace mxc::cuda {

class Queue;

namespace gemm {

// The depth is measured in bytes, so that all types share one main loop. One copy moves a chunk,
// which lies within one tap; one turn of the loop takes a step.
inline constexpr int kChunkBytes = 16;
inline constexpr int kStepBytes = 128;
inline constexpr int kChunksInStep = kStepBytes / kChunkBytes;

// So many steps of products of two bytes, or of their differences, fit in an i32. The parts of a
// longer sum are added in 64 bits.
inline constexpr int kMostIntegerSteps = 0x7fffffff / (255 * 255) / kStepBytes;

// Missing spatial axes come first, and have length 1.
inline constexpr int kAxes = 3;
inline constexpr int kMostPhases = 16;

// The tiles of a product that is split along its depth are squares of this side.
inline constexpr int kSplitTileSide = 32;

// Along an axis, a transposed convolution is `stride` ordinary ones whose outputs interleave. Each
// of these phases has its own share of the taps. Any other product has one phase.
struct Phase {
  int taps = 1;
  int origin = 0;
};

// In phase r, tap t of position p reads the input at p · stride + phases[r].origin + t · dilation,
// and the sum goes to the output at p · phase_count + r + output_origin, if there is such a place.
struct Axis {
  int input = 1;
  std::int64_t input_stride = 0;  // In bytes.
  Divisor positions = {};
  Divisor taps = {};  // Of the phase that has the most.
  int stride = 1;
  int dilation = 1;
  Divisor phase_count = {};
  std::array<Phase, kMostPhases> phases = {};
  int output = 1;
  int output_origin = 0;
};

// Numbers that vary by row if `stride` is 1, and not if it is 0.
struct RowNumbers {
  const std::byte* data = nullptr;
  int stride = 0;
};

// With x and w as stored, Σ (x - zx)(w - zw) = Σ x w - zw Σ x - zx Σ (w - zw).
struct Quantization {
  RowNumbers input_scales;                           // Of the result's type.
  RowNumbers input_zero_points;                      // Of the input's type; null for 0.
  const float* weight_scales = nullptr;              // [groups, columns]
  const std::int32_t* weight_sums = nullptr;         // Σ (w - zw): [groups, phases, columns]
  const std::int32_t* weight_zero_points = nullptr;  // [groups, columns]; null if all are 0.
};

}  // namespace gemm

// result = activation(product + bias + residual)
struct GemmArguments {
  static constexpr std::string_view kName = "gemm";

  DType input_dtype = DType::kF32;  // A float, or i8 or u8. The weight is that float, or i8.
  DType result_dtype = DType::kF32;
  bool tf32 = false;
  Activation activation = Activation::kNone;

  int rows = 0;     // Images times positions.
  int columns = 0;  // Of one group.
  int groups = 1;
  int phases = 1;  // Over all axes.
  int steps = 0;
  Divisor chunks_in_tap;          // Of one group.
  std::int64_t image_stride = 0;  // In bytes.
  std::array<gemm::Axis, gemm::kAxes> axes;

  // So many blocks share the steps of a tile. If several, `partial_sums` has 4 bytes for each of
  // them and each element of the tiles, and a second launch adds them up in a fixed order.
  int splits = 1;
  std::byte* partial_sums = nullptr;

  const std::byte* input = nullptr;
  // [groups, phases, steps, columns, kStepBytes]. What is padding holds the weight's zero point.
  const std::byte* weight = nullptr;
  const std::byte* bias = nullptr;
  const std::byte* residual = nullptr;
  std::byte* result = nullptr;
  gemm::Quantization quantization;
};

// For pixels that are not whole chunks. It gathers the taps of each position along the last spatial
// axis into one dense pixel that is: [images, lines..., positions, taps · channels + padding].
struct UnfoldArguments {
  static constexpr std::string_view kName = "unfold";

  int element_bytes = 0;
  int chunks = 0;  // Of the whole result.
  Divisor chunks_in_pixel;
  Divisor channels;
  std::array<Divisor, gemm::kAxes> extents;  // The result's spatial axes.
  // Tap t of position p reads the last axis at p · stride + origin + t · dilation.
  int input = 1;
  int taps = 1;
  int stride = 1;
  int dilation = 1;
  int origin = 0;
  // In elements.
  std::int64_t image_stride = 0;
  std::array<std::int64_t, gemm::kAxes> axis_strides = {};
  std::int64_t channel_stride = 0;

  const std::byte* source = nullptr;
  const std::byte* fill = nullptr;  // The element for all that lies outside the image; null for 0.
  std::byte* result = nullptr;
};

void enqueue(const GemmArguments& arguments, Queue& queue);
void enqueue(const UnfoldArguments& arguments, Queue& queue);

}  // namespace mxc::cuda
