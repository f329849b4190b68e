// `quantized_linear` and `quantized_conv`, with exact integer sums on every CPU.
//
// With VNNI and symmetric weights, bytes are multiplied four at a time, and the zero point of the
// input is taken off afterwards. Otherwise both operands become i16 differences from their zero
// points, and are multiplied two at a time; the byte instruction of older CPUs would saturate.
// Scales, bias, residual and activation are applied before a sum leaves its tile.
#pragma once

#include "kernels/cpu/factory.h"

namespace mxc::cpu {

extern const KernelFactory kQuantizedProductKernel;
// For the narrowing ops, which are made only of products that the first one takes.
extern const KernelFactory kNarrowingQuantizedProductKernel;

}  // namespace mxc::cpu
