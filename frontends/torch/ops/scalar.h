// A Python number in an exported program: a bool, an int or a float, symbolic or not.
#pragma once

#include <cstdint>
#include <optional>
#include <utility>
#include <variant>

#include "ir/builder.h"

namespace mxc::from_torch {

class Scalar {
 public:
  Scalar() = default;
  static Scalar integer(Dim value) { return {DType::kI64, std::move(value)}; }
  static Scalar real(double value) { return {DType::kF64, value}; }
  // `truth` is worth 0 or 1.
  static Scalar boolean(Dim truth) { return {DType::kBool, std::move(truth)}; }
  // The one element of a tensor, as `.item()` gives it.
  static Scalar element_of(Builder& builder, Value* tensor);

  // One of bool, i64 and f64.
  DType dtype() const { return dtype_; }
  // A bool or an int, unless it depends on the contents of a tensor.
  std::optional<Dim> dim() const;
  // The value, if it is fixed when compiling.
  std::optional<double> number() const;
  // As a tensor with no axes.
  Value* value(Builder& builder, DType dtype) const;

 private:
  using Contents = std::variant<Dim, double, Value*>;

  Scalar(DType dtype, Contents contents) : dtype_(dtype), contents_(std::move(contents)) {}

  DType dtype_ = DType::kI64;
  Contents contents_;
};

}  // namespace mxc::from_torch
