#include "frontends/torch/ops/scalar.h"

#include "ir/folding.h"
#include "ir/ops/elementwise.h"
#include "ir/ops/layout.h"
#include "ir/ops/source.h"

namespace mxc::from_torch {

Scalar Scalar::element_of(Builder& builder, Value* tensor) {
  const DType exact = is_integer(tensor->dtype()) ? DType::kI64 : DType::kBool;
  const DType dtype = is_float(tensor->dtype()) ? DType::kF64 : exact;
  Value* element = ops::cast(builder, ops::reshape(builder, tensor, {}), dtype);
  if (dtype == DType::kF64) {
    const std::optional<double> number = splat_of(element);
    return number ? real(*number) : Scalar(dtype, element);
  }
  const std::optional<std::vector<Dim>> contents = contents_of(element);
  return contents ? Scalar(dtype, contents->front()) : Scalar(dtype, element);
}

std::optional<Dim> Scalar::dim() const {
  const auto* dim = std::get_if<Dim>(&contents_);
  return dim == nullptr ? std::nullopt : std::optional(*dim);
}

std::optional<double> Scalar::number() const {
  if (const auto* number = std::get_if<double>(&contents_)) {
    return *number;
  }
  const auto* dim = std::get_if<Dim>(&contents_);
  if (dim != nullptr && dim->is_constant()) {
    return static_cast<double>(dim->value());
  }
  return std::nullopt;
}

Value* Scalar::value(Builder& builder, DType dtype) const {
  if (const auto* number = std::get_if<double>(&contents_)) {
    return ops::scalar(builder, dtype, *number);
  }
  if (const auto* computed = std::get_if<Value*>(&contents_)) {
    return ops::cast(builder, *computed, dtype);
  }
  const Dim& dim = std::get<Dim>(contents_);
  if (dim.is_constant()) {
    return ops::constant(builder, Tensor::from(dtype, {}, std::vector{dim.value()}));
  }
  return ops::cast(builder, ops::dims(builder, {dim}, {}, dtype_), dtype);
}

}  // namespace mxc::from_torch
