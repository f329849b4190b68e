#include "kernels/cpu/window/input_image.h"

#include "ir/ops/joined_convolution.h"

namespace mxc::cpu {
namespace {

// For each position along an axis of the joined image, the offset of its source in a part.
Extents offsets_along(const Node& node, const WindowGeometry& window, const Layout& part,
                      std::int64_t axis) {
  const std::int64_t own_axis = axis - kSpatialRank + part.rank() - 1;
  if (own_axis < 1) {
    return {0};
  }
  const std::int64_t length = window.axes[axis].input;
  Extents offsets =
      part.shape[own_axis] == length
          ? identity_permutation(length)
          : ops::nearest_sources(node.get(attr::kCoordinates), node.get(attr::kRounding),
                                 part.shape[own_axis], length);
  for (std::int64_t& offset : offsets) {
    offset *= part.strides[own_axis];
  }
  return offsets;
}

}  // namespace

std::vector<ImagePart> image_parts(const Node& node, const WindowGeometry& window,
                                   const Signature& signature) {
  std::vector<ImagePart> parts;
  std::int64_t channel = 0;
  for (std::size_t number = 0; number < ops::part_count(node); ++number) {
    const Layout& layout = signature.operand(ops::part_operand(number));
    ImagePart& part = parts.emplace_back();
    part.operand = ops::part_operand(number);
    part.channels = {.begin = channel, .end = channel + layout.shape.back()};
    part.image_stride = layout.strides.front();
    const Extents rows = offsets_along(node, window, layout, 1);
    for (const std::int64_t plane : offsets_along(node, window, layout, 0)) {
      for (const std::int64_t row : rows) {
        part.lines.push_back(plane + row);
      }
    }
    part.columns = offsets_along(node, window, layout, 2);
    channel = part.channels.end;
  }
  return parts;
}

}  // namespace mxc::cpu
