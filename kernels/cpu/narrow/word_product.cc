#include "kernels/cpu/narrow/word_product.h"

#include "ir/ops/epilogue.h"
#include "kernels/cpu/matmul/operands.h"
#include "kernels/cpu/system/parallel.h"

namespace mxc::cpu {
namespace {

bool is_made_of_words(const Layout& input, Arithmetic arithmetic) {
  const bool has_type = (arithmetic == Arithmetic::kByteQuads && input.dtype == DType::kU8) ||
                        arithmetic == Arithmetic::kBFloatPairs;
  return has_type && input.shape.back() % elements_in_word(arithmetic) == 0;
}

}  // namespace

WordProduct::WordProduct(const Simd& simd, const Node& node, const WordMatrix& matrix,
                         const Signature& signature, ScratchPlan& scratch)
    : simd_(&simd),
      matrix_(&matrix),
      activation_(node.get(attr::kActivation)),
      results_(node, signature),
      input_rows_(axes_of(signature.operand(0), 0, signature.operand(0).rank() - 1).size()),
      result_rows_(signature.result().size() / matrix.columns) {
  if (!is_made_of_words(signature.operand(0), matrix.arithmetic)) {
    encoded_ = scratch.shared<float>(input_rows_ * matrix.words_in_tap());
  }
  if (const Layout& weight = signature.operand(ops::kWeightOperand); weight.rank() > 2) {
    WindowGeometry window(node, std::span(weight.shape).subspan(2), signature);
    window.input_channels = matrix.words_in_tap();
    windows_.emplace(simd, window, signature.threads, scratch);
  }
}

void WordProduct::multiply(const Launch& launch, const Operands& operands,
                           FunctionRef<void(std::int64_t, float*)> encode) const {
  Rows<const float> input{.data = launch.operand<float>(0), .stride = matrix_->words_in_tap()};
  if (encoded_) {
    const Rows<float> words{.data = encoded_->in(launch), .stride = input.stride};
    parallel_for(launch, input_rows_, (input.stride / 4) + 16, [&](Range rows, int /*thread*/) {
      for (std::int64_t row = rows.begin; row < rows.end; ++row) {
        encode(row, words.row(row));
      }
    });
    input = words;
  }
  const Product product{.a = input,
                        .packed_b = operands.packed_weight,
                        .c = results_.floats(launch),
                        .rows = result_rows_,
                        .depth = matrix_->depth(),
                        .columns = matrix_->columns,
                        .arithmetic = matrix_->arithmetic,
                        .scaling = operands.scaling,
                        .epilogue = epilogue_of(launch, matrix_->columns, activation_),
                        .narrowing = results_.narrowing(launch)};
  if (windows_) {
    windows_->multiply(launch, product, operands.padding);
  } else {
    multiply_in_parallel(*simd_, launch, product);
  }
}

}  // namespace mxc::cpu
