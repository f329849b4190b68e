#include "kernels/cuda/attention/attention.h"

#include <algorithm>
#include <limits>
#include <string_view>
#include <utility>
#include <vector>

#include "ir/ops/attention.h"
#include "ir/ops/packed_attention.h"
#include "ir/ops/relative_attention.h"
#include "ir/support/faults.h"
#include "ir/support/integers.h"
#include "kernels/cuda/attention/attention_arguments.h"
#include "kernels/cuda/attention/rope_arguments.h"
#include "kernels/cuda/size_limits.h"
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

// Packed rows have no batch axis, and so are a batch of one.
AttentionArguments::Heads heads_of(const Layout& layout) {
  const Extents strides = broadcast_strides(layout, 4);
  return {.batch_stride = strides[0],
          .position_stride = strides[1],
          .head_stride = strides[2],
          .features = static_cast<int>(layout.shape.back())};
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

// The axes of queries, keys and values, counted back from their rank.
constexpr std::int64_t kPositionsFromEnd = 3;
constexpr std::int64_t kHeadsFromEnd = 2;

// The mask comes after it.
std::size_t bias_operand(const Node& node) {
  return node.is(ops::kPackedAttention) ? ops::kPackedBiasOperand : ops::kAttentionBiasOperand;
}

// A table of positions, whose rows are the operand after it, and its part of the scratch memory.
class PositionTable {
 public:
  using Positions = AttentionArguments::Positions;

  PositionTable() = default;

  // It has products with so many `lines`. Its scratch memory is added to `scratch_bytes`.
  PositionTable(const Signature& signature, std::size_t operand, std::int64_t lines,
                std::int64_t& scratch_bytes)
      : operand_(operand) {
    const Layout& table = signature.operand(operand);
    const Extents strides = broadcast_strides(table, 3);
    const int rows = loop_count(table.shape[1], "the number of positions in a table");
    positions_ = {.table = {.position_stride = strides[1],
                            .head_stride = strides[0],
                            .features = static_cast<int>(table.shape[2])},
                  .table_rows = rows,
                  .pitch = static_cast<int>(round_up(std::max(rows, 1), Positions::kRowsInStep))};
    const auto take = [&](std::int64_t bytes) {
      return std::exchange(scratch_bytes,
                           checked_add(scratch_bytes, round_up(bytes, kBufferAlignment)));
    };
    rows_offset_ = take(checked_multiply(signature.operand(operand + 1).size(), sizeof(int)));
    products_offset_ = take(checked_multiply(lines, positions_.pitch * sizeof(float)));
  }

  Positions placed(const Launch& launch) const {
    if (positions_.pitch == 0) {
      return {};
    }
    Positions positions = positions_;
    positions.table.data = launch.operand(operand_);
    positions.rows = launch.operand<std::int64_t>(operand_ + 1);
    positions.fault = fault_site(launch);
    positions.fault.operand = operand_ + 1;
    positions.checked_rows = reinterpret_cast<int*>(launch.scratch + rows_offset_);
    positions.products = reinterpret_cast<float*>(launch.scratch + products_offset_);
    return positions;
  }

 private:
  std::size_t operand_ = 0;
  Positions positions_;
  std::int64_t rows_offset_ = 0;
  std::int64_t products_offset_ = 0;
};

// Attention of any kind, at one shape.
class PreparedAttention {
 public:
  // `arguments` has what is the same for all shapes.
  PreparedAttention(const Node& node, const AttentionArguments& arguments,
                    const Signature& signature)
      : node_(&node), arguments_(arguments) {
    const Layout& query = signature.operand(kQuery);
    const Layout& key = signature.operand(kKey);
    arguments_.query = heads_of(query);
    arguments_.key = heads_of(key);
    arguments_.value = heads_of(signature.operand(kValue));
    arguments_.bias = term_of(signature, bias_operand(node));
    arguments_.mask = term_of(signature, bias_operand(node) + 1);
    arguments_.batches = node.is(ops::kPackedAttention) ? 1 : query.shape[0];
    arguments_.queries = query.shape[query.rank() - kPositionsFromEnd];
    arguments_.keys = key.shape[key.rank() - kPositionsFromEnd];
    arguments_.heads = query.shape[query.rank() - kHeadsFromEnd];
    arguments_.groups = key.shape[key.rank() - kHeadsFromEnd];
    if (node.is(ops::kPackedAttention)) {
      arguments_.packing = {.sequences = signature.operand(ops::kQueryStartsOperand).size() - 1,
                            .longest = node.get(attr::kLongest).evaluate(signature.bindings)};
    } else if (node.is(ops::kRelativeAttention)) {
      arguments_.query_mask = term_of(signature, ops::kQueryMaskOperand);
      if (signature.has(ops::kDistanceBiasOperand)) {
        arguments_.distance_head_stride = signature.operand(ops::kDistanceBiasOperand).strides[0];
      }
      position_keys_ = table_of(signature, ops::kPositionKeysOperand, arguments_.queries);
      position_queries_ = table_of(signature, ops::kPositionQueriesOperand, arguments_.keys);
    }
  }

  std::int64_t scratch_bytes() const { return scratch_bytes_; }

  void operator()(const Launch& launch) const {
    AttentionArguments placed = arguments_;
    placed.query.data = launch.operand(kQuery);
    placed.key.data = launch.operand(kKey);
    placed.value.data = launch.operand(kValue);
    placed.bias.data = launch.operand(bias_operand(*node_));
    placed.mask.data = launch.operand(bias_operand(*node_) + 1);
    placed.result = launch.result();
    if (node_->is(ops::kPackedAttention)) {
      if (placed.packing.sequences == 0) {
        throw bad_starts(placed.queries, placed.packing.longest);
      }
      placed.packing.query_starts = launch.operand<std::int64_t>(ops::kQueryStartsOperand);
      placed.packing.key_starts = launch.operand<std::int64_t>(ops::kKeyStartsOperand);
      placed.packing.fault = fault_site(launch);
    } else if (node_->is(ops::kRelativeAttention)) {
      placed.query_mask.data = launch.operand(ops::kQueryMaskOperand);
      placed.position_keys = position_keys_.placed(launch);
      placed.position_queries = position_queries_.placed(launch);
      placed.distance_bias = launch.operand<float>(ops::kDistanceBiasOperand);
    }
    stream_of(launch).launch(placed);
  }

 private:
  PositionTable table_of(const Signature& signature, std::size_t operand, std::int64_t length) {
    if (!signature.has(operand)) {
      return {};
    }
    return {signature, operand, checked_multiply(arguments_.batches * arguments_.heads, length),
            scratch_bytes_};
  }

  const Node* node_;
  AttentionArguments arguments_;
  PositionTable position_keys_;
  PositionTable position_queries_;
  std::int64_t scratch_bytes_ = 0;
};

Refusal refuse_attention(const Node& node) {
  for (const std::size_t operand : {kKey, kValue}) {
    const Dim& features = node.operand(operand)->shape().back();
    if (!node.graph().knows(at_most(features, AttentionArguments::kMostFeatures))) {
      return fmt::format("its heads have {} features, and the kernel takes at most {}", features,
                         AttentionArguments::kMostFeatures);
    }
  }
  if (Refusal reason = refuse_unless_float(node)) {
    return reason;
  }
  const auto limit = [&](std::string_view what, std::size_t operand, std::int64_t from_end) {
    const Value* x = node.operand(operand);
    return SizeLimit{what, {x->dim(x->rank() - from_end)}, AttentionArguments::kMostPositions};
  };
  return refuse_beyond(node, {limit("the number of queries", kQuery, kPositionsFromEnd),
                              limit("the number of keys", kKey, kPositionsFromEnd),
                              limit("the number of heads", kQuery, kHeadsFromEnd)});
}

std::vector<Access> access_of(const Node& node) {
  std::vector access(ops::kDistanceBiasOperand + 1, Access::kDense);
  access[kQuery] = access[kKey] = access[kValue] = Access::kRows;
  access[bias_operand(node)] = access[bias_operand(node) + 1] = Access::kStrided;
  if (node.is(ops::kRelativeAttention)) {
    access[ops::kQueryMaskOperand] = Access::kStrided;
    access[ops::kDistanceBiasOperand] = Access::kRows;
    access[ops::kPositionKeysOperand] = access[ops::kPositionQueriesOperand] = Access::kRows;
  }
  return access;
}

Kernel make_attention(const Node& node, const KernelContext& context) {
  const DType dtype = node.result()->dtype();
  const Value* bias = node.operand(bias_operand(node));
  const AttentionArguments arguments{
      .scale = static_cast<float>(node.get(attr::kScale)),
      .masked_score = static_cast<float>(node.get(attr::kMaskedScore)),
      .nan_to_zero = node.get(attr::kNanToZero),
      .dtype = dtype,
      .bias_dtype = bias != nullptr ? bias->dtype() : dtype,
      .tf32 = dtype == DType::kF32 && context.options.tf32};
  return {.name = fmt::format("flash_{}", arguments.tf32 ? "tf32" : fmt::to_string(dtype)),
          .access = access_of(node),
          .prepare = [&node, arguments](const Signature& signature) {
            const PreparedAttention prepared(node, arguments, signature);
            return PreparedKernel{.scratch_bytes = prepared.scratch_bytes(), .launch = prepared};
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
  // A thread takes at most two vectors.
  constexpr std::int64_t kMostBytes = std::int64_t{32} * std::numeric_limits<int>::max();
  const Value* result = node.result();
  for (const Refusal& reason :
       {refuse_unless_float(node), refuse_unless_room_for(result->shape())}) {
    if (reason) {
      return reason;
    }
  }
  return refuse_beyond(node, {{"the number of elements", result->shape(),
                               kMostBytes / byte_width(result->dtype())}});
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
