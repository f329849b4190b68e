#include "frontends/torch/graph/translator.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <map>
#include <ranges>
#include <utility>

#include "frontends/torch/graph/inputs.h"
#include "ir/ops/source.h"

namespace mxc::from_torch {
namespace {

const Builtin* find_builtin(std::string_view op) {
  const std::string_view name = without_overload(op);
  for (const std::span<const Builtin> family : {control_builtins(), number_builtins()}) {
    if (const auto found = std::ranges::find(family, name, &Builtin::op); found != family.end()) {
      return &*found;
    }
  }
  return nullptr;
}

Objects translate_node(Scope& scope, const SourceNode& node) {
  if (node.replacement) {
    return call_replacement(scope, node);
  }
  if (const Builtin* builtin = find_builtin(node.op)) {
    return builtin->translate(scope, node);
  }
  return is_python_function(node.op) ? call_python_function(scope, node)
                                     : call_operator(scope, node);
}

// PyTorch 2.10 traces the last states of an LSTM with a spare axis, which they lack in a run.
bool has_misrecorded_states(const SourceNode& node) {
  if (node.op != "aten.lstm.input" || node.results.size() != 3) {
    return false;
  }
  const TensorRecord* hidden = record_of(node.results[1]);
  return hidden != nullptr && hidden->sizes.size() == 4 && (node.wanted[1] || node.wanted[2]);
}

void define_results(Scope& scope, const SourceNode& node, const Objects& objects) {
  if (has_misrecorded_states(node)) {
    scope.symbols()->distrust_shapes();
  }
  for (std::size_t index = 0; index < node.results.size(); ++index) {
    const SourceArgument& result = node.results[index];
    if (index >= objects.size() || std::holds_alternative<std::monostate>(objects[index])) {
      require(!node.wanted[index], "its result {} is not supported", index);
    } else if (!node.replacement) {
      scope.define(result, objects[index]);
    } else if (const auto* reference = result.as<Reference>()) {
      // The record is the old module's, and has been compared as far as it matters.
      scope.define(reference->name, objects[index]);
    }
  }
}

// An op's name is escaped as any other, but needs no quotes.
std::string spell_op(std::string_view op) {
  const std::string quoted = quote(op);
  return quoted.substr(1, quoted.size() - 2);
}

std::string describe(const Scope& scope, const SourceNode& node) {
  return fmt::format("{} {}", spell_op(node.op), quote(scope.origin_of(node)));
}

}  // namespace

void require_supported_ops(const Program& program) {
  constexpr std::size_t kShownModules = 3;
  struct Occurrences {
    std::int64_t count = 0;
    Names modules;
  };
  std::map<std::string, Occurrences> census;
  for_each_node(program.graph, [&](const SourceNode& node) {
    if (find_builtin(node.op) != nullptr || is_python_function(node.op) || is_operator(node.op)) {
      return;
    }
    auto& [count, modules] = census[node.op];
    ++count;
    const std::string module =
        node.modules.empty() ? "the model's own forward" : quote(node.modules.back().path);
    if (modules.size() <= kShownModules && std::ranges::count(modules, module) == 0) {
      modules.push_back(modules.size() < kShownModules ? module : "...");
    }
  });
  std::string list;
  for (const auto& [op, found] : census) {
    list += fmt::format("\n  {}: {} node{}, in {}", spell_op(op), found.count,
                        found.count == 1 ? "" : "s", fmt::join(found.modules, ", "));
  }
  require(census.empty(), "the model uses {} unsupported op{}:{}", census.size(),
          census.size() == 1 ? "" : "s", list);
}

Objects translate_nodes(Scope& scope, const SourceGraph& graph) {
  const Origin outer = scope.builder().origin();
  for (const SourceNode& node : graph.nodes) {
    scope.builder().set_origin(Origin(scope.origin_of(node)));
    with_context([&] { return describe(scope, node); },
                 [&] { define_results(scope, node, translate_node(scope, node)); });
  }
  scope.builder().set_origin(outer);
  Objects outputs;
  for (const SourceArgument& output : graph.outputs) {
    // A string is as much a constant of the program as None is.
    outputs.push_back(output.as<std::string>() != nullptr ? Object() : scope.look_up(output));
  }
  return outputs;
}

Objects translate_subgraph(Scope scope, const SourceGraph& graph, const Objects& inputs) {
  require(inputs.size() == graph.inputs.size(), "its subgraph takes {} operands, but has {}",
          graph.inputs.size(), inputs.size());
  for (std::size_t index = 0; index < inputs.size(); ++index) {
    scope.define(graph.inputs[index], inputs[index]);
  }
  return translate_nodes(scope, graph);
}

Objects translate_program(Scope scope, const Program& program, const Objects& inputs) {
  Builder& builder = scope.builder();
  const Origin outer = builder.origin();
  std::map<const void*, Value*> constants;
  for (const auto& [name, weight] : program.weights) {
    Value*& value = constants[weight.value.identity()];
    if (value == nullptr) {
      builder.set_origin(Origin(weight.path));
      value = ops::constant(builder, weight.value);
    }
    scope.define(name, scope.memory().allocate(value, refusal_to_write(weight.path)));
  }
  builder.set_origin(outer);
  check_contract(scope, program, inputs);
  return translate_subgraph(std::move(scope), program.graph, inputs);
}

}  // namespace mxc::from_torch
