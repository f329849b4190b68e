// Turns a program's nodes into the IR's.
#pragma once

#include <span>
#include <string_view>

#include "frontends/torch/graph/scope.h"

namespace mxc::from_torch {

// Raises one Error that lists every unsupported op, with the modules that use it.
void require_supported_ops(const Program& program);

// Appends the graph's nodes to the scope's region, and returns its outputs. The scope has its
// inputs already.
Objects translate_nodes(Scope& scope, const SourceGraph& graph);
// The same for a subgraph, in an empty scope.
Objects translate_subgraph(Scope scope, const SourceGraph& graph, const Objects& inputs);
// The same for a whole program, with its weights and guards. The scope knows its symbols.
Objects translate_program(Scope scope, const Program& program, const Objects& inputs);

// The kinds of node follow. Each function gives an object for each of its node's results.

// An op that is no function of tensors alone, and so has no Converter.
struct Builtin {
  using Function = Objects (*)(Scope&, const SourceNode&);

  constexpr Builtin(std::string_view name, Function function) : op(name), translate(function) {}

  std::string_view op;  // Without its overload.
  Function translate;
};
std::span<const Builtin> control_builtins();
std::span<const Builtin> number_builtins();

// A Python function of numbers, such as "_operator.add" or "torch.sym_max".
bool is_python_function(std::string_view op);
Objects call_python_function(Scope& scope, const SourceNode& node);

// An op that has a Converter, as it is or in place.
bool is_operator(std::string_view op);
bool writes_in_place(std::string_view op);
Objects call_operator(Scope& scope, const SourceNode& node);

Objects call_replacement(Scope& scope, const SourceNode& node);

}  // namespace mxc::from_torch
