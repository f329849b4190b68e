#include "kernels/cuda/window/sliding_window.h"

#include <cstdlib>
#include <limits>
#include <ranges>

#include "ir/ops/window.h"
#include "ir/support/integers.h"
#include "kernels/cuda/reduction/sizes.h"
#include "kernels/cuda/size_limits.h"

namespace mxc::cuda {

Refusal refuse_large_grid(const Node& node) {
  constexpr std::int64_t kMostElementsOfThread = 16;
  return refuse_beyond(node, {{"the size of the result", node.result()->shape(),
                               kMostElementsOfThread * std::numeric_limits<int>::max()}});
}

Refusal refuse_large_image(const Node& node) {
  if (node.result()->rank() > SlidingWindow::kAxes + 2) {
    return fmt::format("it has more than {} spatial axes", SlidingWindow::kAxes);
  }
  for (const Dim& length : node.operand(0)->shape() | std::views::drop(1)) {
    if (Refusal reason = refuse_beyond(node, {{"an axis of the image", {length}}})) {
      return reason;
    }
  }
  return refuse_large_grid(node);
}

SlidingWindow sliding_window(const Node& node, std::span<const std::int64_t> taps,
                             const Signature& signature, bool transposed) {
  // A thread's last pixels may lie this far past the end of a line.
  constexpr std::int64_t kOverhang = 4;
  const Extents& input = signature.operand(0).shape;
  const Extents& output = signature.result().shape;
  const ops::Window window = ops::Window::of(node);
  SlidingWindow sliding{.images = output.front(),
                        .input_channels = loop_count(input.back(), "the number of channels"),
                        .output_channels = loop_count(output.back(), "the number of channels")};
  for (std::size_t i = 0; i < taps.size(); ++i) {
    const std::int64_t before = window.pads_before[i].evaluate(signature.bindings);
    const std::int64_t after = window.pads_after[i].evaluate(signature.bindings);
    // A step that is never taken may be of any size.
    const std::int64_t stride = !transposed && output[i + 1] == 1 ? 1 : window.strides[i];
    const std::int64_t dilation = taps[i] == 1 ? 1 : window.dilations[i];
    std::int64_t reach = checked_multiply(output[i + 1] + kOverhang, transposed ? 1 : stride);
    for (const std::int64_t more :
         {input[i + 1], std::abs(before), std::abs(after), checked_multiply(taps[i], dilation)}) {
      reach = checked_add(reach, more);
    }
    loop_count(reach, "the reach of the window");
    sliding.axes.at(SlidingWindow::kAxes - taps.size() + i) = {
        .input = static_cast<int>(input[i + 1]),
        .output = Divisor(static_cast<int>(output[i + 1])),
        .taps = static_cast<int>(taps[i]),
        .stride = Divisor(static_cast<int>(stride)),
        .dilation = static_cast<int>(dilation),
        .pad_before = static_cast<int>(before),
        .pad_after = static_cast<int>(after)};
  }
  return sliding;
}

}  // namespace mxc::cuda
