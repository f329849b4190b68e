// Where the pixels of a convolution's image lie: in one operand, or in the parts of a joined_conv.
#pragma once

#include <vector>

#include "kernels/cpu/window/geometry.h"

namespace mxc::cpu {

// Some of the channels of every pixel. Its members count floats from the operand's start.
struct ImagePart {
  const float* line(const Launch& launch, std::int64_t image, std::int64_t index) const {
    return launch.operand<float>(operand) + (image * image_stride) + lines[index];
  }

  std::size_t operand = 0;
  Range channels;
  std::int64_t image_stride = 0;
  Extents lines;    // Numbered through all spatial axes of the joined image but the last.
  Extents columns;  // Within a line.
};

std::vector<ImagePart> image_parts(const Node& node, const WindowGeometry& window,
                                   const Signature& signature);

}  // namespace mxc::cpu
