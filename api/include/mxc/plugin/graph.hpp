// Tensors, dimensions, values and nodes, as a plug-in sees them. Include <mxc/plugin.hpp>, and not
// this.
#ifndef MXC_PLUGIN_GRAPH_HPP
#define MXC_PLUGIN_GRAPH_HPP

#include <mxc/plugin.h>

#include <cmath>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <locale>
#include <mxc/mxc.hpp>
#include <optional>
#include <sstream>
#include <stdexcept>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>
#include <vector>

namespace mxc::plugin {

// Ends the plug-in's function, as any exception does. mxc reports the message.
[[noreturn]] inline void fail(const std::string& message) { throw std::runtime_error(message); }

inline void require(bool holds, const char* message) {
  if (!holds) {
    fail(message);
  }
}

namespace detail {

struct Call {
  // Calls a function of the host, and throws if that fails the call.
  template <typename Return, typename... Parameters, typename... Arguments>
  Return ask(Return (*mxc_host::*function)(mxc_call*, Parameters...),
             Arguments... arguments) const {
    require(host != nullptr, "it uses a value that is absent");
    if constexpr (std::is_void_v<Return>) {
      (host->*function)(handle, arguments...);
      throw_if_failed();
    } else {
      const Return answer = (host->*function)(handle, arguments...);
      throw_if_failed();
      return answer;
    }
  }

  template <typename Action>
  void catching(const Action& action) const noexcept {
    try {
      action();
    } catch (const std::exception& error) {
      host->fail(handle, error.what());
    } catch (...) {
      host->fail(handle, "it threw an exception that is no std::exception");
    }
  }

  void throw_if_failed() const { require(host->has_failed(handle) == 0, "the call has failed"); }

  const mxc_host* host = nullptr;
  mxc_call* handle = nullptr;
};

template <typename Wrapper>
std::vector<Wrapper> wrap(Call call, const std::uint64_t* handles, std::size_t count) {
  std::vector<Wrapper> all;
  all.reserve(count);
  for (std::size_t i = 0; i < count; ++i) {
    all.emplace_back(call, handles[i]);
  }
  return all;
}

// A negative axis counts from the end.
inline int checked_axis(int axis, int rank) {
  require(-rank <= axis && axis < rank, "it asks for an axis that the tensor lacks");
  return axis < 0 ? axis + rank : axis;
}

inline double narrow_float(std::uint16_t bits, int fraction_bits) {
  const int top = (1 << (15 - fraction_bits)) - 1;
  const int exponent = (bits >> fraction_bits) & top;
  const int fraction = bits & ((1 << fraction_bits) - 1);
  const double sign = (bits >> 15) != 0 ? -1 : 1;
  if (exponent == top) {
    return fraction == 0 ? sign * std::numeric_limits<double>::infinity()
                         : std::numeric_limits<double>::quiet_NaN();
  }
  const int scale = (exponent == 0 ? 1 : exponent) - (top / 2) - fraction_bits;
  return sign * std::ldexp(exponent == 0 ? fraction : fraction + (1 << fraction_bits), scale);
}

}  // namespace detail

// Dense row-major elements.
class Tensor {
 public:
  explicit Tensor(const mxc_tensor& tensor) : tensor_(&tensor) {}

  const mxc_tensor& get() const { return *tensor_; }
  mxc_dtype dtype() const { return tensor_->dtype; }
  int rank() const { return tensor_->rank; }
  // A negative axis counts from the end.
  std::int64_t size(int axis) const { return tensor_->shape[detail::checked_axis(axis, rank())]; }
  std::int64_t size() const {
    std::uint64_t count = 1;  // It may wrap on the way to an axis of 0.
    for (int axis = 0; axis < rank(); ++axis) {
      count *= static_cast<std::uint64_t>(tensor_->shape[axis]);
    }
    return static_cast<std::int64_t>(count);
  }

  // Throws unless the elements are of type T. For f16 and bf16, take `raw`.
  template <typename T>
  const T* data() const {
    require(dtype() == api::dtype_of<T>(), "it takes a tensor's elements for another type");
    return static_cast<const T*>(raw());
  }
  const void* raw() const { return tensor_->data; }

