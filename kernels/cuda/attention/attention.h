// The ops of ir/ops/attention.h.
#pragma once

#include "kernels/cuda/factory.h"

namespace mxc::cuda {

// It refuses f64, and heads that may have more than 128 features.
extern const KernelFactory kAttentionKernel;
extern const KernelFactory kRopeKernel;

}  // namespace mxc::cuda
