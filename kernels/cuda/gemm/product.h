// Convolutions and quantised products.
#pragma once

#include "kernels/cuda/factory.h"

namespace mxc::cuda {

// For `conv` and `convolve`: the implicit GEMM where it suits, and else the direct convolution.
extern const KernelFactory kConvolutionKernel;

// For `quantized_linear` and `quantized_conv`, with exact sums.
extern const KernelFactory kQuantizedProductKernel;

}  // namespace mxc::cuda
