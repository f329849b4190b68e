#include "kernels/cpu/window/filters.h"

#include "ir/folding.h"
#include "ir/ops/epilogue.h"
#include "kernels/cpu/system/parallel.h"

namespace mxc::cpu {

Filters::Filters(const Node& node, const KernelContext& context, Form form)
    : simd_(&context.simd), node_(&node), form_(form) {
  if (const Constant* weight = constant_of(node.operand(ops::kWeightOperand))) {
    constant_.emplace(context, *weight, form(context.simd, node, weight->shape()));
  }
}

PreparedFilters::PreparedFilters(const Filters& filters, const Signature& signature,
                                 ScratchPlan& scratch)
    : constant_(filters.constant_) {
  if (!constant_) {
    variable_ =
        filters.form_(*filters.simd_, *filters.node_, signature.operand(ops::kWeightOperand).shape);
    packed_ = scratch.shared<float>(variable_.size);
  }
}

const float* PreparedFilters::data(const Launch& launch) const {
  if (constant_) {
    return constant_->data(launch);
  }
  parallel_for(launch, variable_.parts, variable_.size / variable_.parts,
               [&](Range parts, int /*thread*/) {
                 variable_.fill(launch.operand(ops::kWeightOperand), parts, packed_.in(launch));
               });
  return packed_.in(launch);
}

}  // namespace mxc::cpu
