#include "frontends/onnx/graph/translator.h"

#include <string_view>
#include <unordered_map>
#include <utility>

#include "frontends/onnx/ops/added.h"
#include "frontends/onnx/ops/table.h"
#include "ir/ops/op_set.h"
#include "ir/ops/source.h"
#include "ir/support/limits.h"

namespace mxc::from_onnx {
namespace {

// The model's graph, or one call of a function.
struct Frame {
  std::int64_t opset = 0;
  std::string prefix;  // Goes in front of the nodes' names; blank for the model's graph.
  SourceAttributes arguments;
};

// The values of one graph. A subgraph also sees those of the graphs around it.
struct Scope {
  const Operand& lookup(std::string_view name) const {
    for (const Scope* scope = this; scope != nullptr; scope = scope->outer) {
      if (const auto found = scope->values.find(name); found != scope->values.end()) {
        return found->second;
      }
    }
    fail("the value {} is not defined", quote(name));
  }

  const Frame* frame = nullptr;
  const Scope* outer = nullptr;
  int nesting = 0;
  std::unordered_map<std::string_view, Operand> values;
};

Operands look_up_inputs(Block& block, const SourceNode& node, const Scope& scope) {
  Operands inputs;
  for (const std::string& name : node.inputs) {
    const Operand input = name.empty() ? Operand() : scope.lookup(name);
    inputs.push_back(is_tensor(input) ? block.refresh(as_tensor(input)) : input);
  }
  return inputs;
}

// A reference to an attribute that the call lacks is no attribute.
SourceAttributes resolve_attributes(const SourceNode& node, const Frame& frame) {
  SourceAttributes resolved;
  for (const auto& [name, attribute] : node.attributes) {
    const auto* reference = std::get_if<AttributeReference>(&attribute);
    if (reference == nullptr || frame.prefix.empty()) {
      resolved.emplace(name, attribute);
    } else if (const auto given = frame.arguments.find(reference->name);
               given != frame.arguments.end()) {
      require(!std::holds_alternative<Subgraph>(given->second),
              "passing a graph to a function is not supported");
      resolved.emplace(name, given->second);
    }
  }
  return resolved;
}

Operands run_converter(const Converter& converter, Call& call) {
  try {
    if (converter.convert == nullptr) {
      return converter.convert_operands(call);
    }
    const Values results = converter.convert(call);
    return converter.makes == Makes::kSequence ? Operands{Operand(results)} : as_operands(results);
  } catch (const UnfixedSize& error) {
    if (!call.block().is_computed(error.size())) {
      throw;
    }
    call.block().want_inputs_behind(error.size());
    fail("{} must be known when compiling, but it is computed when the model runs",
         error.subject());
  }
}

class Translator {
 public:
  explicit Translator(const SourceModel& model) : model_(&model) {}

  // The graph's inputs are in `scope` already, and take the place of their initializers.
  Operands translate_graph(Block& block, const SourceGraph& graph, Scope scope) {
    limits::kCallDepth.check(scope.nesting);
    inlined_nodes_.add(scope.nesting > 0 ? std::ssize(graph.nodes) + 1 : 0);
    Builder& builder = block.builder();
    const Origin outer_origin = builder.origin();
    for (const Initializer& initializer : graph.initializers) {
      if (!scope.values.contains(initializer.name)) {
        builder.set_origin(Origin(initializer.name));
        scope.values.emplace(initializer.name, ops::constant(builder, initializer.value));
      }
    }
    for (const SourceNode& node : graph.nodes) {
      builder.set_origin(Origin(scope.frame->prefix + node.name));
      with_context([&] { return describe(node); }, [&] { translate_node(block, node, scope); });
    }
    builder.set_origin(outer_origin);
    Operands results;
    for (const std::string& name : graph.outputs) {
      results.push_back(with_context([&] { return "output " + quote(name); },
                                     [&] { return scope.lookup(name); }));
    }
    return results;
  }

