// Makes the pixels of an image whole chunks, for the implicit GEMM: see UnfoldArguments.
//
// A thread gathers one chunk element by element, through any strides, and stores it at once.
#include <cstdint>

#include "kernels/cuda/device/queue.h"
#include "kernels/cuda/gemm/arguments.h"
#include "kernels/cuda/gemm/tile.cuh"
#include "kernels/cuda/simt/collectives.cuh"
#include "kernels/cuda/simt/numbers.cuh"

namespace mxc::cuda {
namespace {

constexpr int kThreads = 256;

// T is an unsigned integer as wide as an element.
template <typename T>
__global__ void __launch_bounds__(kThreads)
    unfold_pixels(const __grid_constant__ UnfoldArguments p) {
  constexpr int kSize = kVectorSize<T>;
  const std::int64_t chunk = index_in_grid();
  if (chunk >= p.chunks) {
    return;
  }
  const auto [pixel, chunk_in_pixel] = p.chunks_in_pixel.divide(static_cast<int>(chunk));
  const auto [line, position] = p.extents[2].divide(pixel);
  const auto [plane, y] = p.extents[1].divide(line);
  const auto [image, z] = p.extents[0].divide(plane);
  const T* source = reinterpret_cast<const T*>(p.source) + (image * p.image_stride) +
                    (z * p.axis_strides[0]) + (y * p.axis_strides[1]);
  const T fill = p.fill != nullptr ? load(reinterpret_cast<const T*>(p.fill)) : T{0};

  Vector<T, kSize> elements;
#pragma unroll
  for (int i = 0; i < kSize; ++i) {
    const auto [tap, channel] = p.channels.divide((chunk_in_pixel * kSize) + i);
    const int x = tap < p.taps ? (position * p.stride) + p.origin + (tap * p.dilation) : -1;
    elements[i] = gemm::is_within(x, p.input)
                      ? load(source + (x * p.axis_strides[2]) + (channel * p.channel_stride))
                      : fill;
  }
  store_vector(reinterpret_cast<T*>(p.result) + (chunk * kSize), elements);
}

}  // namespace

void enqueue(const UnfoldArguments& arguments, Queue& queue) {
  const Geometry geometry{.blocks = (std::int64_t{arguments.chunks} + kThreads - 1) / kThreads,
                          .threads = kThreads};
  if (arguments.element_bytes == 1) {
    queue.launch(unfold_pixels<std::uint8_t>, geometry, arguments);
  } else if (arguments.element_bytes == 2) {
    queue.launch(unfold_pixels<std::uint16_t>, geometry, arguments);
  } else {
    queue.launch(unfold_pixels<std::uint32_t>, geometry, arguments);
  }
}

}  // namespace mxc::cuda
