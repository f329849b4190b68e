#include "frontends/onnx/write/emitter.h"

#include <algorithm>
#include <utility>

#include "frontends/onnx/source.h"
#include "frontends/onnx/write/schema.h"

namespace mxc::to_onnx {
namespace {

// The types that hold every value of `dtype`, best first.
std::vector<DType> wider_types(DType dtype) {
  const std::int64_t width = byte_width(dtype);
  if (is_float(dtype)) {
    return width == 2 ? std::vector{DType::kF32} : std::vector<DType>{};
  }
  if (width <= 2) {
    return {DType::kI32, DType::kF32};
  }
  return width == 4 ? std::vector{DType::kI64, DType::kF64} : std::vector<DType>{};
}

}  // namespace

Emitter::Emitter(TargetModel& model, const std::vector<std::string>& port_names) : model_(&model) {
  for (const std::string& name : port_names) {
    require(!name.empty(), "an input or output has no name");
    wire_names_.reserve(name);
  }
}

Wire Emitter::add_wire(std::string name, DType dtype) {
  model_->wire_names.push_back(std::move(name));
  return {.id = model_->wire_names.size() - 1, .dtype = dtype};
}

Wire Emitter::input(const std::string& name, const TensorType& type) {
  const Wire wire = add_wire(name, type.dtype);
  scopes_.front().graph.inputs.push_back({.wire = wire, .shape = type.shape});
  return wire;
}

Wire Emitter::argument(const TensorType& type) {
  const Wire wire = add_wire(wire_names_.take("argument"), type.dtype);
  scopes_.back().graph.inputs.push_back({.wire = wire, .shape = type.shape});
  return wire;
}

Wire Emitter::add_initializer(const Constant& value) {
  const bool is_named = !value.is_small() && !origin_.empty();
  const Wire wire = add_wire(
      wire_names_.take(is_named ? origin_.names().front() + "/weight" : "constant"), value.dtype());
  model_->initializers.push_back({.wire = wire, .value = value});
  return wire;
}

Wire Emitter::constant(const Constant& value) {
  const auto place_of_small = [&](const Tensor& tensor) -> Wire& {
    const std::span<const std::byte> bytes = tensor.bytes();
    return small_constants_[{tensor.dtype(), tensor.shape(), {bytes.begin(), bytes.end()}}];
  };
  Wire& wire = value.is_small() ? place_of_small(value.load()) : large_constants_[value.identity()];
  if (!wire.is_present()) {
    wire = add_initializer(value);
  }
  return wire;
}

Wire Emitter::scalar(DType dtype, double value) {
  return constant(Tensor::from(dtype, {}, std::vector{value}));
}

Wire Emitter::integers(const Extents& values) {
  return constant(Tensor::from(DType::kI64, {std::ssize(values)}, values));
}

Wire Emitter::zeros_owned_by(Wire owner, const Extents& shape) {
  Wire& wire = owned_zeros_[{owner, shape}];
  if (!wire.is_present()) {
    wire = add_initializer(Tensor(owner.dtype, shape));
  }
  return wire;
}

Wires Emitter::append(const std::string& op, const Wires& inputs, const Settings& settings,
                      const std::vector<DType>& dtypes) {
  require_in_opset(op, settings, opset());
  TargetNode node{.name = node_names_.take_for_node(origin_, op),
                  .op = op,
                  .inputs = inputs,
                  .settings = settings};
  Scope& scope = scopes_.back();
  for (const DType dtype : dtypes) {
    node.outputs.push_back(add_wire(wire_names_.take(node.name + "_output"), dtype));
    scope.free_results.insert(node.outputs.back());
  }
  return scope.graph.nodes.emplace_back(std::move(node)).outputs;
}

Wires Emitter::add_node(const std::string& op, Wires inputs, const Settings& settings,
                        const std::vector<DType>& dtypes) {
  while (!inputs.back().is_present()) {
    inputs.pop_back();
  }
  const std::tuple key(op, inputs, settings);
  for (const Scope& scope : scopes_) {
    if (const auto found = scope.results.find(key); found != scope.results.end()) {
      return found->second;
    }
  }
  return scopes_.back().results.emplace(key, append(op, inputs, settings, dtypes)).first->second;
}

DType Emitter::computing_type(const std::string& op, std::size_t input, DType dtype) const {
  std::vector<DType> candidates = wider_types(dtype);
  // The schema lets Where choose among bools, but ONNX Runtime cannot.
  if (op != "Where" || dtype != DType::kBool) {
    candidates.insert(candidates.begin(), dtype);
  }
  const auto found = std::ranges::find_if(
      candidates, [&](DType candidate) { return takes_type(op, input, candidate, opset()); });
  require(found != candidates.end(), "{} does not take {} in opset {}", op, dtype, opset());
  return *found;
}

Wire Emitter::apply(const std::string& op, Wires inputs, const Settings& settings,
                    std::optional<DType> dtype) {
  require_in_opset(op, settings, opset());
  const std::size_t data = op == "Where" ? 1 : 0;
  const DType given = inputs.at(data).dtype;
  const DType used = computing_type(op, data, given);
  for (Wire& input : std::span(inputs).subspan(data)) {
    if (input.is_present() && input.dtype == given) {
      input = cast(input, used);
    }
  }
  return cast(add_node(op, std::move(inputs), settings, {dtype.value_or(used)}).front(),
              dtype.value_or(given));
}

Wire Emitter::cast(Wire x, DType dtype) {
  return x.dtype == dtype
             ? x
             : add_node("Cast", {x}, {{"to", from_onnx::element_type_code(dtype)}}, {dtype})
                   .front();
}

Wire Emitter::claim(Wire wire) {
  if (!scopes_.back().free_results.contains(wire)) {
    wire = append("Identity", {wire}, {}, {wire.dtype}).front();
  }
  scopes_.back().free_results.erase(wire);
  return wire;
}

Subgraph Emitter::subgraph(const std::function<std::vector<Port>()>& body) {
  const Origin origin = origin_;
  scopes_.emplace_back().graph.name = node_names_.take("branch");
  std::vector<Port> outputs = body();
  origin_ = origin;
  for (Port& output : outputs) {
    output.wire = claim(output.wire);
  }
  auto graph = std::make_shared<TargetGraph>(std::move(scopes_.back().graph));
  graph->outputs = std::move(outputs);
  scopes_.pop_back();
  return graph;
}

void Emitter::finish(const std::vector<Port>& outputs, const std::vector<std::string>& names) {
  TargetGraph& graph = scopes_.front().graph;
  // For each name, the value that it was given to and the wire that has it.
  std::map<std::string, std::pair<Wire, Wire>> named;
  for (const Port& input : graph.inputs) {
    named[model_->wire_names[input.wire.id]] = {input.wire, input.wire};
  }
  for (std::size_t i = 0; i < outputs.size(); ++i) {
    auto& [value, wire] = named[names[i]];
    if (!value.is_present()) {
      value = outputs[i].wire;
      wire = claim(value);
      model_->wire_names[wire.id] = names[i];
    }
    require(value == outputs[i].wire, "two different tensors are named {}", quote(names[i]));
    graph.outputs.push_back({.wire = wire, .shape = outputs[i].shape});
  }
  graph.name = "main";
  model_->graph = std::move(graph);
}

}  // namespace mxc::to_onnx