 private:
  void translate_node(Block& block, const SourceNode& node, Scope& scope) {
    const auto function = model_->functions.find(node.op);
    Operands outputs = function == model_->functions.end()
                           ? convert(block, node, scope)
                           : inline_function(block, node, function->second, scope);
    for (std::size_t index = 0; index < node.outputs.size(); ++index) {
      if (const std::string& name = node.outputs[index]; !name.empty()) {
        if (index >= outputs.size()) {
          fail("output {} ({}) is not supported", index, quote(name));
        }
        scope.values.emplace(name, std::move(outputs[index]));
      }
    }
  }

  Operands convert(Block& block, const SourceNode& node, const Scope& scope) {
    const auto translate_subgraph = [&](Block& target, const SourceGraph& graph, Operands inputs) {
      require(graph.inputs.size() == inputs.size(), "its subgraph must have {} inputs, not {}",
              inputs.size(), graph.inputs.size());
      return translate_body(target, graph, std::move(inputs),
                            {.frame = scope.frame, .outer = &scope, .nesting = scope.nesting + 1});
    };
    const Converter* converter = find_converter(node.op);
    const Op* added = converter == nullptr ? ops::find_by_onnx_name(node.op) : nullptr;
    invariant(converter != nullptr || added != nullptr, "an unsupported op was not reported");
    Call call(block, scope.frame->opset, look_up_inputs(block, node, scope), node.outputs,
              resolve_attributes(node, *scope.frame), translate_subgraph);
    const Operands results = converter != nullptr ? run_converter(*converter, call)
                                                  : as_operands(convert_added_op(*added, call));
    call.require_all_read();
    return results;
  }

  Operands inline_function(Block& block, const SourceNode& node, const SourceFunction& function,
                           const Scope& caller) {
    const SourceGraph& body = function.body;
    Frame frame{.opset = function.opset,
                .prefix = caller.frame->prefix + node.name + "/",
                .arguments = resolve_attributes(node, *caller.frame)};
    frame.arguments.insert(function.defaults.begin(), function.defaults.end());

    Operands inputs = look_up_inputs(block, node, caller);
    require(inputs.size() <= body.inputs.size(), "it has {} inputs, but the function takes {}",
            inputs.size(), body.inputs.size());
    inputs.resize(body.inputs.size());
    return translate_body(block, body, std::move(inputs),
                          {.frame = &frame, .nesting = caller.nesting + 1});
  }

  Operands translate_body(Block& block, const SourceGraph& body, Operands inputs, Scope scope) {
    for (std::size_t index = 0; index < inputs.size(); ++index) {
      scope.values.emplace(body.inputs[index], std::move(inputs[index]));
    }
    return translate_graph(block, body, std::move(scope));
  }

  const SourceModel* model_;
  // Functions are inlined and subgraphs may be translated several times, so a small file can stand
  // for an endless or enormous graph.
  limits::Tally inlined_nodes_{limits::kInlinedNodes};
};

}  // namespace

void translate(const SourceModel& model, const Names& input_names, const InputValues& fixed,
               Graph& graph, std::set<std::size_t>& wanted) {
  Block block(graph, wanted);
  const Frame frame{.opset = model.opset};
  Scope scope{.frame = &frame};
  for (std::size_t index = 0; index < input_names.size(); ++index) {
    const auto value = fixed.find(index);
    block.builder().set_origin(Origin(input_names[index]));
    scope.values.emplace(input_names[index], value != fixed.end()
                                                 ? ops::constant(block.builder(), value->second)
                                                 : graph.arguments()[index]);
  }
  const Operands outputs = Translator(model).translate_graph(block, model.graph, std::move(scope));
  Values results;
  for (std::size_t index = 0; index < outputs.size(); ++index) {
    const std::string name = "output " + quote(model.graph.outputs[index]);
    results.push_back(with_context([&]() -> const std::string& { return name; },
                                   [&] { return as_tensor(outputs[index]); }));
    const DType dtype = results.back()->dtype();
    const DType declared = model.output_dtypes[index].value_or(dtype);
    require(dtype == declared, "{} is declared as {}, but the graph computes {}", name, declared,
            dtype);
  }
  block.finish(results);
}

}  // namespace mxc::from_onnx
