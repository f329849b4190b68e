// Copies the windows of output pixels into the rows of a matrix [pixels, taps · channels].
#pragma once

#include "kernels/cpu/window/input_image.h"

namespace mxc::cpu {

// `padding` is the word that lies around the image.
void gather_windows(const WindowGeometry& window, const float* image, float padding, Range pixels,
                    Rows<float> to);

// The same for some of the channels, with zeros around the image.
void gather_channels(const WindowGeometry& window, const float* image, Range channels, Range pixels,
                     Rows<float> to);

// From an image in parts, with zeros around it.
void gather_windows(const WindowGeometry& window, std::span<const ImagePart> parts,
                    const Launch& launch, Range pixels, Rows<float> to);

}  // namespace mxc::cpu
