// Layer and RMS norms, alone or with the work around them.
#pragma once

#include <optional>
#include <vector>

#include "ir/builder.h"
#include "kernels/cuda/factory.h"

namespace mxc::cuda {

// Ops of this back end alone: `layer_norm` and `rms_norm` of a sum of terms, which are added from
// the left in f32. Each operand and result is f16, bf16 or f32, whatever the others are.
extern const Op kSumLayerNorm;
extern const Op kSumRmsNorm;

// Whether the terms of a sum of this shape may broadcast.
bool can_broadcast_terms(const Shape& shape);

// `data`, or gather(data, indices) on the first of its two axes. It has the last axis of the sum,
// and broadcasts along the others.
struct SumTerm {
  Value* data = nullptr;
  Value* indices = nullptr;
};

// What a node computes. Its results are the norm, then its cast and the sum where they are wanted.
struct SumNorm {
  std::vector<SumTerm> terms;
  Value* scale = nullptr;
  Value* shift = nullptr;
  DType dtype = DType::kF32;
  std::optional<DType> cast_dtype;
  bool yields_sum = false;
};

// Makes such a node, of the kind, shape and epsilon of `norm`. The sum has the type of `norm`.
Node& sum_norm(Builder& builder, const Node& norm, const SumNorm& parts);

// For those two ops and for the plain ones.
extern const KernelFactory kNormKernel;

}  // namespace mxc::cuda
