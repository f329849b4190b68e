#include "kernels/cuda/reduction/norm.h"

#include <array>
#include <functional>

#include "ir/inference.h"
#include "ir/ops/normalization.h"
#include "kernels/cuda/reduction/arguments.h"
#include "kernels/cuda/reduction/sizes.h"
#include "kernels/cuda/size_limits.h"
#include "kernels/cuda/strides.h"

namespace mxc::cuda {
namespace {

// The operands begin as those of the plain ops do: the first term's data, the scale, the shift and
// the second term's data. The other terms' data follow, and then the indices of each term.
constexpr std::size_t data_operand(std::size_t term) {
  return term == 0 ? 0 : ops::kNormResidualOperand + term - 1;
}
constexpr std::size_t indices_operand(std::size_t term) {
  return data_operand(kMostNormTerms) + term;
}

constexpr AttributeKey<bool> kYieldsCast{"yields_cast"};
constexpr AttributeKey<DType> kCastDType{"cast_dtype"};
constexpr AttributeKey<bool> kYieldsSum{"yields_sum"};
constexpr AttributeKey<DType> kSumDType{"sum_dtype"};
constexpr std::array kSumNormAttributes{
    required(attr::kEpsilon), required(attr::kShape), required(attr::kDType), required(kYieldsCast),
    required(kCastDType),     required(kYieldsSum),   required(kSumDType)};

Types infer_sum_norm(Inference& in) {
  const Shape& shape = in.get(attr::kShape);
  Types types{{.dtype = in.get(attr::kDType), .shape = shape}};
  if (in.get(kYieldsCast)) {
    types.push_back({.dtype = in.get(kCastDType), .shape = shape});
  }
  if (in.get(kYieldsSum)) {
    types.push_back({.dtype = in.get(kSumDType), .shape = shape});
  }
  return types;
}

constexpr Op define_sum_norm(std::string_view name) {
  return {.name = name,
          .arity = {.required = 1, .most = indices_operand(kMostNormTerms)},
          .attributes = kSumNormAttributes,
          .infer = infer_sum_norm};
}

// Over the positions of `rows`, to which the first `rank` axes of `layout` broadcast.
NormRowIndex row_index(const Layout& layout, std::int64_t rank, const Extents& rows) {
  Extents strides(rows.size(), 0);
  for (std::int64_t axis = 0; axis < rank; ++axis) {
    strides[rows.size() - rank + axis] = layout.shape[axis] == 1 ? 0 : layout.strides[axis];
  }
  return strided_index<NormRowIndex>(rows, strides);
}

NormTerm term_of(const Signature& signature, std::size_t term, const Extents& rows) {
  const Layout& data = signature.operand(data_operand(term));
  if (!signature.has(indices_operand(term))) {
    return {.rows = row_index(data, data.rank() - 1, rows)};
  }
  const Layout& indices = signature.operand(indices_operand(term));
  return {.rows = row_index(indices, indices.rank(), rows), .table_rows = data.shape.front()};
}

// All but the addresses.
NormArguments arguments_for(const Node& node, const Signature& signature) {
  const Extents& shape = signature.result().shape;
  const Extents rows(shape.begin(), shape.end() - 1);
  NormArguments arguments{.rows = loop_count(element_count(rows), "the number of rows"),
                          .length = loop_count(shape.back(), "the length of a row"),
                          .epsilon = static_cast<float>(node.get(attr::kEpsilon)),
                          .centered = node.is_any({&ops::kLayerNorm, &kSumLayerNorm})};
  for (int& term = arguments.term_count; term < kMostNormTerms && signature.has(data_operand(term));
       ++term) {
    arguments.terms.at(term) = term_of(signature, term, rows);
  }
  return arguments;
}

void launch_norm(const Node& node, NormArguments arguments, const Launch& launch) {
  const auto operand = [&](std::size_t index) -> TypedInput {
    const Value* value = node.operand(index);
    return {.address = launch.operand(index),
            .dtype = value != nullptr ? value->dtype() : DType::kF32};
  };
  const auto result = [&](std::size_t index) -> TypedOutput {
    return {.address = launch.result(index), .dtype = node.results()[index]->dtype()};
  };
  for (int i = 0; i < arguments.term_count; ++i) {
    NormTerm& term = arguments.terms.at(i);
    term.data = operand(data_operand(i));
    term.indices = operand(indices_operand(i));
    if (term.indices) {
      term.fault_site = fault_site(launch);
      term.fault_site.operand = indices_operand(i);
    }
  }
  arguments.scale = operand(ops::kNormScaleOperand);
  arguments.shift = operand(ops::kNormShiftOperand);
  arguments.result = result(0);
  if (node.results().size() > 1) {
    arguments.result_copy = node.get(kYieldsCast) ? result(1) : TypedOutput{};
    arguments.sum = node.get(kYieldsSum) ? result(node.results().size() - 1) : TypedOutput{};
  }
  stream_of(launch).launch(arguments);
}

Refusal refusal(const Node& node) {
  const Shape& shape = node.results().front()->shape();
  const Refusal reason = refuse_unless_float(node);
  return reason ? reason
                : refuse_beyond(node,
                                {{"the number of rows", other_axes(shape, std::ssize(shape) - 1)},
                                 {"the length of a row", {shape.back()}}});
}

Kernel make(const Node& node, const KernelContext& /*context*/) {
  std::vector<Access> access(indices_operand(kMostNormTerms), Access::kDense);
  for (int term = 0; term < kMostNormTerms; ++term) {
    if (node.operand(indices_operand(term)) != nullptr) {
      access[indices_operand(term)] = Access::kStrided;
    } else if (can_broadcast_terms(node.results().front()->shape())) {
      access[data_operand(term)] = Access::kRows;
    }
  }
  return {.name = "rows",
          .access = access,
          .prepare = [&node](const Signature& signature) -> PreparedKernel {
            return {.launch = std::bind_front(launch_norm, std::cref(node),
                                              arguments_for(node, signature))};
          }};
}

}  // namespace

constexpr Op kSumLayerNorm = define_sum_norm("sum_layer_norm");
constexpr Op kSumRmsNorm = define_sum_norm("sum_rms_norm");

bool can_broadcast_terms(const Shape& shape) {
  return has_room_for<NormRowIndex>(Shape(shape.begin(), shape.end() - 1));
}

Node& sum_norm(Builder& builder, const Node& norm, const SumNorm& parts) {
  invariant(parts.terms.size() <= kMostNormTerms, "a norm has {} terms", parts.terms.size());
  Values operands(indices_operand(kMostNormTerms));
  operands[ops::kNormScaleOperand] = parts.scale;
  operands[ops::kNormShiftOperand] = parts.shift;
  for (std::size_t term = 0; term < parts.terms.size(); ++term) {
    operands[data_operand(term)] = parts.terms[term].data;
    operands[indices_operand(term)] = parts.terms[term].indices;
  }
  return builder.create_node(
      norm.is(ops::kLayerNorm) ? kSumLayerNorm : kSumRmsNorm, operands,
      {attr::kEpsilon(norm.get(attr::kEpsilon)), attr::kShape(norm.result()->shape()),
       attr::kDType(parts.dtype), kYieldsCast(parts.cast_dtype.has_value()),
       kCastDType(parts.cast_dtype.value_or(parts.dtype)), kYieldsSum(parts.yields_sum),
       kSumDType(norm.result()->dtype())});
}

const KernelFactory kNormKernel{.refusal = refusal, .make = make};

}  // namespace mxc::cuda
