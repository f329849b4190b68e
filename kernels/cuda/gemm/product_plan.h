// The launches of the implicit GEMM for one shape.
#pragma once

#include <cstdint>
#include <optional>

#include "kernels/cuda/factory.h"
#include "kernels/cuda/gemm/arguments.h"
#include "kernels/cuda/gemm/product_layout.h"
#include "runtime/kernel.h"

namespace mxc::cuda::gemm {

// The arguments lack their addresses. The scratch holds the unfolded input, then the partial sums.
struct ProductPlan {
  std::optional<UnfoldArguments> unfold;
  GemmArguments gemm;
  std::int64_t partial_sums_offset = 0;
  std::int64_t scratch_bytes = 0;
};

// If the node's static dimensions show that `plan_product` would fail.
Refusal refuse_large_product(const Node& node, const ProductLayout& layout);

// Raises an Error for a size that the kernels' 32-bit coordinates cannot take.
ProductPlan plan_product(const Node& node, const ProductLayout& layout, const Signature& signature);

}  // namespace mxc::cuda::gemm
