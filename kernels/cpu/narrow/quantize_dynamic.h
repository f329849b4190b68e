// `quantize_dynamic` on f32. A row is measured and quantised while it is in the L1 cache; a whole
// tensor takes one pass of all threads for each.
#pragma once

#include "kernels/cpu/factory.h"

namespace mxc::cpu {

extern const KernelFactory kQuantizeDynamicKernel;

// Writes one row of the launch's first three results, which are those of `quantize_dynamic`.
void quantize_row(const Simd& simd, const Launch& launch, std::int64_t row,
                  std::span<const float> x);

}  // namespace mxc::cpu
