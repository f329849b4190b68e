// Convolutions that are not dense matrix products.
#pragma once

#include "kernels/cuda/factory.h"

namespace mxc::cuda {

// For `conv` and `convolve` in f16, bf16 or f32: any groups, constant or variable weights,
// transposed or not, with up to three spatial axes. Depthwise ones get a kernel of their own.
extern const KernelFactory kDirectConvolutionKernel;

}  // namespace mxc::cuda