  // One element, of any type, in host memory.
  double number(std::int64_t index) const {
    require(tensor_->memory == MXC_HOST_MEMORY && raw() != nullptr && 0 <= index && index < size(),
            "it asks for an element that is out of range, or not in host memory");
    if (dtype() == MXC_F16 || dtype() == MXC_BF16) {
      return detail::narrow_float(static_cast<const std::uint16_t*>(raw())[index],
                                  dtype() == MXC_F16 ? 10 : 7);
    }
    return number_among<float, double, bool, std::int8_t, std::int16_t, std::int32_t, std::int64_t,
                        std::uint8_t, std::uint16_t, std::uint32_t, std::uint64_t>(index);
  }

 private:
  template <typename T, typename... Others>
  double number_among(std::int64_t index) const {
    if constexpr (sizeof...(Others) > 0) {
      if (dtype() != api::dtype_of<T>()) {
        return number_among<Others...>(index);
      }
    }
    return static_cast<double>(data<T>()[index]);
  }

  const mxc_tensor* tensor_;
};

// A tensor to fill.
class Result : public Tensor {
 public:
  explicit Result(const mxc_tensor& tensor) : Tensor(tensor) {}

  template <typename T>
  T* data() const {
    return const_cast<T*>(Tensor::data<T>());
  }
  // NOLINTNEXTLINE(bugprone-derived-method-shadowing-base-method): it only drops the const.
  void* raw() const { return get().data; }
};

// A size that may depend on the inputs' sizes, such as `2*length`.
class Dim {
 public:
  Dim(std::int64_t size) : text_(std::to_string(size)) {}
  explicit Dim(std::string text) : text_(std::move(text)) {}

  const std::string& text() const { return text_; }

  // Of the dimensions of values, true means equal at all sizes. For others, ask `Node::proves`.
  friend bool operator==(const Dim& a, const Dim& b) { return a.text_ == b.text_; }
  friend bool operator!=(const Dim& a, const Dim& b) { return !(a == b); }
  friend Dim operator+(const Dim& a, const Dim& b) { return a.joined("(", ") + (", b); }
  friend Dim operator-(const Dim& a, const Dim& b) { return a.joined("(", ") - (", b); }
  friend Dim operator*(const Dim& a, const Dim& b) { return a.joined("(", ")*(", b); }
  friend Dim floordiv(const Dim& a, const Dim& b) { return a.joined("floordiv(", ", ", b); }
  friend Dim min(const Dim& a, const Dim& b) { return a.joined("min(", ", ", b); }
  friend Dim max(const Dim& a, const Dim& b) { return a.joined("max(", ", ", b); }

 private:
  Dim joined(const char* open, const char* middle, const Dim& other) const {
    return Dim(open + text_ + middle + other.text_ + ")");
  }

  std::string text_;
};
using Shape = std::vector<Dim>;

// "[batch, 768]"
inline std::string to_text(const Shape& shape) {
  std::string text;
  for (const Dim& dim : shape) {
    text += (text.empty() ? "" : ", ") + dim.text();
  }
  return "[" + text + "]";
}

// With all its digits, whatever the locale.
inline std::string to_text(double number) {
  std::ostringstream text;
  text.imbue(std::locale::classic());
  text.precision(std::numeric_limits<double>::max_digits10);
  text << number;
  return text.str();
}

struct Condition {
  std::string text;
};
inline Condition equal(const Dim& a, const Dim& b) { return {a.text() + " == " + b.text()}; }
inline Condition at_most(const Dim& a, const Dim& b) { return {a.text() + " <= " + b.text()}; }

// An input of the model or a result of a node.
class Value {
 public:
  Value() = default;  // An absent operand.
  Value(detail::Call call, mxc_value handle) : call_(call), handle_(handle) {}

  mxc_value get() const { return handle_; }
  friend bool operator==(const Value& a, const Value& b) { return a.handle_ == b.handle_; }
  friend bool operator!=(const Value& a, const Value& b) { return !(a == b); }

