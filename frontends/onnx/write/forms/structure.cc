// Ops without operands, and control flow.
#include <array>
#include <span>

#include "frontends/onnx/write/forms/table.h"
#include "ir/ops/control.h"
#include "ir/ops/dynamic.h"
#include "ir/ops/loops.h"
#include "ir/ops/source.h"

namespace mxc::to_onnx {
namespace {

void write_constant(Writer& writer, const Node& node) {
  writer.define_constant(node.result(), node.get(attr::kValue));
}

void write_dims(Writer& writer, const Node& node) {
  const Shape& elements = node.get(attr::kElements);
  const Value* result = node.result();
  const Wire vector = writer.emitter().cast(writer.shapes().vector(elements), result->dtype());
  writer.define_shaped(result, vector, {std::ssize(elements)});
}

void write_iota(Writer& writer, const Node& node) {
  Emitter& emitter = writer.emitter();
  const Wire limit =
      writer.shapes().reshape(writer.shapes().vector({node.get(attr::kSize)}), {1}, {});
  writer.define(node.result(), emitter.apply("Range", {emitter.scalar(DType::kI64, 0), limit,
                                                       emitter.scalar(DType::kI64, 1)}));
}

Wires add_control_node(Writer& writer, const Node& node, const std::string& op, const Wires& inputs,
                       const Settings& graphs) {
  std::vector<DType> dtypes;
  for (const Value* result : node.results()) {
    dtypes.push_back(result->dtype());
  }
  const Wires results = writer.emitter().add_node(op, inputs, graphs, dtypes);
  for (const Value* result : node.results()) {
    writer.define(result, results[result->index()]);
  }
  return results;
}

void write_if(Writer& writer, const Node& node) {
  Emitter& emitter = writer.emitter();
  const Wire condition = writer.fetch(node.operand(0));
  const auto branch = [&](std::size_t index) {
    return emitter.subgraph([&] { return writer.write(node.region(index)); });
  };
  add_control_node(writer, node, "If", {condition},
                   {{"then_branch", branch(0)}, {"else_branch", branch(1)}});
}

// A Loop's body takes the iteration, the condition and the carried values. It gives the condition,
// the carried values and the collected ones.
Subgraph loop_body(Writer& writer, const Node& node) {
  Emitter& emitter = writer.emitter();
  const Graph& body = node.region(0);
  return emitter.subgraph([&] {
    const Wire iteration = emitter.argument({.dtype = DType::kI64, .shape = {}});
    const Wire go = emitter.argument({.dtype = DType::kBool, .shape = {}});
    for (const Value* argument : body.arguments()) {
      const bool counts = node.is(ops::kFor) && argument->index() == 0;
      writer.define(argument, counts ? iteration : emitter.argument(argument->type()));
    }
    std::vector<Port> results = writer.write(body);
    if (node.is(ops::kFor)) {
      results.insert(results.begin(), {.wire = go});
    } else {
      results.front() = {.wire = writer.fetch_reshaped(body.results().front(), {})};
    }
    return results;
  });
}

void write_while(Writer& writer, const Node& node) {
  Wires inputs{Wire(), writer.fetch_reshaped(node.operand(0), {})};
  for (const Value* carried : std::span(node.operands()).subspan(1)) {
    inputs.push_back(writer.fetch(carried));
  }
  add_control_node(writer, node, "Loop", inputs, {{"body", loop_body(writer, node)}});
}

void write_for(Writer& writer, const Node& node) {
  constexpr std::int64_t kAllowZeroOpset = 14;
  Emitter& emitter = writer.emitter();
  Shapes& shapes = writer.shapes();
  const Dim& size = node.get(attr::kSize);
  Wires inputs{shapes.reshape(shapes.vector({size}), {1}, {}), emitter.scalar(DType::kBool, 1)};
  for (const Value* carried : node.operands()) {
    inputs.push_back(writer.fetch(carried));
  }
  const Wires results =
      add_control_node(writer, node, "Loop", inputs, {{"body", loop_body(writer, node)}});
  // After no iterations, a runtime has not seen the shape of what it was to collect.
  for (const Value* stack : std::span(node.results()).subspan(node.operands().size())) {
    if (!proved(at_least(size, 1)) && writer.opset() >= kAllowZeroOpset) {
      writer.define(
          stack, emitter.apply("Reshape", {results[stack->index()], shapes.vector(stack->shape())},
                               {{"allowzero", 1}}));
    }
  }
}

// In ONNX a size is a tensor like any other, so the region needs no graph of its own.
void write_bind(Writer& writer, const Node& node) {
  writer.shapes().add_computed(writer.fetch(node.operand(0)), node.get(attr::kSymbols));
  const std::vector<Port> results = writer.write(node.region(0));
  for (const Value* result : node.results()) {
    writer.define(result, results[result->index()].wire);
  }
}

void refuse_assert(Writer& /*writer*/, const Node& /*node*/) {
  fail("ONNX cannot check an assumption while running; compile to an .mxc, which does");
}

constexpr auto kForms = std::to_array<Form>({
    {.op = &ops::kAssert, .write = refuse_assert},
    {.op = &ops::kBind, .write = write_bind},
    {.op = &ops::kConstant, .write = write_constant},
    {.op = &ops::kDims, .write = write_dims},
    {.op = &ops::kFor, .write = write_for},
    {.op = &ops::kIf, .write = write_if},
    {.op = &ops::kIota, .write = write_iota},
    {.op = &ops::kWhile, .write = write_while},
});

}  // namespace

Forms structure_forms() { return kForms; }

}  // namespace mxc::to_onnx
