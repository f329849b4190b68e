// Runs f16 and bf16 graphs on the f32 kernels.
#pragma once

#include "ir/module.h"
#include "kernels/cpu/simd/simd.h"

namespace mxc::cpu {

// A copy in which every 16-bit float is an f32. Inputs, outputs and constants keep their types, and
// are cast. An explicit cast to 16 bits still rounds; other results no longer do. Where the CPU has
// bf16 products, linear layers and convolutions on bf16 become kBFloatLinear and kBFloatConv.
Module widen(const Module& module, const Simd& simd);

}  // namespace mxc::cpu
