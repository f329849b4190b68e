// What a plug-in's functions get. Include <mxc/plugin.hpp>, and not this.
//
// Nothing here outlives the function that gets it. Misuse throws, and mxc reports that.
#ifndef MXC_PLUGIN_CALLS_HPP
#define MXC_PLUGIN_CALLS_HPP

#include <any>
#include <cstddef>
#include <cstdint>
#include <mxc/plugin/graph.hpp>
#include <optional>
#include <string>
#include <vector>

namespace mxc::plugin {

// Gives the types of an op's results.
class TypeRule : public Node {
 public:
  explicit TypeRule(detail::Call call) : Node(call, call.ask(&mxc_host::subject)) {}

  // What is not proved is checked on each run. `reason` completes "needs ...".
  void need(const Condition& condition, const std::string& reason) const {
    call().ask(&mxc_host::need, condition.text.c_str(), reason.c_str());
  }
  void add_result(mxc_dtype dtype, const Shape& shape) const {
    call().ask(&mxc_host::add_result, dtype, to_text(shape).c_str());
  }
};

// What a kernel or an evaluator works on. Tensors are dense, and results start out dirty.
class Launch {
 public:
  explicit Launch(detail::Call call) : call_(call), launch_(call.ask(&mxc_host::launch)) {}

  // For its attributes and constants.
  Node node() const { return {call_, call_.ask(&mxc_host::subject)}; }

  bool has_operand(std::size_t index) const {
    return index < launch_->operand_count && launch_->operands[index].dtype != 0;
  }
  Tensor operand(std::size_t index) const {
    require(has_operand(index), "it asks for an operand that the node lacks");
    return Tensor(launch_->operands[index]);
  }
  // An operand of one element, such as a number that a rule has captured. On CUDA it must be a
  // constant.
  double scalar(std::size_t index) const {
    const Tensor given = operand(index);
    require(given.size() == 1, "it takes an operand for a scalar that is none");
    if (given.get().memory == MXC_HOST_MEMORY && given.raw() != nullptr) {
      return given.number(0);
    }
    const std::optional<Tensor> constant = node().operand(index).constant();
    if (!constant) {
      fail("it asks for a scalar that is no constant, and is not in host memory");
    }
    return constant->number(0);
  }
  Result result(std::size_t index = 0) const {
    require(index < launch_->result_count, "it asks for a result that the node lacks");
    return Result(launch_->results[index]);
  }

  template <typename T = void>
  T* scratch() const {
    return static_cast<T*>(launch_->scratch);
  }
  // What the kernel's `setup` gave. All sessions share it.
  template <typename T>
  const T& state() const {
    const T* state = std::any_cast<T>(static_cast<const std::any*>(launch_->state));
    if (state == nullptr) {
      fail("it asks for a state of another type than its setup gave");
    }
    return *state;
  }
  // The cudaStream_t on which all work must be queued.
  void* stream() const { return launch_->stream; }
  int threads() const { return static_cast<int>(launch_->threads); }

  // On the CPU, calls `body(begin, end, thread)` with disjoint ranges that cover [0, count).
  // `cost` is an item's, in cycles and roughly: small jobs stay on one thread.
  template <typename Body>
  void parallel_for(std::int64_t count, std::int64_t cost, const Body& body) const {
    struct Loop {
      detail::Call call;
      const Body* body;
    } loop{call_, &body};
    const mxc_loop_body run = [](void* context, std::int64_t begin, std::int64_t end,
                                 std::int32_t thread) noexcept {
      const Loop& own = *static_cast<const Loop*>(context);
      own.call.catching([&] { (*own.body)(begin, end, thread); });
    };
    call_.ask(&mxc_host::parallel_for, count, cost, run, static_cast<void*>(&loop));
  }

 private:
  detail::Call call_;
  const mxc_launch* launch_;
};

// Makes nodes in front of one of a pass's nodes, or in place of one that is being decomposed.
class Builder {
 public:
  explicit Builder(const Node& before) : before_(before) {}

  // As in `create("reduce", {x}, "kind = sum, axes = [1]")`. An absent operand is `{}`.
  Value create(const std::string& op, const std::vector<Value>& operands,
               const std::string& attributes = "") const {
    return create_node(op, operands, attributes).result();
  }
  Node create_node(const std::string& op, const std::vector<Value>& operands,
                   const std::string& attributes = "") const {
    std::vector<mxc_value> handles;
    handles.reserve(operands.size());
    for (const Value& operand : operands) {
      handles.push_back(operand.get());
    }
    return {call(), call().ask(&mxc_host::create, before_.get(), op.c_str(), handles.data(),
                               handles.size(), attributes.c_str())};
  }

  // Copies the elements, converted to `dtype`.
  template <typename T>
  Value constant(mxc_dtype dtype, const T* elements, const std::vector<std::int64_t>& shape) const {
    const mxc_tensor tensor = api::view(elements, shape);
    return {call(), call().ask(&mxc_host::create_constant, before_.get(), &tensor, dtype)};
  }
  Value scalar(mxc_dtype dtype, double number) const { return constant(dtype, &number, {}); }

 private:
  detail::Call call() const { return before_.call(); }

  Node before_;
};

// The model, as a pass sees it.
class Graph {
 public:
  explicit Graph(detail::Call call) : call_(call) {}

  // Those that the pass started with, in order, but for the bodies of fusions.
  std::vector<Node> nodes() const {
    std::size_t count = 0;
    const mxc_node* handles = call_.ask(&mxc_host::nodes, &count);
    return detail::wrap<Node>(call_, handles, count);
  }
  // Nothing for an input.
  std::optional<Node> producer(const Value& value) const {
    const mxc_node handle = call_.ask(&mxc_host::producer, value.get());
    return handle != 0 ? std::optional(Node(call_, handle)) : std::nullopt;
  }
  // One for each use. The model's outputs are the operands of a "yield".
  std::vector<Node> users(const Value& value) const {
    std::size_t count = 0;
    const mxc_node* handles = call_.ask(&mxc_host::users, value.get(), &count);
    return detail::wrap<Node>(call_, handles, count);
  }
  // The two have one type. Nodes that are no longer needed go when the pass ends.
  void replace(const Value& value, const Value& with) const {
    call_.ask(&mxc_host::replace, value.get(), with.get());
  }

 private:
  detail::Call call_;
};

}  // namespace mxc::plugin

#endif  // MXC_PLUGIN_CALLS_HPP
