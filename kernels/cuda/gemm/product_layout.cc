#include "kernels/cuda/gemm/product_layout.h"

#include "ir/ops/quantization.h"

namespace mxc::cuda::gemm {
namespace {

// From here on, padding a pixel adds less than a quarter to it.
constexpr std::int64_t kWidePixelBytes = 4 * kChunkBytes;

}  // namespace

ProductLayout::ProductLayout(const Node& node)
    : dtype(node.operand(ops::kWeightOperand)->dtype()),
      is_linear(node.is(ops::kQuantizedLinear)),
      channels_first(is_linear ? !node.get(attr::kTransposedWeight) : node.get(attr::kTransposed)),
      groups(is_linear ? 1 : node.get(attr::kGroups)) {
  const Extents shape = evaluate(node.operand(ops::kWeightOperand)->shape());
  channels = channels_first ? shape[0] / groups : shape[1];
  columns = channels_first ? shape[1] : shape[0] / groups;
  const std::size_t rank = shape.size() - 2;
  for (std::size_t i = 0; i < rank; ++i) {
    axes.at(kAxes - rank + i) = {.transposed = channels_first,
                                 .taps = shape[i + 2],
                                 .stride = node.get(attr::kStrides)[i],
                                 .dilation = node.get(attr::kDilations)[i]};
  }
  if (tap_bytes() % kChunkBytes != 0) {
    const bool joins = !axes.back().transposed && tap_bytes() < kWidePixelBytes;
    unfolding = joins ? Unfolding::kLastAxis : Unfolding::kPadding;
  }
}

}  // namespace mxc::cuda::gemm
