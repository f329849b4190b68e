#include "kernels/cuda/gemm/product.h"

#include <algorithm>
#include <functional>
#include <string>
#include <vector>

#include "ir/folding.h"
#include "ir/ops/quantization.h"
#include "kernels/cuda/gemm/packed_weight.h"
#include "kernels/cuda/gemm/product_layout.h"
#include "kernels/cuda/gemm/product_plan.h"
#include "kernels/cuda/window/direct_convolution.h"

namespace mxc::cuda {
namespace {

using gemm::ProductLayout;
using gemm::Unfolding;

// A narrower group would leave most of even the smallest tile empty.
constexpr std::int64_t kLeastColumnsInGroup = 8;
// How many times its taps the phases of a transposed convolution may hold, with their padding.
constexpr std::int64_t kMostPhasePadding = 8;
// These keep a tap's offset, a channel's number and the sum of a quantised column within an int.
constexpr std::int64_t kMostDilation = 1 << 20;
constexpr std::int64_t kMostDepth = 1 << 23;

bool has_sparse_phases(const ProductLayout& layout) {
  return std::ranges::any_of(layout.axes,
                             [](const auto& axis) { return axis.phases() > gemm::kMostPhases; }) ||
         layout.phases() * layout.taps_in_phase() > kMostPhasePadding * layout.taps();
}

Refusal gemm_refusal(const Node& node) {
  const Constant* weight = constant_of(node.operand(ops::kWeightOperand));
  if (weight == nullptr || weight->size() == 0) {
    return "its weight is no constant, or is empty";
  }
  if (weight->shape().size() > gemm::kAxes + 2) {
    return fmt::format("it has more than {} spatial axes", gemm::kAxes);
  }
  const ProductLayout layout(node);
  if (layout.groups > 1 &&
      (layout.unfolding != Unfolding::kNone || layout.columns < kLeastColumnsInGroup)) {
    return "its groups are too narrow, or are not whole vectors";
  }
  if (has_sparse_phases(layout)) {
    return "it is transposed, with strides that are too long";
  }
  if (layout.taps() * layout.channels > kMostDepth || layout.groups * layout.columns > kMostDepth ||
      std::ranges::max(layout.axes, {}, &gemm::WindowAxis::dilation).dilation > kMostDilation) {
    return "its weight or its dilation is too large";
  }
  const Refusal reason = refuse_unless_float(node);
  return reason ? reason : gemm::refuse_large_product(node, layout);
}

// "gemm_f16", or "unfold_gemm_i8" if a launch that unfolds the input comes first.
std::string kernel_name(const ProductLayout& layout, const BackendOptions& options) {
  const bool tf32 = options.tf32 && layout.dtype == DType::kF32;
  return fmt::format("{}gemm_{}{}", layout.unfolding != Unfolding::kNone ? "unfold_" : "",
                     tf32 ? "t" : "", layout.is_quantized() ? DType::kI8 : layout.dtype);
}

std::vector<Access> access_of(const ProductLayout& layout) {
  std::vector access(ops::kWeightZeroPointOperand + 1, Access::kDense);
  if (!layout.is_linear) {
    access[ops::kInputOperand] =
        layout.unfolding == Unfolding::kNone ? Access::kRows : Access::kStrided;
  }
  access[ops::kWeightOperand] = Access::kPacked;
  access[ops::kWeightScaleOperand] = Access::kPacked;
  access[ops::kWeightZeroPointOperand] = Access::kPacked;
  return access;
}

int row_stride(const Signature& signature, std::size_t operand) {
  return signature.has(operand) && signature.operand(operand).size() > 1 ? 1 : 0;
}

void run(const gemm::ProductPlan& plan, const Launch& launch) {
  GemmArguments product = plan.gemm;
  product.input = launch.operand(ops::kInputOperand);
  product.bias = launch.operand(ops::kBiasOperand);
  product.residual = launch.operand(ops::kResidualOperand);
  product.result = launch.result();
  product.partial_sums = product.splits > 1 ? launch.scratch + plan.partial_sums_offset : nullptr;
  product.quantization.input_scales.data = launch.operand(ops::kInputScaleOperand);
  product.quantization.input_zero_points.data = launch.operand(ops::kInputZeroPointOperand);
  if (plan.unfold) {
    UnfoldArguments unfold = *plan.unfold;
    unfold.source = product.input;
    unfold.fill = launch.operand(ops::kInputZeroPointOperand);
    unfold.result = launch.scratch;
    stream_of(launch).launch(unfold);
    product.input = launch.scratch;
  }
  stream_of(launch).launch(product);
}

Kernel make_gemm(const Node& node, const KernelContext& context) {
  const ProductLayout layout(node);
  const auto prepare = [&node, layout, weight = gemm::PackedWeight(node, layout, context),
                        tf32 = context.options.tf32](const Signature& signature) {
    gemm::ProductPlan plan = gemm::plan_product(node, layout, signature);
    GemmArguments& product = plan.gemm;
    product.tf32 = tf32;
    product.activation = node.is(ops::kConvolve) ? Activation::kNone : node.get(attr::kActivation);
    product.quantization.input_scales.stride = row_stride(signature, ops::kInputScaleOperand);
    product.quantization.input_zero_points.stride =
        row_stride(signature, ops::kInputZeroPointOperand);
    weight.fill_in(product);
    return PreparedKernel{.scratch_bytes = plan.scratch_bytes,
                          .launch = std::bind_front(run, plan)};
  };
  return {.name = kernel_name(layout, context.options),
          .access = access_of(layout),
          .prepare = prepare};
}

Refusal convolution_refusal(const Node& node) {
  return gemm_refusal(node) ? kDirectConvolutionKernel.refusal(node) : std::nullopt;
}

Kernel make_convolution(const Node& node, const KernelContext& context) {
  return gemm_refusal(node) ? kDirectConvolutionKernel.make(node, context)
                            : make_gemm(node, context);
}

Refusal quantized_refusal(const Node& node) {
  for (const std::size_t index : {ops::kWeightScaleOperand, ops::kWeightZeroPointOperand}) {
    if (node.operand(index) != nullptr && constant_of(node.operand(index)) == nullptr) {
      return "the scale or the zero point of its weight is no constant";
    }
  }
  return gemm_refusal(node);
}

}  // namespace

const KernelFactory kConvolutionKernel{.refusal = convolution_refusal, .make = make_convolution};
const KernelFactory kQuantizedProductKernel{.refusal = quantized_refusal, .make = make_gemm};

}  // namespace mxc::cuda
