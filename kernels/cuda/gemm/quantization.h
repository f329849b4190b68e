// Quantising an activation by its own range.
#pragma once

#include "kernels/cuda/factory.h"

namespace mxc::cuda {

// For `quantize_dynamic` of f16, bf16 or f32.
extern const KernelFactory kQuantizeDynamicKernel;

}  // namespace mxc::cuda
