// Pooling. A thread takes one pixel of the result and 16 bytes of its channels, or one channel if
// they do not divide into aligned vectors. Windows that overlap meet in the cache. Means are in
// f32.
#include <cstdint>
#include <limits>
#include <type_traits>

#include "kernels/cuda/elementwise/wide.cuh"
#include "kernels/cuda/window/arguments.h"
#include "kernels/cuda/window/pixel_grid.cuh"

namespace mxc::cuda {
namespace {

struct PoolParameters {
  PoolArguments arguments;
  PixelGrid grid;
};

// What the mean divides by is the product of these.
MXC_DEVICE float counted_taps(const SlidingAxis& axis, int position, Pooling kind) {
  int count = 0;
#pragma unroll 1
  for (int tap = 0; tap < axis.taps; ++tap) {
    const int source = axis.source(position, tap);
    const bool counts =
        kind == Pooling::kMean ? axis.contains(source) : source < axis.input + axis.pad_after;
    count += counts ? 1 : 0;
  }
  return static_cast<float>(count);
}

// Combines the taps that fall in the image.
template <typename T, int kWidth, typename Number, typename Combine>
MXC_DEVICE Vector<Number, kWidth> combine_taps(const PoolArguments& pool,
                                               const PixelGrid::Place& place, Combine combine,
                                               Number identity) {
  const auto& [depth, height, width] = pool.window.axes;
  Vector<Number, kWidth> totals;
  Vector<T, kWidth> nothing;
#pragma unroll
  for (int i = 0; i < kWidth; ++i) {
    totals[i] = identity;
    nothing[i] = convert_to<T>(identity);
  }
#pragma unroll 1
  for (int tap_z = 0; tap_z < depth.taps; ++tap_z) {
#pragma unroll 1
    for (int tap_y = 0; tap_y < height.taps; ++tap_y) {
      const int z = depth.source(place.z, tap_z);
      const int y = height.source(place.y, tap_y);
      if (!depth.contains(z) || !height.contains(y)) {
        continue;
      }
      const T* line = reinterpret_cast<const T*>(pool.x) +
                      input_line_offset(pool.window, place.image, z, y) + place.channel;
#pragma unroll 3
      for (int tap_x = 0; tap_x < width.taps; ++tap_x) {
        const int x = width.source(place.x, tap_x);
        const Vector<T, kWidth> values =
            width.contains(x)
                ? load_vector<kWidth>(line + (std::int64_t{x} * pool.window.input_channels))
                : nothing;
#pragma unroll
        for (int i = 0; i < kWidth; ++i) {
          totals[i] = combine(totals[i], to_number<Number>(values[i]));
        }
      }
    }
  }
  return totals;
}

template <typename T, int kWidth>
__global__ void __launch_bounds__(PixelGrid::kThreads, PixelGrid::kLeastBlocks)
    pool_pixels(const __grid_constant__ PoolParameters p) {
  using Number = std::conditional_t<std::is_integral_v<T>, int, float>;
  if (!p.grid.has_work()) {
    return;
  }
  const PoolArguments& pool = p.arguments;
  const PixelGrid::Place place = p.grid.place();
  Vector<Number, kWidth> totals;
  if constexpr (std::is_integral_v<T>) {
    totals = combine_taps<T, kWidth>(pool, place, Max{}, Number{std::numeric_limits<T>::min()});
  } else if (pool.kind == Pooling::kMax) {
    totals = combine_taps<T, kWidth>(pool, place, Max{}, -kInfinity);
  } else {
    totals = combine_taps<T, kWidth>(pool, place, Sum{}, 0.0f);
    const auto& [depth, height, width] = pool.window.axes;
    const float count = counted_taps(depth, place.z, pool.kind) *
                        counted_taps(height, place.y, pool.kind) *
                        counted_taps(width, place.x, pool.kind);
#pragma unroll
    for (int i = 0; i < kWidth; ++i) {
      totals[i] /= count;
    }
  }
  Vector<T, kWidth> results;
#pragma unroll
  for (int i = 0; i < kWidth; ++i) {
    results[i] = convert_to<T>(totals[i]);
  }
  store_vector(reinterpret_cast<T*>(pool.result) + output_offset(pool.window, place), results);
}

}  // namespace

void enqueue(const PoolArguments& arguments, Queue& queue) {
  const auto launch = [&]<typename T>() {
    const bool vectors =
        has_channel_vectors<T>(arguments.window.output_channels, {arguments.x, arguments.result});
    const PixelGrid grid(arguments.window, 1, vectors ? kVectorSize<T> : 1);
    queue.launch(vectors ? pool_pixels<T, kVectorSize<T>> : pool_pixels<T, 1>, grid.geometry(),
                 {.arguments = arguments, .grid = grid});
  };
  if (arguments.dtype == DType::kI8) {
    launch.operator()<std::int8_t>();
  } else if (arguments.dtype == DType::kU8) {
    launch.operator()<std::uint8_t>();
  } else if (arguments.dtype == DType::kI32) {
    launch.operator()<std::int32_t>();
  } else {
    visit_float(arguments.dtype, launch);
  }
}

}  // namespace mxc::cuda
