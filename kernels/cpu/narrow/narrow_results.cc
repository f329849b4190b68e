#include "kernels/cpu/narrow/narrow_results.h"

namespace mxc::cpu {

NarrowResults::NarrowResults(const Node& node, const Signature& signature)
    : columns_(signature.result().shape.back()) {
  if (find(node.attributes(), kNarrowForm) == nullptr ||
      node.get(kNarrowForm) == NarrowForm::kNone) {
    return;
  }
  const DType dtype = signature.result().dtype;
  form_ = node.get(kNarrowForm);
  has_floats_ = node.get(kKeepsFloats);
  narrowing_ = {.bytes = {.stride = columns_ * byte_width(dtype)},
                .scale = static_cast<float>(node.get(kNarrowScale)),
                .zero_point = static_cast<std::int16_t>(node.get(kNarrowZeroPoint)),
                .dtype = dtype};
}

Rows<float> NarrowResults::floats(const Launch& launch) const {
  return {.data = has_floats_ ? launch.result<float>(launch.results.size() - 1) : nullptr,
          .stride = columns_};
}

Narrowing NarrowResults::narrowing(const Launch& launch) const {
  Narrowing narrowing = narrowing_;
  if (form_ != NarrowForm::kNone) {
    narrowing.bytes.data = launch.result();
    narrowing.factors = launch.operand<float>(kFactorsOperand);
  }
  return narrowing;
}

}  // namespace mxc::cpu
