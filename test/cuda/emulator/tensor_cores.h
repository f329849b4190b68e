// The arithmetic of mma.sync and the shuffling of ldmatrix, for a whole warp.
#pragma once

#include <cstddef>
#include <cstdint>

#include "test/cuda/emulator/scheduler.h"

namespace mxc::emulator {

// What each lane brings.
struct ProductOperands {
  void* sums = nullptr;
  const std::uint32_t* a = nullptr;
  const std::uint32_t* b = nullptr;
  Operand a_type = Operand::kHalf;
  Operand b_type = Operand::kHalf;
};

struct MatrixLoadOperands {
  std::uint32_t* registers = nullptr;
  const std::byte* row = nullptr;  // On the host. Null if the lane's address is not used.
  int matrices = 0;
  bool transposed = false;
};

// Products of floats are exact, and their sum is rounded once, toward zero: tensor cores truncate.
void complete_product(const Lanes& lanes);
void complete_matrix_load(const Lanes& lanes);

}  // namespace mxc::emulator
