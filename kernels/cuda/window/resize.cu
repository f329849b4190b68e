// Resampling two neighbouring axes at once, from tables of taps. A thread takes one pixel of the
// result and up to 16 bytes of what lies inside it: the channels of a channels-last image.
#include <cmath>
#include <cstdint>

#include "kernels/cuda/movement/words.cuh"
#include "kernels/cuda/reduction/packet.cuh"
#include "kernels/cuda/window/arguments.h"
#include "kernels/cuda/window/pixel_grid.cuh"

namespace mxc::cuda {
namespace {

struct ResizeParameters {
  ResizeArguments arguments;
  PixelGrid grid;
};

MXC_DEVICE ResizeTap tap_of(const ResizeAxis& axis, int position, int tap) {
  return load(axis.taps + (std::int64_t{position} * axis.tap_count) + tap);
}

MXC_DEVICE std::int64_t source_offset(const ResizeArguments& resize, const PixelGrid::Place& place,
                                      int row, int column) {
  const std::int64_t line = (place.image * resize.rows.input) + row;
  return (((line * resize.columns.input) + column) * resize.inner) + place.channel;
}

template <typename Word>
__global__ void __launch_bounds__(PixelGrid::kThreads, PixelGrid::kLeastBlocks)
    resize_nearest(const __grid_constant__ ResizeParameters p) {
  if (!p.grid.has_work()) {
    return;
  }
  const ResizeArguments& resize = p.arguments;
  const PixelGrid::Place place = p.grid.place();
  const std::int64_t offset = source_offset(resize, place, tap_of(resize.rows, place.y, 0).source,
                                            tap_of(resize.columns, place.x, 0).source);
  store(reinterpret_cast<Word*>(resize.result.address) + index_in_grid(),
        load_word<Word>(resize.x.address, offset, resize.x.element_bytes()));
}

// The rows are blended first, as in the interpreter, since that decides where infinities give NaNs.
// kTaps is the count of both axes, or 0 for any.
template <int kWidth, int kTaps>
__global__ void __launch_bounds__(PixelGrid::kThreads, PixelGrid::kLeastBlocks)
    resize_blend(const __grid_constant__ ResizeParameters p) {
  if (!p.grid.has_work()) {
    return;
  }
  const ResizeArguments& resize = p.arguments;
  const PixelGrid::Place place = p.grid.place();
  const int row_taps = kTaps > 0 ? kTaps : resize.rows.tap_count;
  const int column_taps = kTaps > 0 ? kTaps : resize.columns.tap_count;
  Vector<float, kWidth> sums{};
#pragma unroll 2
  for (int across = 0; across < column_taps; ++across) {
    const ResizeTap column = tap_of(resize.columns, place.x, across);
    Vector<float, kWidth> blended{};
#pragma unroll 2
    for (int down = 0; down < row_taps; ++down) {
      const ResizeTap row = tap_of(resize.rows, place.y, down);
      const Vector<float, kWidth> values = unpack_packet<kWidth>(
          load_packet<kWidth>(resize.x, source_offset(resize, place, row.source, column.source)),
          resize.x.dtype);
#pragma unroll
      for (int i = 0; i < kWidth; ++i) {
        blended[i] = fmaf(row.weight, values[i], blended[i]);
      }
    }
#pragma unroll
    for (int i = 0; i < kWidth; ++i) {
      sums[i] = fmaf(column.weight, blended[i], sums[i]);
    }
  }
  store_packet(resize.result, index_in_grid() * kWidth, sums);
}

template <int kWidth>
auto blend_kernel(const ResizeArguments& resize) {
  const bool is_bilinear = resize.rows.tap_count == 2 && resize.columns.tap_count == 2;
  return is_bilinear ? resize_blend<kWidth, 2> : resize_blend<kWidth, 0>;
}

}  // namespace

void enqueue(const ResizeArguments& arguments, Queue& queue) {
  const auto launch = [&](void (*kernel)(ResizeParameters), int elements) {
    const PixelGrid grid(
        arguments.outer,
        {1, arguments.rows.output.value(), arguments.columns.output.value(), arguments.inner}, 1,
        elements);
    queue.launch(kernel, grid.geometry(), {.arguments = arguments, .grid = grid});
  };
  if (arguments.nearest) {
    const Words words = Words::widest(arguments.inner, arguments.x.element_bytes(),
                                      [&](int /*elements*/, int bytes) {
                                        return is_aligned(arguments.x.address, bytes) &&
                                               is_aligned(arguments.result.address, bytes);
                                      });
    visit_word(words.bytes,
               [&]<typename Word>(Word) { launch(resize_nearest<Word>, words.elements); });
    return;
  }
  PacketWidth width;
  width.divide(arguments.inner);
  width.reach(arguments.x);
  width.reach(arguments.result);
  if (width.value() == 1) {
    launch(blend_kernel<1>(arguments), 1);
  } else {
    launch(width.value() == 8 ? blend_kernel<8>(arguments) : blend_kernel<4>(arguments),
           width.value());
  }
}

}  // namespace mxc::cuda
