#include "ir/ops/gather.h"

#include <algorithm>
#include <array>

#include "ir/evaluation.h"
#include "ir/inference.h"
#include "ir/support/faults.h"

namespace mxc::ops {
namespace {

void check_indices(const Inference& in) {
  const DType dtype = in.operand(1).dtype;
  require(dtype == DType::kI32 || dtype == DType::kI64, "needs i32 or i64 indices, but has {}",
          in.operand(1));
}

Extents checked_positions(const Tensor& indices, std::int64_t length) {
  Extents positions = indices.values<std::int64_t>();
  for (std::int64_t& position : positions) {
    if (position < -length || position >= length) {
      fail_index(position, length);
    }
    position += position < 0 ? length : 0;
  }
  return positions;
}

Types infer_gather(Inference& in) {
  check_indices(in);
  TensorType type = in.operand(0);
  const Shape& indices = in.operand(1).shape;
  const auto place = type.shape.erase(type.shape.begin() + in.axis(attr::kAxis));
  type.shape.insert(place, indices.begin(), indices.end());
  return {type};
}

Tensors evaluate_gather(const Evaluation& run) {
  const Tensor& data = run.operand(0);
  const AxisSplit split = split_at(data.shape(), run.get(attr::kAxis));
  const Extents positions = checked_positions(run.operand(1), split.length);
  const std::int64_t row_size = split.inner * byte_width(data.dtype());
  Tensor result(data.dtype(), run.result_shape());
  std::byte* target = result.mutable_data();
  for (std::int64_t outer = 0; outer < split.outer && result.size() > 0; ++outer) {
    for (const std::int64_t position : positions) {
      target = std::copy_n(data.data() + (((outer * split.length) + position) * row_size), row_size,
                           target);
    }
  }
  return {result};
}

Types infer_gather_elements(Inference& in) {
  check_indices(in);
  const TensorType& data = in.operand(0);
  const TensorType& indices = in.operand(1);
  const std::int64_t indexed = in.axis(attr::kAxis);
  require(data.rank() == indices.rank(), "needs operands of one rank, but has {} and {}", data,
          indices);
  for (std::int64_t axis = 0; axis < data.rank(); ++axis) {
    if (axis != indexed) {
      in.need(at_most(indices.dim(axis), data.dim(axis)), "indices no larger than its data");
    }
  }
  return {{.dtype = data.dtype, .shape = indices.shape}};
}

Tensors evaluate_gather_elements(const Evaluation& run) {
  const Tensor& data = run.operand(0);
  const Extents sources = addressed_elements(data.shape(), run.operand(1), run.get(attr::kAxis));
  const std::int64_t width = byte_width(data.dtype());
  Tensor result(data.dtype(), run.result_shape());
  std::byte* target = result.mutable_data();
  for (const std::int64_t source : sources) {
    target = std::copy_n(data.data() + (source * width), width, target);
  }
  return {result};
}

constexpr std::array kAttributes{required(attr::kAxis)};

}  // namespace

constexpr Op kGather{.name = "gather",
                     .arity = {.required = 2},
                     .attributes = kAttributes,
                     .traits = {.moves_data = true},
                     .infer = infer_gather,
                     .evaluate = evaluate_gather};
constexpr Op kGatherElements{.name = "gather_elements",
                             .arity = {.required = 2},
                             .attributes = kAttributes,
                             .traits = {.moves_data = true},
                             .infer = infer_gather_elements,
                             .evaluate = evaluate_gather_elements};

Value* gather(Builder& builder, Value* data, Value* indices, std::int64_t axis) {
  return builder.create(kGather, {data, indices}, {attr::kAxis(axis)});
}

Value* gather_elements(Builder& builder, Value* data, Value* indices, std::int64_t axis) {
  return builder.create(kGatherElements, {data, indices}, {attr::kAxis(axis)});
}

Extents addressed_elements(const Extents& shape, const Tensor& indices, std::int64_t axis) {
  const Extents strides = dense_strides(shape);
  Extents positions = checked_positions(indices, shape[axis]);
  Extents index(shape.size());
  for (std::int64_t& position : positions) {
    position = offset_of(index, strides) + ((position - index[axis]) * strides[axis]);
    next_index(index, indices.shape());
  }
  return positions;
}

void fail_index(std::int64_t index, std::int64_t length) {
  throw index_out_of_range(index, length);
}

}  // namespace mxc::ops
