#include "compiler/census.h"

#include <unordered_set>

#include "ir/ops/activation.h"
#include "ir/ops/control.h"
#include "ir/ops/joined_convolution.h"
#include "ir/ops/packed_attention.h"
#include "ir/ops/relative_attention.h"
#include "ir/ops/source.h"

namespace mxc {
namespace {

bool is_inside_fusion(const Node& node) {
  const Node* owner = node.graph().owner();
  return owner != nullptr && (ops::is_fusion(owner->op()) || is_inside_fusion(*owner));
}

// The variants of an op count as that op.
const Op& counted_as(const Node& node) {
  if (ops::is_attention(node) || node.is(ops::kPackedAttention)) {
    return ops::kAttention;
  }
  return node.is(ops::kJoinedConv) ? ops::kConv : node.op();
}

void count_epilogue(const Node& node, Histogram& ops) {
  if (find(node.attributes(), attr::kActivation) == nullptr) {
    return;
  }
  const Activation activation = node.get(attr::kActivation);
  if (activation != Activation::kNone) {
    const Activation named = activation == Activation::kGeluTanh ? Activation::kGelu : activation;
    ++ops[std::string(attr::kActivations.at(static_cast<std::size_t>(named)))];
  }
}

}  // namespace

Census take_census(const Module& module) {
  Census census;
  std::unordered_set<const void*> constants;
  walk(*module.graph, [&](const Node& node) {
    if (node.is(ops::kConstant)) {
      const Constant& constant = node.get(attr::kValue);
      if (constants.insert(constant.identity()).second) {
        census.weight_bytes += constant.byte_size();
      }
      return;
    }
    const bool absorbed = is_inside_fusion(node);
    if (node.is(ops::kYield) || (absorbed && !node.op().is_composite())) {
      return;
    }
    census.nodes += absorbed ? 0 : 1;
    ++census.ops[std::string(counted_as(node).name)];
    count_epilogue(node, census.ops);
  });
  return census;
}

}  // namespace mxc
