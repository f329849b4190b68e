// kBFloatLinear and kBFloatConv, on the dot products of bf16.
#pragma once

#include "kernels/cpu/factory.h"

namespace mxc::cpu {

extern const KernelFactory kBFloatProductKernel;

}  // namespace mxc::cpu
