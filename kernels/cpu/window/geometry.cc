#include "kernels/cpu/window/geometry.h"

#include <algorithm>

#include "ir/ops/joined_convolution.h"

namespace mxc::cpu {

Refusal refuse_unless_f32_image(const Node& node) {
  if (node.result()->rank() > kSpatialRank + 2) {
    return fmt::format("it has more than {} spatial axes", kSpatialRank);
  }
  return refuse_unless_f32(node);
}

Range WindowAxis::taps_within(std::int64_t position, Range bounds) const {
  const std::int64_t first = source(position, 0);
  if (first >= bounds.begin && source(position, taps - 1) < bounds.end) {
    return {.end = taps};
  }
  const std::int64_t begin = std::clamp(ceil_div(bounds.begin - first, dilation), {}, taps);
  return {.begin = begin, .end = std::clamp(ceil_div(bounds.end - first, dilation), begin, taps)};
}

WindowGeometry::WindowGeometry(const Node& node, std::span<const std::int64_t> taps,
                               const Signature& signature)
    : images(signature.result().shape.front()), output_channels(signature.result().shape.back()) {
  const Extents image = node.is(ops::kJoinedConv)
                            ? evaluate(node.get(attr::kShape), signature.bindings)
                            : signature.operand(0).shape;
  input_channels = image.back();
  const ops::Window window = ops::Window::of(node);
  for (std::size_t i = 0; i < taps.size(); ++i) {
    axes.at(kSpatialRank - taps.size() + i) = {
        .input = image[i + 1],
        .output = signature.result().shape[i + 1],
        .taps = taps[i],
        .stride = window.strides[i],
        .dilation = window.dilations[i],
        .pad_before = window.pads_before[i].evaluate(signature.bindings),
        .pad_after = window.pads_after[i].evaluate(signature.bindings)};
  }
}

Stretch WindowGeometry::stretch_at(Range pixels) const {
  Stretch stretch{.pixels = {.begin = pixels.begin, .end = pixels.begin + 1},
                  .image = pixels.begin};
  for (std::int64_t i = kSpatialRank - 1; i >= 0; --i) {
    const WindowAxis& axis = axes[i];
    stretch.position[i] = stretch.image % axis.output;
    stretch.image /= axis.output;
    stretch.inside[i] = axis.taps_within(stretch.position[i], {.end = axis.input});
  }
  const WindowAxis& line = axes.back();
  if (stretch.inside.back().size() == line.taps) {
    const std::int64_t first = stretch.position.back();
    const std::int64_t room = line.input - 1 - line.source(first, line.taps - 1);
    stretch.pixels.end +=
        std::min({room / line.stride, line.output - 1 - first, pixels.size() - 1});
  }
  return stretch;
}

}  // namespace mxc::cpu
