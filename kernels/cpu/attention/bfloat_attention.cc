#include "kernels/cpu/attention/bfloat_attention.h"

#include <array>

#include "ir/inference.h"
#include "ir/ops/packed_attention.h"
#include "ir/ops/relative_attention.h"

namespace mxc::cpu {
namespace {

constexpr std::array kAttributes{optional(attr::kLongest), required(attr::kScale),
                                 optional(attr::kMaskedScore), optional(attr::kNanToZero)};

template <const Op& kOriginal>
constexpr Op twin(std::string_view name) {
  return {.name = name,
          .arity = {.required = 3, .most = ops::kDistanceBiasOperand + 1},
          .attributes = kAttributes,
          .infer = [](Inference& in) { return kOriginal.infer(in); }};
}

}  // namespace

constexpr Op kBFloatAttention = twin<ops::kAttention>("attention+bf16");
constexpr Op kBFloatPackedAttention = twin<ops::kPackedAttention>("packed_attention+bf16");
constexpr Op kBFloatRelativeAttention = twin<ops::kRelativeAttention>("relative_attention+bf16");

const Op& bfloat_attention_for(const Node& node) {
  if (!node.is_any({&ops::kAttention, &ops::kPackedAttention, &ops::kRelativeAttention}) ||
      node.result()->dtype() != DType::kBF16) {
    return node.op();
  }
  if (node.is(ops::kAttention)) {
    return kBFloatAttention;
  }
  return node.is(ops::kPackedAttention) ? kBFloatPackedAttention : kBFloatRelativeAttention;
}

bool is_bfloat_attention(const Node& node) {
  return node.is_any({&kBFloatAttention, &kBFloatPackedAttention, &kBFloatRelativeAttention});
}

}  // namespace mxc::cpu
