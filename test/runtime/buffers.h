// Tensors as the buffers of a caller.
#pragma once

#include <span>
#include <vector>

#include "ir/tensor.h"
#include "runtime/buffers.h"

namespace mxc::testing {

inline std::vector<InputBuffer> input_buffers(std::span<const Tensor> tensors) {
  std::vector<InputBuffer> buffers;
  for (const Tensor& tensor : tensors) {
    buffers.push_back({.dtype = tensor.dtype(), .shape = tensor.shape(), .data = tensor.data()});
  }
  return buffers;
}

inline std::vector<OutputBuffer> output_buffers(std::span<Tensor> tensors) {
  std::vector<OutputBuffer> buffers;
  for (Tensor& tensor : tensors) {
    buffers.push_back(
        {.dtype = tensor.dtype(), .shape = tensor.shape(), .data = tensor.mutable_data()});
  }
  return buffers;
}

}  // namespace mxc::testing
