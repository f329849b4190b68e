// A thread for each element of a [images, depth, height, width, channels] index space, in which the
// last two axes may count groups of neighbours.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <initializer_list>
#include <limits>

#include "kernels/cuda/device/queue.h"
#include "kernels/cuda/simt/collectives.cuh"
#include "kernels/cuda/window/arguments.h"

namespace mxc::cuda {

class PixelGrid {
 public:
  // Small blocks spread a small image over more multiprocessors. Reasoned, not measured.
  static constexpr int kThreads = 128;
  // Without this bound the compiler spills, to fit more blocks on a multiprocessor.
  static constexpr int kLeastBlocks = 4;

  // Where a thread's pixels and channels begin.
  struct Place {
    int image;
    int z;
    int y;
    int x;
    int channel;
  };

  // A thread takes `pixels` of a line, or what is left of it, and `channels`, which divide.
  PixelGrid(std::int64_t images, const std::array<int, 4>& lengths, int pixels, int channels)
      : depth_(lengths[0]),
        height_(lengths[1]),
        width_((lengths[2] + pixels - 1) / pixels),
        channels_(lengths[3] / channels),
        pixels_of_thread_(pixels),
        channels_of_thread_(channels),
        threads_(images * depth_.value() * height_.value() * width_.value() * channels_.value()) {
    require_fits(threads_ <= std::numeric_limits<int>::max(), "the size of the result");
  }

  // Over the window's result.
  PixelGrid(const SlidingWindow& window, int pixels, int channels)
      : PixelGrid(window.images,
                  {window.axes[0].output.value(), window.axes[1].output.value(),
                   window.axes[2].output.value(), window.output_channels},
                  pixels, channels) {}

  Geometry geometry() const {
    return {.blocks = (threads_ + kThreads - 1) / kThreads, .threads = kThreads};
  }

  MXC_DEVICE bool has_work() const { return index_in_grid() < threads_; }

  MXC_DEVICE Place place() const {
    const auto [strip, channel] = channels_.divide(static_cast<int>(index_in_grid()));
    const auto [line, x] = width_.divide(strip);
    const auto [plane, y] = height_.divide(line);
    const auto [image, z] = depth_.divide(plane);
    return {.image = image,
            .z = z,
            .y = y,
            .x = x * pixels_of_thread_,
            .channel = channel * channels_of_thread_};
  }

 private:
  Divisor depth_;
  Divisor height_;
  Divisor width_;
  Divisor channels_;
  int pixels_of_thread_;
  int channels_of_thread_;
  std::int64_t threads_;
};

// The offset of the first element of a line of the input.
MXC_DEVICE std::int64_t input_line_offset(const SlidingWindow& window, int image, int z, int y) {
  const auto& [depth, height, width] = window.axes;
  return ((((std::int64_t{image} * depth.input) + z) * height.input) + y) * width.input *
         window.input_channels;
}

MXC_DEVICE std::int64_t output_offset(const SlidingWindow& window, const PixelGrid::Place& place) {
  const auto& [depth, height, width] = window.axes;
  const std::int64_t plane = (std::int64_t{place.image} * depth.output.value()) + place.z;
  const std::int64_t line = (plane * height.output.value()) + place.y;
  return (((line * width.output.value()) + place.x) * window.output_channels) + place.channel;
}

// Whether the channels of images of T at these addresses can move in whole vectors.
template <typename T>
bool has_channel_vectors(int channels, std::initializer_list<const void*> addresses) {
  return channels % kVectorSize<T> == 0 && std::ranges::all_of(addresses, [](const void* address) {
           return is_aligned(address, kVectorBytes);
         });
}

}  // namespace mxc::cuda
