#include "kernels/cpu/matmul/operands.h"

#include "ir/ops/epilogue.h"

namespace mxc::cpu {

Epilogue epilogue_of(const Launch& launch, std::int64_t columns, Activation activation) {
  return {.bias = launch.operand<float>(ops::kBiasOperand),
          .residual = {.data = launch.operand<float>(ops::kResidualOperand), .stride = columns},
          .activation = activation};
}

}  // namespace mxc::cpu
