// Which element of a matrix each lane of a warp holds, for mma.sync and ldmatrix.
//
// The tables are CuTe's, so that a kernel and the emulator cannot share one misreading of the PTX
// manual. A lane's values are numbered from the low bits of its first register.
#pragma once

#include <array>
#include <cstdint>

namespace mxc::emulator {

// By lane, then by value.
using Places = std::array<std::array<std::uint16_t, 16>, 32>;

// For sums[16, 8] += a[16, K] · b[K, 8].
struct ProductLayout {
  Places a;     // row + 16 · k
  Places b;     // column + 8 · k
  Places sums;  // row + 16 · column
};

// For operands of 1, 2 or 4 bytes, where K is 32, 16 or 8.
const ProductLayout& product_layout(int operand_bytes);

// For 16-bit values: 8 · (the lane that gave the row's address) + (the place in that row).
const Places& matrix_load_layout(int matrices, bool transposed);

}  // namespace mxc::emulator
