// Multiplies the operands in a stage, and adds the products to a thread's sums.
#pragma once

#include <array>
#include <cmath>
#include <cstdint>
#include <type_traits>

#include "kernels/cuda/gemm/tile.cuh"
#include "kernels/cuda/simt/numbers.cuh"

namespace mxc::cuda::gemm {

// One mma.sync is two chunks deep, and its fragments hold the same bytes, whatever the type.
inline constexpr int kMmasInStep = kChunksInStep / 2;

template <typename T>
MXC_DEVICE Fragment<4> load_fragment(const std::byte* chunk) {
  Fragment<4> fragment = load_matrices<4>(chunk);
  if constexpr (std::is_same_v<T, Tf32>) {
#pragma unroll
    for (int i = 0; i < 4; ++i) {
      fragment[i] = to_tf32(std::bit_cast<float>(fragment[i]));
    }
  }
  return fragment;
}

// The left operand for the warp's i-th 16 rows.
template <typename Tile, typename T>
MXC_DEVICE Fragment<4> input_fragment(const std::byte* stage, int i, int depth) {
  const int offset =
      swizzled(Tile::warp_row() + (lane_index() % 16), (2 * depth) + (lane_index() / 16));
  return load_fragment<T>(stage + offset + (std::ptrdiff_t{i} * kMmaRows * kStepBytes));
}

// The right operands for the warp's j-th 8 columns, and for the next 8.
template <typename Tile, typename T>
MXC_DEVICE Fragment<4> weight_fragments(const std::byte* stage, int j, int depth) {
  const int offset = swizzled(Tile::warp_column() + (lane_index() % 8) + (lane_index() / 16 * 8),
                              (2 * depth) + (lane_index() / 8 % 2));
  return load_fragment<T>(stage + Tile::kOperandBytes + offset +
                          (std::ptrdiff_t{j} * kMmaColumns * kStepBytes));
}

template <typename Tile, typename A, typename B, typename Sum>
MXC_DEVICE void multiply_on_tensor_cores(const std::byte* stage, Sums<Tile, Sum>& sums) {
#pragma unroll
  for (int depth = 0; depth < kMmasInStep; ++depth) {
    std::array<Fragment<2>, Tile::kMmasAcross> weights;
#pragma unroll
    for (int j = 0; j < Tile::kMmasAcross; j += 2) {
      const Fragment<4> both = weight_fragments<Tile, B>(stage, j, depth);
      weights[j] = {both[0], both[1]};
      weights[j + 1] = {both[2], both[3]};
    }
#pragma unroll
    for (int i = 0; i < Tile::kMmasDown; ++i) {
      const Fragment<4> inputs = input_fragment<Tile, A>(stage, i, depth);
#pragma unroll
      for (int j = 0; j < Tile::kMmasAcross; ++j) {
        multiply_accumulate<A, B>(sums[i][j], inputs, weights[j]);
      }
    }
  }
}

// In true f32. A thread has the sums that mma.sync would give it, and reads whole chunks.
template <typename Tile>
MXC_DEVICE void multiply_in_registers(const std::byte* stage, Sums<Tile, float>& sums) {
  constexpr int kDepth = kVectorSize<float>;
  const auto floats_at = [&](int offset) {
    return load_vector<kDepth>(reinterpret_cast<const float*>(stage + offset));
  };
#pragma unroll 2
  for (int chunk = 0; chunk < kChunksInStep; ++chunk) {
    std::array<Vector<float, kDepth>, 2 * Tile::kMmasAcross> weights;
#pragma unroll
    for (int n = 0; n < 2 * Tile::kMmasAcross; ++n) {
      const int offset = swizzled(Tile::warp_column() + lane_column() + (n % 2), chunk);
      weights[n] = floats_at(Tile::kOperandBytes + offset + (n / 2 * kMmaColumns * kStepBytes));
    }
#pragma unroll
    for (int m = 0; m < 2 * Tile::kMmasDown; ++m) {
      const Vector<float, kDepth> inputs = floats_at(
          swizzled(Tile::warp_row() + lane_row(), chunk) + (m * (kMmaRows / 2) * kStepBytes));
#pragma unroll
      for (int k = 0; k < kDepth; ++k) {
#pragma unroll
        for (int n = 0; n < 2 * Tile::kMmasAcross; ++n) {
          float& sum = sums[m / 2][n / 2][(m % 2 * 2) + (n % 2)];
          sum = fmaf(inputs[k], weights[n][k], sum);
        }
      }
    }
  }
}

// a - b · c, modulo 2³².
MXC_DEVICE std::int32_t subtract_product(std::uint32_t a, std::uint32_t b, std::uint32_t c) {
  return static_cast<std::int32_t>(a - (b * c));
}

// Takes zw Σ x from the sums, with Σ x over this stage: the product with a matrix of ones. Doing
// so at each step costs time, but no register of the products that have no such zero points.
template <typename Tile, typename A>
MXC_DEVICE void remove_weight_zero_points(const std::byte* stage, const GemmArguments& product,
                                          const Place& place, Sums<Tile, std::int32_t>& sums) {
  constexpr std::uint32_t kOnes = 0x01010101;
  const std::int32_t* zero_points =
      product.quantization.weight_zero_points + (std::int64_t{place.group} * product.columns);
  std::array<Accumulator<std::int32_t>, Tile::kMmasDown> row_sums{};
#pragma unroll 1
  for (int depth = 0; depth < kMmasInStep; ++depth) {
#pragma unroll
    for (int i = 0; i < Tile::kMmasDown; ++i) {
      multiply_accumulate<A, std::int8_t>(row_sums[i], input_fragment<Tile, A>(stage, i, depth),
                                          {kOnes, kOnes});
    }
  }
#pragma unroll
  for (int n = 0; n < 2 * Tile::kMmasAcross; ++n) {
    const int column =
        place.column + Tile::warp_column() + lane_column() + (n / 2 * kMmaColumns) + (n % 2);
    const std::int32_t zero_point = column < product.columns ? load(zero_points + column) : 0;
#pragma unroll
    for (int m = 0; m < 2 * Tile::kMmasDown; ++m) {
      std::int32_t& sum = sums[m / 2][n / 2][(m % 2 * 2) + (n % 2)];
      sum = subtract_product(sum, zero_point, row_sums[m / 2][m % 2 * 2]);
    }
  }
}

template <typename Tile, typename A>
MXC_DEVICE void multiply_bytes(const std::byte* stage, const GemmArguments& product,
                               const Place& place, Sums<Tile, std::int32_t>& sums) {
  multiply_on_tensor_cores<Tile, A, std::int8_t, std::int32_t>(stage, sums);
  if (product.quantization.weight_zero_points != nullptr) {
    remove_weight_zero_points<Tile, A>(stage, product, place, sums);
  }
}

template <typename Tile, typename Operand>
MXC_DEVICE void multiply_stage(const std::byte* stage, const GemmArguments& product,
                               const Place& place, Sums<Tile, SumOf<Operand>>& sums) {
  if constexpr (std::is_same_v<Operand, float>) {
    multiply_in_registers<Tile>(stage, sums);
  } else if constexpr (!kIsQuantized<Operand>) {
    multiply_on_tensor_cores<Tile, Operand, Operand, float>(stage, sums);
  } else if (product.input_dtype == DType::kI8) {
    multiply_bytes<Tile, std::int8_t>(stage, product, place, sums);
  } else {
    multiply_bytes<Tile, std::uint8_t>(stage, product, place, sums);
  }
}

}  // namespace mxc::cuda::gemm
