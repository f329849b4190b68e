// The vector routines of convolutions. What simd.h says of routines holds for them too.
#pragma once

#include <cstdint>
#include <span>

#include "kernels/cpu/simd/simd.h"

namespace mxc::cpu {

// One tile of Winograd's F(m × m, 3 × 3); see window/winograd.h. A transformed tile has a row of
// channels for each of its (m + 2)² points, which is read and written in whole vectors.
struct WinogradInput {
  const float* const* pixels = nullptr;  // (m + 2)² of them, row by row.
  Rows<float> transformed;
  std::int64_t channels = 0;
};
struct WinogradOutput {
  Rows<const float> transformed;
  // Pixel (y, x), for y < height and x < width, is row y · image_width + x of these two.
  Rows<float> result;
  Epilogue epilogue;
  std::int64_t image_width = 0;
  std::int64_t height = 0;
  std::int64_t width = 0;
  std::int64_t channels = 0;
};
struct WinogradTransforms {
  std::int64_t tile;  // m
  // `taps` has 9 rows, each of `filters` floats, which are whole vectors.
  void (*transform_filters)(Rows<const float> taps, Rows<float> transformed, std::int64_t filters);
  void (*transform_input)(const WinogradInput& tile);
  // Returns whether all sums were finite.
  bool (*transform_output)(const WinogradOutput& tile);
};

// result[p, c] = epilogue(the sum over the taps of weights[c] · x[p · x_stride + c])
struct DepthwiseTap {
  const float* x;
  const float* weights;
};
struct DepthwisePixels {
  std::span<const DepthwiseTap> taps;
  std::int64_t x_stride = 0;
  Rows<float> result;
  Epilogue epilogue;
  std::int64_t pixels = 0;
  std::int64_t channels = 0;
};

// c[rows, columns] = epilogue(a[rows, depth] · b[depth, columns]), where b is finite. The columns
// are whole stripes of whole panels, which lie `panel_stride` floats apart. The residual may be c.
struct SparseProduct {
  Rows<const float> a;
  const float* panels = nullptr;
  std::int64_t panel_stride = 0;
  Rows<float> c;
  std::int64_t rows = 0;
  std::int64_t depth = 0;
  std::int64_t columns = 0;
  Epilogue epilogue;
  const float* upcoming = nullptr;  // Panels that are prefetched at the end.
};

struct ConvolutionRoutines {
  WinogradTransforms winograd_2x2;
  WinogradTransforms winograd_4x4;
  void (*depthwise)(const DepthwisePixels& pixels);
  std::int64_t stripe_width;
  // Gives the sums that the panel multiplier would. Where `a` has too few zeros to gain from
  // skipping them, it does nothing and returns false.
  bool (*multiply_sparse)(const SparseProduct& product);
};

}  // namespace mxc::cpu
