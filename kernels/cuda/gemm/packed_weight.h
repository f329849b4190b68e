// A weight in device memory, as the implicit GEMM reads it.
#pragma once

#include <cstdint>

#include "kernels/cuda/factory.h"
#include "kernels/cuda/gemm/product_layout.h"

namespace mxc::cuda::gemm {

// A quantised weight becomes i8: one of u8, and its zero points, lose 128.
class PackedWeight {
 public:
  PackedWeight(const Node& node, const ProductLayout& layout, const KernelContext& context);

  // Sets the weight and all that belongs to it.
  void fill_in(GemmArguments& arguments) const;

 private:
  DeviceBytes matrices_;  // Followed, if quantised, by the sums of their columns.
  std::int64_t matrix_bytes_;
  DeviceBytes scales_;
  DeviceBytes zero_points_;
};

}  // namespace mxc::cuda::gemm
