#include "kernels/cpu/attention/form.h"

#include "ir/ops/attention.h"
#include "kernels/cpu/attention/bfloat_attention.h"

namespace mxc::cpu {

HeadForm form_of(const Node& node, const Simd& simd) {
  const Arithmetic arithmetic =
      is_bfloat_attention(node) ? Arithmetic::kBFloatPairs : Arithmetic::kFloat;
  return {.simd = &simd,
          .routines = &attention_routines(simd, arithmetic),
          .scale = static_cast<float>(node.get(attr::kScale)),
          .masked_score = static_cast<float>(node.get(attr::kMaskedScore)),
          .nan_to_zero = node.get(attr::kNanToZero)};
}

std::string kernel_name(const HeadForm& form) {
  return form.routines->word_elements == 1 ? "tiled" : "tiled_bf16";
}

Heads::Heads(const Layout& layout)
    : positions(layout.shape.end()[-3]),
      heads(layout.shape.end()[-2]),
      features(layout.shape.back()),
      batch_stride(layout.rank() == 4 ? layout.strides.front() : 0),
      position_stride(layout.strides.end()[-3]),
      head_stride(layout.strides.end()[-2]) {}

HeadViews::HeadViews(const Signature& signature)
    : query(signature.operand(kQueryOperand)),
      key(signature.operand(kKeyOperand)),
      value(signature.operand(kValueOperand)),
      result(signature.result()) {}

HeadForm HeadViews::sized(HeadForm form, std::int64_t most_queries, std::int64_t most_keys) const {
  form.key_features = key.features;
  form.value_features = value.features;
  form.queries = std::min(most_queries, query.positions);
  form.keys = std::min(most_keys, key.positions);
  return form;
}

Head HeadViews::head(const Launch& launch, std::int64_t batch, std::int64_t index, Range queries,
                     Range keys) const {
  const std::int64_t group = index / (query.heads / key.heads);
  return {
      .queries =
          query.head(launch.operand<float>(kQueryOperand), batch, index).from(queries.begin, 0),
      .keys = key.head(launch.operand<float>(kKeyOperand), batch, group).from(keys.begin, 0),
      .values = value.head(launch.operand<float>(kValueOperand), batch, group).from(keys.begin, 0),
      .result = result.head(launch.result<float>(), batch, index).from(queries.begin, 0),
      .query_count = queries.size(),
      .key_count = keys.size()};
}

}  // namespace mxc::cpu