  mxc_dtype dtype() const { return info().dtype; }
  int rank() const { return info().rank; }
  // A negative axis counts from the end.
  Dim dim(int axis) const { return Dim(std::string(dim_info(axis).text)); }
  // MXC_UNKNOWN_SIZE unless it is fixed.
  std::int64_t size(int axis) const {
    const mxc_dim& dim = dim_info(axis);
    return dim.min == dim.max ? dim.min : MXC_UNKNOWN_SIZE;
  }
  Shape shape() const {
    Shape dims;
    dims.reserve(static_cast<std::size_t>(rank()));
    for (int axis = 0; axis < rank(); ++axis) {
      dims.push_back(dim(axis));
    }
    return dims;
  }
  // In host memory. Only kernels and passes see that a value is constant.
  std::optional<Tensor> constant() const {
    const mxc_tensor* tensor = call_.ask(&mxc_host::constant, handle_);
    return tensor != nullptr ? std::optional(Tensor(*tensor)) : std::nullopt;
  }

 private:
  const mxc_value_info& info() const { return *call_.ask(&mxc_host::value, handle_); }
  const mxc_dim& dim_info(int axis) const {
    return info().dims[detail::checked_axis(axis, rank())];
  }

  detail::Call call_;
  mxc_value handle_ = 0;
};

class Node {
 public:
  Node(detail::Call call, mxc_node handle) : call_(call), handle_(handle) {}

  mxc_node get() const { return handle_; }
  detail::Call call() const { return call_; }
  friend bool operator==(const Node& a, const Node& b) { return a.handle_ == b.handle_; }
  friend bool operator!=(const Node& a, const Node& b) { return !(a == b); }

  std::string_view op() const { return info().op; }

  std::size_t operand_count() const { return info().operand_count; }
  bool has_operand(std::size_t index) const {
    return index < operand_count() && info().operands[index] != 0;
  }
  Value operand(std::size_t index) const {
    require(has_operand(index), "it asks for an operand that the node lacks");
    return {call_, info().operands[index]};
  }
  std::size_t result_count() const { return info().result_count; }
  Value result(std::size_t index = 0) const {
    require(index < result_count(), "it asks for a result that the node lacks");
    return {call_, info().results[index]};
  }
  // Whether all operands and results have this element type.
  bool all_are(mxc_dtype dtype) const {
    bool all = true;
    for (std::size_t i = 0; i < operand_count(); ++i) {
      all = all && (!has_operand(i) || operand(i).dtype() == dtype);
    }
    for (std::size_t i = 0; i < result_count(); ++i) {
      all = all && result(i).dtype() == dtype;
    }
    return all;
  }

  // Attributes: as the IR's text spells any of them, or as numbers. A bool is an integer.
  std::string_view text(const char* name) const { return attribute(name).text; }
  std::int64_t integer(const char* name) const { return only(name, &mxc_attribute::integers); }
  double real(const char* name) const { return only(name, &mxc_attribute::reals); }
  std::vector<std::int64_t> integers(const char* name) const {
    return list(name, &mxc_attribute::integers);
  }
  std::vector<double> reals(const char* name) const { return list(name, &mxc_attribute::reals); }

  // Whether the condition holds at all sizes.
  bool proves(const Condition& condition) const {
    return call_.ask(&mxc_host::proves, condition.text.c_str()) != 0;
  }

 private:
  const mxc_node_info& info() const { return *call_.ask(&mxc_host::node, handle_); }
  const mxc_attribute& attribute(const char* name) const {
    return *call_.ask(&mxc_host::attribute, handle_, name);
  }
  template <typename T>
  T only(const char* name, const T* mxc_attribute::* numbers) const {
    const mxc_attribute& found = attribute(name);
    require(found.*numbers != nullptr && found.count == 1,
            "it takes an attribute for another kind");
    return *(found.*numbers);
  }
  template <typename T>
  std::vector<T> list(const char* name, const T* mxc_attribute::* numbers) const {
    const mxc_attribute& found = attribute(name);
    require(found.*numbers != nullptr, "it takes an attribute for another kind");
    return std::vector<T>(found.*numbers, found.*numbers + found.count);
  }

  detail::Call call_;
  mxc_node handle_;
};

// For `Kernel::needs`.
inline bool all_f32(const Node& node) { return node.all_are(MXC_F32); }

}  // namespace mxc::plugin

#endif  // MXC_PLUGIN_GRAPH_HPP
