// Convolutions on the ordinary cores, with sums in f32.
//
// `depthwise_pixels`: a thread takes 2 pixels of a line and 16 bytes of their channels.
// `direct_pixels`: a thread takes 4 pixels of a line and one output channel, so the lanes of a
// group read the same input and, if the weight is packed, neighbouring weights.
//
// A weight that a thread loads serves all its pixels, and windows that overlap meet in the cache.
// A tap without an input multiplies a zero, as in the interpreter. These sizes are reasoned, and
// not measured.
#include <array>
#include <cmath>
#include <cstdint>

#include "kernels/cuda/simt/activation.cuh"
#include "kernels/cuda/simt/numbers.cuh"
#include "kernels/cuda/window/arguments.h"
#include "kernels/cuda/window/pixel_grid.cuh"

namespace mxc::cuda {
namespace {

constexpr int kDepthwisePixels = 2;
constexpr int kDirectPixels = 4;

struct DirectParameters {
  DirectConvolutionArguments arguments;
  PixelGrid grid;
};

// Nothing is read where `address` is null.
template <int kWidth, typename T>
MXC_DEVICE Vector<T, kWidth> load_or_zeros(const T* address, std::int64_t offset) {
  return address != nullptr ? load_vector<kWidth>(address + offset) : Vector<T, kWidth>{};
}

template <typename T, int kWidth, int kPixels>
MXC_DEVICE void finish_pixels(const DirectConvolutionArguments& conv, const PixelGrid::Place& place,
                              std::array<Vector<float, kWidth>, kPixels> sums) {
  const Vector<T, kWidth> bias =
      load_or_zeros<kWidth>(reinterpret_cast<const T*>(conv.bias), place.channel);
  std::int64_t offset = output_offset(conv.window, place);
#pragma unroll
  for (int pixel = 0; pixel < kPixels; ++pixel) {
    if (place.x + pixel < conv.window.axes[2].output.value()) {
      const Vector<T, kWidth> residual =
          load_or_zeros<kWidth>(reinterpret_cast<const T*>(conv.residual), offset);
#pragma unroll
      for (int i = 0; i < kWidth; ++i) {
        sums[pixel][i] =
            activate(conv.activation, sums[pixel][i] + to_float(bias[i]) + to_float(residual[i]));
      }
      store_floats(reinterpret_cast<T*>(conv.result) + offset, sums[pixel]);
    }
    offset += conv.window.output_channels;
  }
}

// The input position of a tap, or -1 if it has none.
template <bool kTransposed>
MXC_DEVICE int source_in_image(const SlidingAxis& axis, int position, int tap) {
  const int source =
      kTransposed ? axis.transposed_source(position, tap) : axis.source(position, tap);
  return axis.contains(source) ? source : -1;
}

// Calls `visit(line, first_tap)` for each line of taps. `line` is the input's, or null for none.
template <typename T, bool kTransposed, typename Visit>
MXC_DEVICE void for_each_line(const DirectConvolutionArguments& conv, const PixelGrid::Place& place,
                              const Visit& visit) {
  const auto& [depth, height, width] = conv.window.axes;
  std::int64_t first_tap = 0;
#pragma unroll 1
  for (int tap_z = 0; tap_z < depth.taps; ++tap_z) {
#pragma unroll 1
    for (int tap_y = 0; tap_y < height.taps; ++tap_y, first_tap += width.taps) {
      const int z = source_in_image<kTransposed>(depth, place.z, tap_z);
      const int y = source_in_image<kTransposed>(height, place.y, tap_y);
      const T* line = z < 0 || y < 0 ? nullptr
                                     : reinterpret_cast<const T*>(conv.x) +
                                           input_line_offset(conv.window, place.image, z, y);
      visit(line, first_tap);
    }
  }
}

template <typename T, int kWidth>
__global__ void __launch_bounds__(PixelGrid::kThreads, PixelGrid::kLeastBlocks)
    depthwise_pixels(const __grid_constant__ DirectParameters p) {
  if (!p.grid.has_work()) {
    return;
  }
  const DirectConvolutionArguments& conv = p.arguments;
  const PixelGrid::Place place = p.grid.place();
  const SlidingAxis& width = conv.window.axes[2];
  const std::int64_t channels = conv.window.output_channels;
  const T* weights = reinterpret_cast<const T*>(conv.weight) + place.channel;

  std::array<Vector<float, kWidth>, kDepthwisePixels> sums{};
  for_each_line<T, false>(conv, place, [&](const T* line, std::int64_t first_tap) {
#pragma unroll 3
    for (int tap = 0; tap < width.taps; ++tap) {
      const auto weight = load_vector<kWidth>(weights + ((first_tap + tap) * channels));
#pragma unroll
      for (int pixel = 0; pixel < kDepthwisePixels; ++pixel) {
        const int x = source_in_image<false>(width, place.x + pixel, tap);
        const Vector<T, kWidth> values =
            load_or_zeros<kWidth>(x < 0 ? nullptr : line, (x * channels) + place.channel);
#pragma unroll
        for (int i = 0; i < kWidth; ++i) {
          sums[pixel][i] = fmaf(to_float(values[i]), to_float(weight[i]), sums[pixel][i]);
        }
      }
    }
  });
  finish_pixels<T, kWidth, kDepthwisePixels>(conv, place, sums);
}

template <typename T, bool kTransposed>
__global__ void __launch_bounds__(PixelGrid::kThreads, PixelGrid::kLeastBlocks)
    direct_pixels(const __grid_constant__ DirectParameters p) {
  if (!p.grid.has_work()) {
    return;
  }
  const DirectConvolutionArguments& conv = p.arguments;
  const PixelGrid::Place place = p.grid.place();
  const SlidingAxis& width = conv.window.axes[2];
  const DirectConvolutionArguments::WeightStrides& strides = conv.weight_strides;
  const Divisor::Result group = conv.group_outputs.divide(place.channel);
  const int first_input = group.quotient * conv.group_inputs;
  const T* filter = reinterpret_cast<const T*>(conv.weight) + (group.quotient * strides.group) +
                    (group.remainder * strides.output);

  std::array<Vector<float, 1>, kDirectPixels> sums{};
  for_each_line<T, kTransposed>(conv, place, [&](const T* line, std::int64_t first_tap) {
#pragma unroll 1
    for (int tap = 0; tap < width.taps; ++tap) {
      std::array<const T*, kDirectPixels> inputs{};
#pragma unroll
      for (int pixel = 0; pixel < kDirectPixels; ++pixel) {
        const int x = source_in_image<kTransposed>(width, place.x + pixel, tap);
        if (x >= 0 && line != nullptr) {
          inputs[pixel] = line + (std::int64_t{x} * conv.window.input_channels) + first_input;
        }
      }
      // A sum for each tap keeps the rounding error of a deep filter small.
      std::array<float, kDirectPixels> tap_sums{};
      const T* weights = filter + ((first_tap + tap) * strides.tap);
#pragma unroll 4
      for (int input = 0; input < conv.group_inputs; ++input) {
        const float weight = to_float(load(weights + (input * strides.input)));
#pragma unroll
        for (int pixel = 0; pixel < kDirectPixels; ++pixel) {
          const float value = to_float(load_or_zeros<1>(inputs[pixel], input)[0]);
          tap_sums[pixel] = fmaf(value, weight, tap_sums[pixel]);
        }
      }
#pragma unroll
      for (int pixel = 0; pixel < kDirectPixels; ++pixel) {
        sums[pixel][0] += tap_sums[pixel];
      }
    }
  });
  finish_pixels<T, 1, kDirectPixels>(conv, place, sums);
}

}  // namespace

void enqueue(const DirectConvolutionArguments& arguments, Queue& queue) {
  visit_float(arguments.dtype, [&]<typename T>() {
    const auto launch = [&](void (*kernel)(DirectParameters), int pixels, int channels) {
      const PixelGrid grid(arguments.window, pixels, channels);
      queue.launch(kernel, grid.geometry(), {.arguments = arguments, .grid = grid});
    };
    if (arguments.depthwise &&
        has_channel_vectors<T>(arguments.window.output_channels,
                               {arguments.x, arguments.weight, arguments.bias, arguments.residual,
                                arguments.result})) {
      launch(depthwise_pixels<T, kVectorSize<T>>, kDepthwisePixels, kVectorSize<T>);
    } else {
      launch(arguments.transposed ? direct_pixels<T, true> : direct_pixels<T, false>, kDirectPixels,
             1);
    }
  });
}

}  // namespace mxc::cuda
