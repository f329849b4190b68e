// A convolution's weight in the form that a kernel reads. A constant one is packed once for a
// model, and a variable one into the scratch of each launch.
#pragma once

#include <optional>

#include "kernels/cpu/matmul/packed_constant.h"
#include "kernels/cpu/support/scratch.h"

namespace mxc::cpu {

class Filters {
 public:
  // How to pack the node's weight, when it has this shape.
  using Form = Packing (*)(const Simd& simd, const Node& node, const Extents& shape);

  Filters(const Node& node, const KernelContext& context, Form form);

  // For the weight operand.
  Access access() const { return constant_ ? Access::kPacked : Access::kDense; }

 private:
  friend class PreparedFilters;

  const Simd* simd_;
  const Node* node_;
  Form form_;
  std::optional<PackedConstant> constant_;
};

class PreparedFilters {
 public:
  PreparedFilters(const Filters& filters, const Signature& signature, ScratchPlan& scratch);

  // Not from inside a parallel_for.
  const float* data(const Launch& launch) const;

 private:
  std::optional<PackedConstant> constant_;
  Packing variable_;
  ScratchArray<float> packed_;
};

}  // namespace mxc::cpu
