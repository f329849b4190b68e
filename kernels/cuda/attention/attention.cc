#include "kernels/cuda/attention/attention.h"

#include "ir/ops/attention.h"
#include "kernels/cuda/attention/attention_arguments.h"
#include "kernels/cuda/attention/rope_arguments.h"
#include "kernels/cuda/strides.h"

namespace mxc::cuda {
namespace {

constexpr std::size_t kQuery = 0;
constexpr std::size_t kKey = 1;
constexpr std::size_t kValue = 2;

// For a layout that is broadcast to `rank` axes. An axis of length 1 gets the stride 0, so that it
// never stands in the way of vector accesses.
Extents broadcast_strides(const Layout& layout, std::int64_t rank) {
  Extents strides(rank, 0);
  for (std::int64_t axis = 0; axis < layout.rank(); ++axis) {
    strides[rank - layout.rank() + axis] = layout.shape[axis] == 1 ? 0 : layout.strides[axis];
  }
  return strides;
}

AttentionArguments::Heads heads_of(const Layout& layout) {
  const Extents strides = broadcast_strides(layout, 4);
  return {.batch_stride = strides[0],
          .position_stride = strides[1],
          .head_stride = strides[2],
          .features = static_cast<int>(layout.shape[3])};
}

AttentionArguments::Term term_of(const Signature& signature, std::size_t operand) {
  if (!signature.has(operand)) {
    return {};
  }
  const Extents strides = broadcast_strides(signature.operand(operand), 4);
  return {.batch_stride = strides[0],
          .head_stride = strides[1],
          .query_stride = strides[2],
          .key_stride = strides[3]};
}

PreparedKernel prepare_attention(AttentionArguments arguments, const Signature& signature) {
  const Layout& query = signature.operand(kQuery);
  const Layout& key = signature.operand(kKey);
  arguments.query = heads_of(query);
  arguments.key = heads_of(key);
  arguments.value = heads_of(signature.operand(kValue));
  arguments.bias = term_of(signature, ops::kAttentionBiasOperand);
  arguments.mask = term_of(signature, ops::kAttentionMaskOperand);
  arguments.batches = query.shape[0];
  arguments.queries = query.shape[1];
  arguments.keys = key.shape[1];
  arguments.heads = query.shape[2];
  arguments.groups = key.shape[2];
  return {.launch = [arguments](const Launch& launch) {
    AttentionArguments placed = arguments;
    placed.query.data = launch.operand(kQuery);
    placed.key.data = launch.operand(kKey);
    placed.value.data = launch.operand(kValue);
    placed.bias.data = launch.operand(ops::kAttentionBiasOperand);
    placed.mask.data = launch.operand(ops::kAttentionMaskOperand);
    placed.result = launch.result();
    stream_of(launch).launch(placed);
  }};
}

Refusal refuse_attention(const Node& node) {
  for (const std::size_t operand : {kKey, kValue}) {
    const Dim& features = node.operand(operand)->dim(3);
    if (!node.graph().knows(at_most(features, AttentionArguments::kMostFeatures))) {
      return fmt::format("its heads have {} features, and the kernel takes at most {}", features,
                         AttentionArguments::kMostFeatures);
    }
  }
  return refuse_unless_float(node);
}

Kernel make_attention(const Node& node, const KernelContext& context) {
  const DType dtype = node.result()->dtype();
  const Value* bias = node.operand(ops::kAttentionBiasOperand);
  const AttentionArguments arguments{
      .scale = static_cast<float>(node.get(attr::kScale)),
      .masked_score = static_cast<float>(node.get(attr::kMaskedScore)),
      .nan_to_zero = node.get(attr::kNanToZero),
      .dtype = dtype,
      .bias_dtype = bias != nullptr ? bias->dtype() : dtype,
      .tf32 = dtype == DType::kF32 && context.options.tf32};
  return {
      .name = fmt::format("flash_{}", arguments.tf32 ? "tf32" : fmt::to_string(dtype)),
      .access = {Access::kRows, Access::kRows, Access::kRows, Access::kStrided, Access::kStrided},
      .prepare = [arguments](const Signature& signature) {
        return prepare_attention(arguments, signature);
      }};
}

RopeArguments::Rows rows_of(const Layout& layout, const Extents& shape) {
  const Extents strides = broadcast_strides(layout, std::ssize(shape));
  const std::size_t axes = shape.size() - 1;
  return {.index = strided_index(std::span(shape).first(axes), std::span(strides).first(axes))};
}

PreparedKernel prepare_rope(const Signature& signature) {
  const Extents& shape = signature.result().shape;
  const RopeArguments arguments{.x = rows_of(signature.operand(0), shape),
                                .cos = rows_of(signature.operand(1), shape),
                                .sin = rows_of(signature.operand(2), shape),
                                .length = shape.back(),
                                .dtype = signature.result().dtype};
  return {.launch = [arguments](const Launch& launch) {
    RopeArguments placed = arguments;
    placed.x.data = launch.operand(0);
    placed.cos.data = launch.operand(1);
    placed.sin.data = launch.operand(2);
    placed.result = launch.result();
    stream_of(launch).launch(placed);
  }};
}

Refusal refuse_rope(const Node& node) {
  const Refusal refusal = refuse_unless_float(node);
  return refusal ? refusal : refuse_unless_room_for(node.result()->shape());
}

Kernel make_rope(const Node& /*node*/, const KernelContext& /*context*/) {
  return {.name = "pairs",
          .access = {Access::kRows, Access::kRows, Access::kRows},
          .prepare = prepare_rope};
}

}  // namespace

const KernelFactory kAttentionKernel{.refusal = refuse_attention, .make = make_attention};
const KernelFactory kRopeKernel{.refusal = refuse_rope, .make = make_rope};

}  // namespace mxc::cuda
