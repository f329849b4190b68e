#include "passes/trim/row_wise.h"

#include <algorithm>
#include <span>
#include <utility>

#include "ir/ops/assembly.h"
#include "ir/ops/gather.h"
#include "ir/ops/layout.h"
#include "ir/ops/normalization.h"
#include "ir/ops/quantization.h"
#include "ir/ops/reduction.h"
#include "ir/ops/relative_attention.h"
#include "ir/ops/sort.h"

namespace mxc {
namespace {

using namespace ops;

const Shape& shape_of(const Node& node) { return node.results().front()->shape(); }

// Operands that broadcast line up at their last axis.
Axes lined_up(const Node& node, std::int64_t axis) {
  Axes axes;
  for (const Value* operand : node.operands()) {
    const std::int64_t rank = operand != nullptr ? operand->rank() : 0;
    axes.push_back(std::max(axis - std::ssize(shape_of(node)) + rank, kNoAxis));
  }
  return axes;
}

Axes lined_up_but(std::size_t operand, const Node& node, std::int64_t axis) {
  Axes axes = lined_up(node, axis);
  axes[operand] = kNoAxis;
  return axes;
}

// The operand's axis with as many elements before, along and after it.
std::optional<Axes> through_reshape(const Node& node, std::int64_t axis) {
  const std::span<const Dim> from = node.operand(0)->shape();
  const std::span<const Dim> to = shape_of(node);
  for (std::int64_t i = 0; i < std::ssize(from); ++i) {
    if (from[i] == to[axis] && element_count(from.first(i)) == element_count(to.first(axis)) &&
        element_count(from.subspan(i + 1)) == element_count(to.subspan(axis + 1))) {
      return Axes{i};
    }
  }
  return std::nullopt;
}

// The result is [B, S, H, E], and the scores are [B, H, S, T].
std::optional<Axes> through_attention(const Node& node, std::int64_t axis) {
  if (axis > 1) {
    return std::nullopt;
  }
  Axes axes = lined_up(node, axis == 0 ? 0 : 2);
  axes[0] = axis;
  axes[1] = axes[2] = axis == 0 ? 0 : kNoAxis;
  for (std::size_t table = kPositionKeysOperand; table < axes.size(); ++table) {
    axes[table] = kNoAxis;
  }
  return axes;
}

// Whether the op combines or moves elements along the axis; true for any op not known here.
bool mixes(const Node& node, std::int64_t axis) {
  if (node.op().traits.elementwise || node.is_any({&kQuantize, &kDequantize})) {
    return false;
  }
  if (node.is_any({&kLinear, &kQuantizedLinear, &kMatmul, &kLayerNorm, &kRmsNorm, &kRope})) {
    return axis + 1 == std::ssize(shape_of(node));
  }
  if (node.is(kQuantizeDynamic)) {
    return node.get(attr::kGranularity) != Granularity::kRow ||
           axis + 1 == std::ssize(shape_of(node));
  }
  if (node.is_any({&kSlice, &kConcat, &kSoftmax, &kArgReduce, &kScan, &kArgSort})) {
    return axis == node.get(attr::kAxis);
  }
  if (node.is(kReduce)) {
    return std::ranges::count(node.get(attr::kAxes), axis) > 0;
  }
  if (node.is(kBroadcast)) {
    const std::int64_t own = lined_up(node, axis).front();
    return own == kNoAxis || node.operand(0)->dim(own) != shape_of(node)[axis];
  }
  return true;
}

}  // namespace

std::optional<Axes> operand_axes(const Node& node, std::int64_t axis) {
  if (node.is(kReshape)) {
    return through_reshape(node, axis);
  }
  if (node.is(kTranspose)) {
    return Axes{node.get(attr::kPermutation)[axis]};
  }
  if (node.is_any({&kAttention, &kRelativeAttention})) {
    return through_attention(node, axis);
  }
  if (node.is(kGather) && axis < node.get(attr::kAxis)) {
    return Axes{axis, kNoAxis};
  }
  if (mixes(node, axis)) {
    return std::nullopt;
  }
  const bool reads_whole_matrix = node.is_any({&kLinear, &kQuantizedLinear}) ||
                                  (node.is(kMatmul) && axis + 2 == std::ssize(shape_of(node)));
  return reads_whole_matrix ? lined_up_but(kWeightOperand, node, axis) : lined_up(node, axis);
}

std::optional<std::vector<Axes>> operand_axes(const Node& node, const Axes& axes) {
  std::vector<Axes> by_operand(node.operands().size());
  for (const std::int64_t axis : axes) {
    const std::optional<Axes> found = operand_axes(node, axis);
    if (!found) {
      return std::nullopt;
    }
    for (std::size_t i = 0; i < by_operand.size(); ++i) {
      by_operand[i].push_back((*found)[i]);
    }
  }
  return by_operand;
}

Values rebuild_on_rows(Builder& builder, const Node& node, Values operands, const Shape& shape) {
  const Attributes attributes = node.is_any({&kReshape, &kBroadcast})
                                    ? with(node.attributes(), attr::kShape(shape))
                                    : node.attributes();
  return builder.create_node(node.op(), std::move(operands), attributes).results();
}

}  // namespace mxc
