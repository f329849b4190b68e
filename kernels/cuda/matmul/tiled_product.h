// The products that cuBLASLt does not take.
#pragma once

#include "kernels/cuda/matmul/arguments.h"

namespace mxc::cuda {

// One launch, for any type, strides and sizes.
void enqueue_tiled_product(const ProductArguments& arguments, Queue& queue);

}  // namespace mxc::cuda
