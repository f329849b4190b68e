#include "frontends/torch/ops/call.h"

#include <algorithm>
#include <array>

namespace mxc::from_torch {
namespace {

// In the order of Argument's alternatives.
constexpr auto kKinds =
    std::to_array<std::string_view>({"None", "a tensor", "a list of tensors", "a number",
                                     "a list of numbers", "a string", "a dtype"});
static_assert(kKinds.size() == std::variant_size_v<Argument>);

template <typename T>
const T& as(const Argument& argument) {
  require(std::holds_alternative<T>(argument), "it must be {}, but it is {}",
          kKinds.at(Argument(T{}).index()), kKinds.at(argument.index()));
  return std::get<T>(argument);
}

// An empty list may be recorded as one of any kind.
Scalars as_scalars(const Argument& argument) {
  if (const auto* one = std::get_if<Scalar>(&argument)) {
    return {*one};
  }
  const auto* tensors = std::get_if<Values>(&argument);
  return tensors != nullptr && tensors->empty() ? Scalars() : as<Scalars>(argument);
}

double fixed_number(const Scalar& scalar) {
  if (const std::optional<double> number = scalar.number()) {
    return *number;
  }
  if (const std::optional<Dim> dim = scalar.dim()) {
    fail("it must be fixed when compiling, but it depends on {}; fix that with --dim", *dim);
  }
  fail("it must be fixed when compiling, but it is computed when the model runs");
}

std::int64_t fixed_integer(const Scalar& scalar) {
  fixed_number(scalar);
  const std::optional<Dim> dim = scalar.dim();
  if (!dim) {
    fail("it must be an int, but it is a float");
  }
  return dim->value();
}

}  // namespace

Call::Call(CallSite& site, std::vector<NamedArgument> arguments)
    : site_(&site), arguments_(std::move(arguments)) {}

const Argument* Call::peek(std::string_view name) const {
  const auto found = std::ranges::find(arguments_, name, &NamedArgument::name);
  const bool absent =
      found == arguments_.end() || std::holds_alternative<std::monostate>(found->value);
  return absent ? nullptr : &found->value;
}

const Argument* Call::read(std::string_view name) { return read_.emplace_back(peek(name)); }

bool Call::has(std::string_view name) const { return peek(name) != nullptr; }

bool Call::is_tensor(std::string_view name) const {
  return std::get_if<Value*>(peek(name)) != nullptr;
}

Formula Call::operand(std::string_view name, DType dtype) {
  if (is_tensor(name)) {
    return tensor(name).cast(dtype);
  }
  return {builder(), get<Scalar>(name).value(builder(), dtype)};
}

void Call::require_all_read() const {
  for (const auto& [name, value] : arguments_) {
    if (has(name) && std::ranges::find(read_, &value) == read_.end()) {
      fail("the argument {} is not supported", quote(name));
    }
  }
}

void Call::convert(const Argument& argument, Value*& value) { value = as<Value*>(argument); }

void Call::convert(const Argument& argument, Values& value) {
  const auto* numbers = std::get_if<Scalars>(&argument);
  value = numbers != nullptr && numbers->empty() ? Values() : as<Values>(argument);
}

void Call::convert(const Argument& argument, Scalar& value) { value = as<Scalar>(argument); }

void Call::convert(const Argument& argument, Scalars& value) { value = as_scalars(argument); }

void Call::convert(const Argument& argument, std::string& value) {
  value = as<std::string>(argument);
}

void Call::convert(const Argument& argument, DType& value) { value = as<DType>(argument); }

void Call::convert(const Argument& argument, bool& value) {
  value = fixed_integer(as<Scalar>(argument)) != 0;
}

void Call::convert(const Argument& argument, std::int64_t& value) {
  value = fixed_integer(as<Scalar>(argument));
}

void Call::convert(const Argument& argument, double& value) {
  value = fixed_number(as<Scalar>(argument));
}

void Call::convert(const Argument& argument, Integers& value) {
  for (const Scalar& element : as_scalars(argument)) {
    value.push_back(fixed_integer(element));
  }
}

void Call::convert(const Argument& argument, Reals& value) {
  for (const Scalar& element : as_scalars(argument)) {
    value.push_back(fixed_number(element));
  }
}

void Call::convert(const Argument& argument, Dim& value) const {
  const auto& scalar = as<Scalar>(argument);
  require(!is_float(scalar.dtype()), "it must be an int, but it is a float");
  const std::optional<Dim> dim = scalar.dim();
  value = dim ? *dim : site_->bind_argument(scalar);
}

void Call::convert(const Argument& argument, Shape& value) const {
  for (const Scalar& element : as_scalars(argument)) {
    convert(element, value.emplace_back());
  }
}

}  // namespace mxc::from_torch
