// The filters of Winograd's convolution, transformed and packed once for a model.
#pragma once

#include "kernels/cpu/matmul/packed_constant.h"
#include "kernels/cpu/simd/convolutions.h"

namespace mxc::cpu {

// From [output channels, channels, 3, 3] to one packed matrix [channels, output channels] for each
// point of a transformed tile. It is made on demand.
Packing winograd_packing(const Simd& simd, const WinogradTransforms& transforms,
                         const Extents& shape);

}  // namespace mxc::cpu
