// Convolution as the product [pixels, taps · channels] × [taps · channels, output channels].
//
// A thread gathers the windows of a few pixels into a buffer that stays in its cache; a pointwise
// convolution multiplies the image itself.
#pragma once

#include "kernels/cpu/matmul/gemm.h"
#include "kernels/cpu/support/scratch.h"
#include "kernels/cpu/window/input_image.h"

namespace mxc::cpu {

class WindowProduct {
 public:
  // The geometry's input channels count the words of a pixel. An image of floats may be in `parts`.
  WindowProduct(const Simd& simd, const WindowGeometry& window, int threads, ScratchPlan& scratch,
                std::vector<ImagePart> parts = {});

  const WindowGeometry& window() const { return window_; }

  // In `product`, the left operand is the image. `padding` is the word that lies around it.
  void multiply(const Launch& launch, const Product& product, float padding) const;

 private:
  const Simd* simd_;
  WindowGeometry window_;
  std::vector<ImagePart> parts_;
  int threads_;
  bool in_place_;
  ScratchArray<float> windows_;
};

}  // namespace mxc::cpu
