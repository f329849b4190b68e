// Winograd's F(m × m, 3 × 3), for m = 2 or 4: (m + 2)² multiplications for a tile of m² pixels,
// where the direct sum takes 9m².
//
// A thread transforms the input of a few tiles, multiplies [tiles, channels] by the transformed
// filters at each of the (m + 2)² points, and transforms the sums back, all within its cache.
//
// The transforms mix the pixels of a tile, so rounding errors are relative to the largest of them.
// An infinity or a NaN would spoil its whole tile: such a run is redone with the direct sum.
#pragma once

#include "kernels/cpu/factory.h"

namespace mxc::cpu {

// For a node that may_use_winograd. Each shape gets the tile that is fastest for it, or the direct
// sum, and the filters are packed only in the forms that a run has used.
Kernel make_winograd_convolution(const Node& node, const Constant& weight,
                                 const KernelContext& context);

}  // namespace mxc::cpu
