// The launches that slide a window over an image, or resample it.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <string_view>

#include "ir/kinds.h"
#include "kernels/cuda/reduction/typed_pointer.h"
#include "kernels/cuda/simt/divisor.h"

namespace mxc::cuda {

class Queue;

// Every position that the window reaches, in the image or not, fits an int.
struct SlidingAxis {
  // The input position that a tap of an output position reads.
  constexpr int source(int position, int tap) const {
    return (position * stride.value()) - pad_before + (tap * dilation);
  }
  // The same for a transposed convolution; -1 if the tap falls between two input positions.
  constexpr int transposed_source(int position, int tap) const {
    const int spread = position + pad_before - (tap * dilation);
    if (spread < 0) {
      return -1;
    }
    const auto [whole, rest] = stride.divide(spread);
    return rest == 0 ? whole : -1;
  }
  constexpr bool contains(int source) const { return source >= 0 && source < input; }

  int input = 1;
  Divisor output;
  int taps = 1;
  Divisor stride;
  int dilation = 1;
  int pad_before = 0;
  int pad_after = 0;
};

// Between dense channels-last images. Spatial axes that they lack come first, with length 1.
struct SlidingWindow {
  static constexpr int kAxes = 3;

  std::int64_t images = 0;
  int input_channels = 0;
  int output_channels = 0;
  std::array<SlidingAxis, kAxes> axes;
};

struct PoolArguments {
  static constexpr std::string_view kName = "pool";

  const std::byte* x = nullptr;
  std::byte* result = nullptr;
  DType dtype = DType::kF32;
  SlidingWindow window;
  Pooling kind = Pooling::kMax;
};
void enqueue(const PoolArguments& arguments, Queue& queue);

// result = activation(convolution + bias + residual), all in one type.
struct DirectConvolutionArguments {
  static constexpr std::string_view kName = "direct_convolution";

  // In elements. The last two count within a group.
  struct WeightStrides {
    std::int64_t tap = 0;
    std::int64_t group = 0;
    std::int64_t input = 0;
    std::int64_t output = 0;
  };

  const std::byte* x = nullptr;
  const std::byte* weight = nullptr;
  const std::byte* bias = nullptr;  // May be null, like `residual`.
  const std::byte* residual = nullptr;
  std::byte* result = nullptr;
  DType dtype = DType::kF32;
  SlidingWindow window;
  WeightStrides weight_strides;
  int group_inputs = 0;
  Divisor group_outputs;
  bool transposed = false;
  // A group is one input and one output channel, the weight is [taps, channels], and the
  // convolution is not transposed.
  bool depthwise = false;
  Activation activation = Activation::kNone;
};
void enqueue(const DirectConvolutionArguments& arguments, Queue& queue);

struct alignas(8) ResizeTap {
  int source = 0;
  float weight = 0;
};

struct ResizeAxis {
  const ResizeTap* taps = nullptr;  // [output, tap_count], in device memory.
  int tap_count = 1;
  std::int64_t input = 1;
  Divisor output;
};

// Resamples the two middle axes of a dense [outer, rows, columns, inner].
struct ResizeArguments {
  static constexpr std::string_view kName = "resize";

  TypedInput x;
  TypedOutput result;
  std::int64_t outer = 1;
  ResizeAxis rows;
  ResizeAxis columns;
  int inner = 1;
  // Each element is a copy, of any type. Otherwise both types are f16, bf16 or f32.
  bool nearest = false;
};
void enqueue(const ResizeArguments& arguments, Queue& queue);

}  // namespace mxc::cuda
