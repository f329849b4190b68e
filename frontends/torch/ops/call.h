// What an op's converter works with: one node of the program, with its arguments translated.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>
#include <variant>
#include <vector>

#include "frontends/torch/ops/scalar.h"
#include "ir/builder.h"
#include "ir/formula.h"

namespace mxc::from_torch {

using Scalars = std::vector<Scalar>;
using Integers = std::vector<std::int64_t>;
using Reals = std::vector<double>;

// None, a tensor, a list of tensors in which None is null, a number, a list of numbers, a string
// or a dtype. Devices, layouts and memory formats have no bearing on values, and are None.
using Argument = std::variant<std::monostate, Value*, Values, Scalar, Scalars, std::string, DType>;

struct NamedArgument {
  std::string_view name;
  Argument value;
};

// Where PyTorch kept a tensor in its storage, counted in elements.
struct Placement {
  Shape strides;
  Dim offset;
};

// What a call asks of the graph that is being translated.
class CallSite {
 public:
  CallSite() = default;
  CallSite(const CallSite&) = delete;
  CallSite& operator=(const CallSite&) = delete;
  virtual ~CallSite() = default;

  virtual Builder& builder() = 0;
  // The overload's name: "dim" for aten.max.dim, "default" where it has none.
  virtual std::string_view overload() const = 0;

  // The results are counted with their lists flattened.
  virtual std::size_t result_count() const = 0;
  // Whether anything reads the result.
  virtual bool wants_result(std::size_t index) const = 0;
  // What PyTorch recorded. The converter's results are checked against both. A shape is absent if
  // it has a size that depends on data and is not bound yet.
  virtual DType result_dtype(std::size_t index) const = 0;
  virtual std::optional<Shape> result_shape(std::size_t index) const = 0;
  virtual Placement placement(std::string_view tensor_argument) const = 0;

  // Makes a dimension of the one integer in `size`, which lies in [0, most]. The builder moves
  // into a new region; values made before stay usable.
  virtual Dim bind_size(Value* size, const Dim& most) = 0;
  // The same for an int argument that depends on data, which must not be negative.
  virtual Dim bind_argument(const Scalar& size) = 0;
};

// Arguments go by their names in the op's schema. The archive leaves out those that have their
// default values, and None counts as left out. Each accessor raises an Error for what is missing or
// of the wrong kind. A call remembers what was read, so that an argument unknown to the converter
// is refused and not ignored.
class Call {
 public:
  Call(CallSite& site, std::vector<NamedArgument> arguments);

  Builder& builder() const { return site_->builder(); }
  CallSite& site() const { return *site_; }
  std::string_view overload() const { return site_->overload(); }
  DType result_dtype(std::size_t index = 0) const { return site_->result_dtype(index); }

  // These two do not count as reading.
  bool has(std::string_view name) const;
  bool is_tensor(std::string_view name) const;

  Formula tensor(std::string_view name = "self") { return {builder(), get<Value*>(name)}; }
  // Null if it is absent.
  Value* optional_tensor(std::string_view name) { return get<Value*>(name, nullptr); }
  // A tensor or a number, converted. A number may stand wherever the schema says Tensor.
  Formula operand(std::string_view name, DType dtype);

  // T is one of:
  //   Value*, Values, Scalar, Scalars, std::string, DType    as they are
  //   Dim, Shape                                             ints, which may be symbolic
  //   bool, std::int64_t, double, Integers, Reals            fixed when compiling
  // One number may stand for a list of one.
  template <typename T>
  std::optional<T> find(std::string_view name) {
    const Argument* argument = read(name);
    if (argument == nullptr) {
      return std::nullopt;
    }
    T value{};
    with_context([&] { return fmt::format("the argument {}", quote(name)); },
                 [&] { convert(*argument, value); });
    return value;
  }
  template <typename T>
  T get(std::string_view name) {
    std::optional<T> value = find<T>(name);
    if (!value) {
      fail("the argument {} is missing", quote(name));
    }
    return *std::move(value);
  }
  template <typename T>
  T get(std::string_view name, std::type_identity_t<T> fallback) {
    return find<T>(name).value_or(std::move(fallback));
  }

  // For an argument that has no bearing on the result.
  void ignore(std::string_view name) { read(name); }

  void require_all_read() const;

 private:
  const Argument* peek(std::string_view name) const;
  const Argument* read(std::string_view name);

  static void convert(const Argument& argument, Value*& value);
  static void convert(const Argument& argument, Values& value);
  static void convert(const Argument& argument, Scalar& value);
  static void convert(const Argument& argument, Scalars& value);
  static void convert(const Argument& argument, std::string& value);
  static void convert(const Argument& argument, DType& value);
  static void convert(const Argument& argument, bool& value);
  static void convert(const Argument& argument, std::int64_t& value);
  static void convert(const Argument& argument, double& value);
  static void convert(const Argument& argument, Integers& value);
  static void convert(const Argument& argument, Reals& value);
  void convert(const Argument& argument, Dim& value) const;
  void convert(const Argument& argument, Shape& value) const;

  CallSite* site_;
  std::vector<NamedArgument> arguments_;
  std::vector<const Argument*> read_;
};

}  // namespace mxc::from_torch
