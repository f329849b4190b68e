// A batch of matrix products: result = left · right + bias + residual.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <string_view>

#include "ir/kinds.h"

namespace mxc::cuda {

class Queue;

// The strides are in elements, and may be zero or negative.
struct ProductFactor {
  const std::byte* elements = nullptr;
  std::int64_t row_stride = 0;
  std::int64_t column_stride = 0;
};

struct ProductBatchAxis {
  std::int64_t length = 1;
  std::int64_t left_stride = 0;
  std::int64_t right_stride = 0;
  std::int64_t result_stride = 0;
};

// Everything has one type. Floats of up to 32 bits are summed in f32, and integers wrap.
struct ProductArguments {
  static constexpr std::string_view kName = "product";
  static constexpr std::string_view kTiledKernel = "tiled_product";  // In plans and profiles.
  static constexpr int kMostBatchAxes = 8;

  DType dtype = DType::kF32;
  bool tf32 = false;
  std::int64_t rows = 0;
  std::int64_t depth = 0;
  std::int64_t columns = 0;
  int batch_rank = 0;
  std::array<ProductBatchAxis, kMostBatchAxes> batch{};  // The innermost comes first.
  ProductFactor left;                                    // [rows, depth]
  ProductFactor right;                                   // [depth, columns]
  const std::byte* bias = nullptr;                       // [columns], or null.
  const std::byte* residual = nullptr;                   // Laid out as the result, or null.
  std::byte* result = nullptr;                           // Dense.
};

void enqueue(const ProductArguments& arguments, Queue& queue);

}  // namespace mxc::cuda
