// What the linear layers and convolutions of all narrow types share.
#pragma once

#include <optional>

#include "kernels/cpu/narrow/narrow_results.h"
#include "kernels/cpu/narrow/word_matrix.h"
#include "kernels/cpu/window/window_product.h"

namespace mxc::cpu {

// A row of the input is one of a linear layer, or a pixel.
class WordProduct {
 public:
  // An input whose rows are whole words of the matrix's arithmetic is read where it lies.
  WordProduct(const Simd& simd, const Node& node, const WordMatrix& matrix,
              const Signature& signature, ScratchPlan& scratch);

  std::int64_t input_rows() const { return input_rows_; }

  struct Operands {
    const float* packed_weight = nullptr;
    Scaling scaling;
    float padding = 0;  // The word that lies around an image.
  };
  // `encode(row, words)` writes the words of a row of any other input.
  void multiply(const Launch& launch, const Operands& operands,
                FunctionRef<void(std::int64_t, float*)> encode) const;

 private:
  const Simd* simd_;
  const WordMatrix* matrix_;
  Activation activation_;
  NarrowResults results_;
  std::int64_t input_rows_;
  std::int64_t result_rows_;
  std::optional<ScratchArray<float>> encoded_;
  std::optional<WindowProduct> windows_;
};

}  // namespace mxc::cpu
