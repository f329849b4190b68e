#include "ir/interpreter.h"

#include <algorithm>
#include <iterator>
#include <optional>
#include <unordered_map>
#include <utility>

#include "ir/clone.h"
#include "ir/contract.h"
#include "ir/evaluation.h"
#include "ir/ops/control.h"
#include "ir/ops/dynamic.h"

namespace mxc {
namespace {

// Runs graphs. Regions share their parent's values.
class Interpreter {
 public:
  explicit Interpreter(Bindings bindings) : bindings_(std::move(bindings)) {}

  Tensors run(const Graph& graph, std::span<const Tensor> arguments) {
    check_guards(graph, bindings_);
    for (const Value* argument : graph.arguments()) {
      define(argument, arguments[argument->index()]);
    }
    for (const Node& node : graph) {
      const Tensors operands = take_operands(node);
      if (node.is(ops::kYield)) {
        return operands;
      }
      const Tensors results =
          with_context([&] { return describe(node); }, [&] { return run(node, operands); });
      for (const Value* result : node.results()) {
        define(result, results.at(result->index()));
      }
      std::ranges::for_each(operands, &Tensor::release_pages);
    }
    fail(ErrorKind::kInternal, "a graph does not end with a yield");
  }

  Tensors run(const Node& node, std::span<const Tensor> operands) {
    if (std::optional<Tensors> results = empty_results(node)) {
      return std::move(*results);
    }
    if (node.op().evaluate == nullptr) {
      return run_decomposed(node, operands);
    }
    if (node.is(ops::kBind)) {
      ops::bind_symbols(node, operands.front().values<std::int64_t>(), bindings_);
    }
    const auto run_region = [this](const Graph& region, std::span<const Tensor> arguments) {
      return run(region, arguments);
    };
    return node.op().evaluate(Evaluation(node, operands, bindings_, run_region));
  }

 private:
  struct Slot {
    Tensor tensor;
    std::size_t uses_left = 0;
  };

  // Nothing need be computed for results without elements, and on the way to one of shape [2⁴⁰, 0]
  // an op could ask for a value of shape [2⁴⁰].
  std::optional<Tensors> empty_results(const Node& node) const {
    if (node.results().empty() || !node.regions().empty()) {
      return std::nullopt;
    }
    Tensors results;
    for (const Value* result : node.results()) {
      const Extents shape = evaluate(result->shape(), bindings_);
      if (std::ranges::find(shape, 0) == shape.end()) {
        return std::nullopt;
      }
      results.emplace_back(result->dtype(), shape);
    }
    return results;
  }

  void define(const Value* value, const Tensor& tensor) {
    invariant(
        tensor.dtype() == value->dtype() && tensor.shape() == evaluate(value->shape(), bindings_),
        "a value of type {} was computed with the wrong type", value->type());
    values_[value] = {.tensor = tensor, .uses_left = value->uses().size()};
  }

  // Forgets a value at its last use. One that a region captures lives on.
  Tensors take_operands(const Node& node) {
    Tensors operands;
    for (const Value* operand : node.operands()) {
      if (operand == nullptr) {
        operands.emplace_back();
        continue;
      }
      Slot& slot = values_.at(operand);
      operands.push_back(slot.tensor);
      if (&operand->graph() == &node.graph() && --slot.uses_left == 0) {
        values_.erase(operand);
      }
    }
    return operands;
  }

  // Decomposes a copy, so that the graph being run stays untouched and can be shared by threads.
  Tensors run_decomposed(const Node& node, std::span<const Tensor> operands) const {
    const std::unique_ptr<Graph> graph = extract(node, bindings_);
    decompose_in_place(*graph->first());
    Tensors present;
    std::ranges::copy_if(operands, std::back_inserter(present), &Tensor::defined);
    return Interpreter(bindings_).run(*graph, present);
  }

  Bindings bindings_;
  std::unordered_map<const Value*, Slot> values_;
};

}  // namespace

Tensors interpret(const Module& module, std::span<const Tensor> inputs) {
  return Interpreter(bind_inputs(module, inputs)).run(*module.graph, inputs);
}

Tensors interpret(const Node& node, std::span<const Tensor> operands, const Bindings& bindings) {
  return Interpreter(bindings).run(node, operands);
}

}  // namespace mxc
