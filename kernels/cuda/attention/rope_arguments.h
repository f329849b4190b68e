// One launch of `rope`, as ir/ops/attention.h defines it.
#pragma once

#include <cstdint>
#include <string_view>

#include "ir/kinds.h"
#include "kernels/cuda/simt/strided_index.h"

namespace mxc::cuda {

struct RopeArguments {
  static constexpr std::string_view kName = "rope";

  // Each row is contiguous. The index takes the number of a row of the result to its start.
  struct Rows {
    const void* data = nullptr;
    StridedIndex index;
  };

  Rows x;
  Rows cos;
  Rows sin;
  void* result = nullptr;
  std::int64_t length = 0;  // Of a row.
  DType dtype = DType::kF32;
};

class Queue;
void enqueue(const RopeArguments& arguments, Queue& queue);

}  // namespace mxc::cuda
