#include "kernels/cpu/window/convolution.h"

#include "ir/folding.h"
#include "ir/ops/joined_convolution.h"
#include "kernels/cpu/onednn/onednn.h"
#include "kernels/cpu/window/depthwise.h"
#include "kernels/cpu/window/gemm_convolution.h"
#include "kernels/cpu/window/geometry.h"
#include "kernels/cpu/window/grouped_convolution.h"
#include "kernels/cpu/window/transposed_convolution.h"
#include "kernels/cpu/window/winograd.h"

namespace mxc::cpu {
namespace {

const Constant* weight_of(const Node& node) {
  return constant_of(node.operand(ops::kWeightOperand));
}

// With groups, oneDNN is up to twice as fast as gathering each group's windows for a product.
bool prefers_onednn(const Node& node) {
  const bool grouped = node.get(attr::kGroups) > 1;
  return node.get(attr::kTransposed) ? grouped || weight_of(node) == nullptr
                                     : grouped && !is_depthwise(node);
}

Refusal refusal(const Node& node) {
  if (node.is(ops::kJoinedConv) && (node.get(attr::kTransposed) || node.get(attr::kGroups) > 1)) {
    return "it is transposed or has groups";
  }
  return refuse_unless_f32_image(node);
}

Kernel make(const Node& node, const KernelContext& context) {
  if (prefers_onednn(node) && !onednn_refusal(node)) {
    return make_onednn_convolution(node, context);
  }
  if (node.get(attr::kTransposed)) {
    return make_transposed_convolution(node, context);
  }
  if (may_use_winograd(node)) {
    return make_winograd_convolution(node, *weight_of(node), context);
  }
  if (is_depthwise(node)) {
    return make_depthwise_convolution(node, context);
  }
  return node.get(attr::kGroups) > 1 ? make_grouped_convolution(node, context)
                                     : make_gemm_convolution(node, context);
}

}  // namespace

const KernelFactory kConvolutionKernel{.refusal = refusal, .make = make};

Activation convolution_activation(const Node& node) {
  return node.is(ops::kConvolve) ? Activation::kNone : node.get(attr::kActivation);
}

bool may_use_winograd(const Node& node) {
  return !node.is(ops::kConvolve) && node.get(attr::kWinograd) && ops::suits_winograd(node) &&
         weight_of(node) != nullptr;
}

}  // namespace mxc::cpu
