#include "ir/ops/packed_attention.h"

#include <algorithm>
#include <array>
#include <utility>

#include "ir/evaluation.h"
#include "ir/inference.h"
#include "ir/interpreter.h"
#include "ir/support/faults.h"

namespace mxc::ops {
namespace {

Types infer_packed_attention(Inference& in) {
  const TensorType& query = in.operand(0);
  const TensorType& key = in.operand(1);
  const TensorType& value = in.operand(2);
  require(query.rank() == 3 && key.rank() == 3 && value.rank() == 3,
          "needs operands of three axes, but has {}, {} and {}", query, key, value);
  const Dim& heads = query.dim(1);
  const Dim& groups = key.dim(1);
  require(heads == groups || (heads.is_constant() && groups.is_constant() && groups != 0 &&
                              heads.value() % groups.value() == 0),
          "cannot share {} groups of keys among {} heads", groups, heads);
  const std::array keys{key.dim(0)};
  in.need_shape(1, std::array{key.dim(0), groups, query.dim(2)}, "keys that fit its queries");
  in.need_shape(2, std::array{key.dim(0), groups, value.dim(2)}, "values that fit its keys");

  const TensorType& starts = in.operand(kQueryStartsOperand);
  require(
      in.common_dtype(kQueryStartsOperand, kKeyStartsOperand) == DType::kI64 && starts.rank() == 1,
      "needs its starts as vectors of i64, but has {}", starts);
  in.need(at_most(1, starts.dim(0)), "at least one start");
  in.need_shape(kKeyStartsOperand, starts.shape, "as many starts for its keys as for its queries");
  in.need_sizes(std::array{in.get(attr::kLongest)});

  const DType dtype = in.float_dtype(0, 2);
  in.need_shape(kPackedBiasOperand, keys, "a bias for each key");
  in.need_shape(kPackedMaskOperand, keys, "a mask for each key");
  if (in.has(kPackedBiasOperand)) {
    const DType bias = in.operand(kPackedBiasOperand).dtype;
    require(bias == dtype || (byte_width(dtype) == 2 && bias == DType::kF32),
            "cannot add a bias of {} to scores of {}", bias, dtype);
  }
  require(!in.has(kPackedMaskOperand) || in.operand(kPackedMaskOperand).dtype == DType::kBool,
          "needs a mask of bools");
  return {{.dtype = dtype, .shape = {query.dim(0), heads, value.dim(2)}}};
}

// The rows of one sequence, as a batch of one; nothing for an absent operand.
Tensor rows_of(const Tensor& packed, const Extents& starts, std::size_t sequence) {
  if (!packed.defined()) {
    return {};
  }
  Extents shape = packed.shape();
  const Extents strides = dense_strides(shape);
  shape.front() = starts[sequence + 1] - starts[sequence];
  const Tensor rows = packed.strided_copy(shape, strides, starts[sequence] * strides.front());
  shape.insert(shape.begin(), 1);
  return rows.reshaped(std::move(shape));
}

Tensor attend(const Evaluation& run, const Tensors& operands) {
  Graph graph;
  Values arguments;
  for (const Tensor& operand : operands) {
    arguments.push_back(operand.defined() ? graph.add_argument(operand.type()) : nullptr);
  }
  Builder builder(graph);
  const Node& node = builder.create_node(
      kAttention, arguments,
      {attr::kScale(run.get(attr::kScale)), attr::kMaskedScore(run.get(attr::kMaskedScore)),
       attr::kNanToZero(run.get(attr::kNanToZero))});
  return interpret(node, operands).front();
}

Tensors evaluate_packed_attention(const Evaluation& run) {
  const Extents queries = run.operand(kQueryStartsOperand).values<std::int64_t>();
  const Extents keys = run.operand(kKeyStartsOperand).values<std::int64_t>();
  const std::int64_t longest = run.resolve(run.get(attr::kLongest));
  check_starts(queries, run.operand(0).shape().front(), longest);
  check_starts(keys, run.operand(1).shape().front(), longest);

  Tensor result(run.result_dtype(), run.result_shape());
  std::byte* target = result.mutable_data();
  for (std::size_t sequence = 0; sequence + 1 < queries.size(); ++sequence) {
    Tensors operands{rows_of(run.operand(0), queries, sequence),
                     rows_of(run.operand(1), keys, sequence),
                     rows_of(run.operand(2), keys, sequence)};
    for (std::size_t i = kPackedBiasOperand; i < run.operands().size(); ++i) {
      operands.push_back(rows_of(run.operand(i), keys, sequence));
    }
    const Tensor mixed = attend(run, operands);
    target = std::ranges::copy(mixed.bytes(), target).out;
  }
  return {result};
}

constexpr std::array kAttributes{required(attr::kLongest), required(attr::kScale),
                                 optional(attr::kMaskedScore), optional(attr::kNanToZero)};

}  // namespace

constexpr Op kPackedAttention{.name = "packed_attention",
                              .arity = {.required = 5, .most = 7},
                              .attributes = kAttributes,
                              .infer = infer_packed_attention,
                              .evaluate = evaluate_packed_attention};

void check_starts(std::span<const std::int64_t> starts, std::int64_t rows, std::int64_t longest) {
  // The search stops at the first fall, so each start that it subtracts is not negative.
  const auto is_bad_step = [&](std::int64_t start, std::int64_t next) {
    return next < start || next - start > longest;
  };
  if (starts.front() != 0 || starts.back() != rows ||
      std::ranges::adjacent_find(starts, is_bad_step) != starts.end()) {
    throw bad_starts(rows, longest);
  }
}

}  // namespace mxc::ops
