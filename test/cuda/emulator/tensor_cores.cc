#include "test/cuda/emulator/tensor_cores.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstring>

#include "test/cuda/emulator/fragments.h"

namespace mxc::emulator {
namespace {

constexpr int kRows = 16;
constexpr int kColumns = 8;

template <typename Operands>
const Operands& operands_of(const Lanes& lanes, int lane) {
  return *static_cast<const Operands*>(lanes[lane]);
}

void require_whole_warp(const Lanes& lanes, const char* instruction) {
  enforce(std::ranges::find(lanes, nullptr) == lanes.end(), cudaErrorLaunchFailure,
          "{} needs every lane, and some have exited", instruction);
}

float round_toward_zero(double x) {
  const auto nearest = static_cast<float>(x);
  const bool is_too_large = std::abs(nearest) > std::abs(x) && std::isfinite(nearest);
  return std::bit_cast<float>(std::bit_cast<std::uint32_t>(nearest) - (is_too_large ? 1U : 0U));
}

void add_to(float& sum, double product) { sum = round_toward_zero(sum + product); }

void add_to(std::int32_t& sum, float product) {
  sum = static_cast<std::int32_t>(sum + static_cast<std::int64_t>(product));
}

// Puts one lane's values in their places in a matrix.
template <typename Stored, int kRegisters, typename Number, typename Widen>
void unpack(const std::uint32_t* registers, const Places::value_type& places, Number* matrix,
            const Widen& widen) {
  std::array<Stored, kRegisters * sizeof(std::uint32_t) / sizeof(Stored)> values;
  std::memcpy(values.data(), registers, sizeof(values));
  for (std::size_t i = 0; i < values.size(); ++i) {
    matrix[places[i]] = widen(values[i]);
  }
}

// Number holds each product exactly. For 8-bit integers a float does, and their sum of 32 too.
template <typename Stored, typename Number, typename Sum, typename WidenA, typename WidenB>
void multiply(const Lanes& lanes, const WidenA& widen_a, const WidenB& widen_b) {
  constexpr int kDepth = 32 / sizeof(Stored);
  const ProductLayout& layout = product_layout(sizeof(Stored));
  std::array<Number, std::size_t{kRows} * kDepth> a;
  std::array<Number, std::size_t{kColumns} * kDepth> b;
  for (int lane = 0; lane < kWarpSize; ++lane) {
    const auto& operands = operands_of<ProductOperands>(lanes, lane);
    unpack<Stored, 4>(operands.a, layout.a[lane], a.data(), widen_a);
    unpack<Stored, 2>(operands.b, layout.b[lane], b.data(), widen_b);
  }
  std::array<std::array<Number, kRows>, kColumns> products;
  for (int column = 0; column < kColumns; ++column) {
    std::array<Number, kRows> totals{};
    for (int k = 0; k < kDepth; ++k) {
#pragma GCC unroll 16
      for (int row = 0; row < kRows; ++row) {
        totals[row] += a[row + (kRows * k)] * b[column + (kColumns * k)];
      }
    }
    products[column] = totals;
  }
  for (int lane = 0; lane < kWarpSize; ++lane) {
    Sum* sums = static_cast<Sum*>(operands_of<ProductOperands>(lanes, lane).sums);
    for (int i = 0; i < 4; ++i) {
      const unsigned place = layout.sums[lane][i];
      add_to(sums[i], products[place / kRows][place % kRows]);
    }
  }
}

template <typename Stored, typename Widen>
void multiply_floats(const Lanes& lanes, const Widen& widen) {
  multiply<Stored, double, float>(lanes, widen, widen);
}

auto integer_widener(Operand type) {
  const int sign_bit = type == Operand::kInt8 ? 0x80 : 0;
  return [sign_bit](std::uint8_t bits) { return static_cast<float>((bits ^ sign_bit) - sign_bit); };
}

}  // namespace

void complete_product(const Lanes& lanes) {
  require_whole_warp(lanes, "mma.sync");
  const auto& first = operands_of<ProductOperands>(lanes, 0);
  switch (first.a_type) {
    case Operand::kHalf:
      multiply_floats<std::uint16_t>(lanes, from_half_bits);
      break;
    case Operand::kBFloat:
      multiply_floats<std::uint16_t>(
          lanes, [](std::uint32_t bits) { return std::bit_cast<float>(bits << 16U); });
      break;
    case Operand::kTf32:
      multiply_floats<std::uint32_t>(
          lanes, [](std::uint32_t bits) { return std::bit_cast<float>(bits >> 13U << 13U); });
      break;
    case Operand::kInt8:
    case Operand::kUint8:
      multiply<std::uint8_t, float, std::int32_t>(lanes, integer_widener(first.a_type),
                                                  integer_widener(first.b_type));
      break;
  }
}

void complete_matrix_load(const Lanes& lanes) {
  require_whole_warp(lanes, "ldmatrix");
  const auto& first = operands_of<MatrixLoadOperands>(lanes, 0);
  const Places& layout = matrix_load_layout(first.matrices, first.transposed);
  std::array<std::uint16_t, 256> values;
  for (int lane = 0; lane < 8 * first.matrices; ++lane) {
    std::memcpy(&values[std::size_t{8} * lane], operands_of<MatrixLoadOperands>(lanes, lane).row,
                cuda::kVectorBytes);
  }
  for (int lane = 0; lane < kWarpSize; ++lane) {
    std::uint32_t* registers = operands_of<MatrixLoadOperands>(lanes, lane).registers;
    for (std::ptrdiff_t i = 0; i < first.matrices; ++i) {
      const std::uint32_t high = values[layout[lane][(2 * i) + 1]];
      registers[i] = values[layout[lane][2 * i]] | (high << 16U);
    }
  }
}

}  // namespace mxc::emulator
