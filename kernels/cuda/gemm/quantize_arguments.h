// The launch of `quantize_dynamic`.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string_view>

#include "ir/kinds.h"

namespace mxc::cuda {

class Queue;

// Each row of the dense input has a range of its own. A whole tensor is one row.
struct QuantizeDynamicArguments {
  static constexpr std::string_view kName = "quantize_dynamic";

  DType dtype = DType::kF32;  // Of the input and the scales.
  std::int64_t rows = 0;
  std::int64_t length = 0;
  // So many blocks share a row. If several, an earlier launch leaves their extremes in `extremes`,
  // which has two floats for each block.
  int pieces = 1;
  float* extremes = nullptr;

  const std::byte* input = nullptr;
  std::uint8_t* integers = nullptr;
  std::byte* scales = nullptr;
  std::uint8_t* zero_points = nullptr;
};

void enqueue(const QuantizeDynamicArguments& arguments, Queue& queue);

}  // namespace mxc::cuda
