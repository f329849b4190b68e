#include "frontends/torch/program.h"

#include <string_view>
#include <unordered_set>

namespace mxc::from_torch {

std::string SourceNode::origin() const {
  return modules.empty() || replacement ? name : fmt::format("{}/{}", modules.back().path, name);
}

std::string_view without_overload(std::string_view op) {
  return op.substr(0, op.find('.', op.find('.') + 1));
}

void for_each_reference(const SourceArguments& arguments,
                        const std::function<void(const Reference&)>& visit) {
  for (const SourceArgument& argument : arguments) {
    if (const auto* reference = argument.as<Reference>()) {
      visit(*reference);
    } else if (const auto* list = argument.as<SourceArguments>()) {
      for_each_reference(*list, visit);
    }
  }
}

void for_each_node(const SourceGraph& graph, const std::function<void(const SourceNode&)>& visit) {
  for (const SourceNode& node : graph.nodes) {
    if (node.replacement) {
      for_each_node(node.replacement->graph, visit);
      continue;
    }
    visit(node);
    for (const SourceArgument& argument : node.arguments) {
      if (const auto* subgraph = argument.as<SourceArgument::Subgraph>()) {
        for_each_node(**subgraph, visit);
      }
    }
  }
}

SourceArguments flatten(const SourceArguments& arguments, std::size_t first) {
  SourceArguments flat;
  for (std::size_t index = first; index < arguments.size(); ++index) {
    if (const auto* list = arguments[index].as<SourceArguments>()) {
      const SourceArguments elements = flatten(*list);
      flat.insert(flat.end(), elements.begin(), elements.end());
    } else {
      flat.push_back(arguments[index]);
    }
  }
  return flat;
}

void mark_wanted_results(SourceGraph& graph) {
  std::unordered_set<std::string_view> read;
  const auto note = [&](const Reference& reference) { read.insert(reference.name); };
  for_each_reference(graph.outputs, note);
  for (const SourceNode& node : graph.nodes) {
    for_each_reference(node.arguments, note);
  }
  for (SourceNode& node : graph.nodes) {
    node.wanted.clear();
    for (const SourceArgument& result : node.results) {
      const auto* reference = result.as<Reference>();
      node.wanted.push_back(reference != nullptr && read.contains(reference->name));
    }
  }
}

std::string refusal_to_write(const std::string& path) {
  return fmt::format(
      "the model writes to its own {}, but a compiled model keeps no state between runs; call "
      "model.eval() before exporting, or make the state an input and an output",
      quote(path));
}

}  // namespace mxc::from_torch
