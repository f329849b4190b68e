#include "kernels/cpu/narrow/bfloat_product.h"

#include <cstring>

#include "ir/folding.h"
#include "ir/ops/epilogue.h"
#include "kernels/cpu/matmul/packed_constant.h"
#include "kernels/cpu/narrow/word_product.h"

namespace mxc::cpu {
namespace {

// The last word is filled up with a zero.
void write_pairs(const void* elements, std::int64_t count, float* words) {
  if (count % 2 != 0) {
    words[count / 2] = 0;
  }
  if (count > 0) {
    std::memcpy(words, elements, count * sizeof(std::uint16_t));
  }
}

class BFloatProduct {
 public:
  BFloatProduct(const Simd& simd, const Node& node, const WordMatrix& matrix,
                const PackedConstant& weight, const Signature& signature, ScratchPlan& scratch)
      : weight_(&weight),
        channels_(matrix.channels),
        product_(simd, node, matrix, signature, scratch) {}

  void operator()(const Launch& launch) const {
    product_.multiply(
        launch, {.packed_weight = weight_->data(launch)}, [&](std::int64_t row, float* words) {
          write_pairs(launch.operand<std::uint16_t>(0) + (row * channels_), channels_, words);
        });
  }

 private:
  const PackedConstant* weight_;
  std::int64_t channels_;
  WordProduct product_;
};

Kernel make(const Node& node, const KernelContext& context) {
  const Simd& simd = context.simd;
  const Constant& weight = *constant_of(node.operand(ops::kWeightOperand));
  const WordMatrix matrix(node, weight, Arithmetic::kBFloatPairs);
  const auto fill = [&simd, matrix](const void* elements, Range panels, float* to) {
    matrix.pack(simd, elements, panels, to,
                [&](std::int64_t /*column*/, const void* channels, float* words) {
                  write_pairs(channels, matrix.channels, words);
                });
  };
  const PackedConstant packed(context, weight,
                              {.format = matrix.format(),
                               .size = packed_size(simd, matrix.depth(), matrix.columns),
                               .parts = ceil_div(matrix.columns, simd.panel_width),
                               .fill = fill});
  return {.name = "gemm_bf16",
          .access = {Access::kDense, Access::kPacked},
          .prepare = prepare_as<BFloatProduct>(std::cref(simd), std::cref(node), matrix, packed)};
}

}  // namespace

const KernelFactory kBFloatProductKernel{.refusal = never_refuse, .make = make};

}  // namespace mxc::cpu
