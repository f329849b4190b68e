// An exported program as its archive has it, free of JSON.
#pragma once

#include <functional>
#include <map>
#include <memory>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "frontends/torch/ops/scalar.h"
#include "ir/constant.h"

namespace mxc::from_torch {

using Names = std::vector<std::string>;

// What PyTorch knew of a tensor. The sizes are integers or sympy expressions, as text.
struct TensorRecord {
  DType dtype = DType::kF32;
  Names sizes;
  Names strides;
  std::string offset;
  std::string device;
};

// A value of a graph: a tensor, or else a symbolic number.
struct Reference {
  std::string name;
  std::shared_ptr<const TensorRecord> tensor;
  std::string expression;  // Of a symbolic int.
};

// Stands for what mxc cannot represent, so that only a node that is translated is refused for it.
struct Unsupported {
  std::string what;
};

struct SourceGraph;
struct Program;

struct SourceArgument {
  using List = std::vector<SourceArgument>;
  using Subgraph = std::shared_ptr<SourceGraph>;

  template <typename T>
  const T* as() const {
    return std::get_if<T>(&value);
  }

  std::string name;  // In the op's schema, or in the signature of a program or module.
  std::variant<std::monostate, Reference, Scalar, std::string, DType, List, Subgraph, Unsupported>
      value;
};
using SourceArguments = SourceArgument::List;

// One call of a module. The same module's later calls are "head@1", "head@2" and so on.
struct ModuleCall {
  std::string path;
  std::string call;
};

struct SourceNode {
  // The path of the innermost module, and the node's name: "encoder.0/linear".
  std::string origin() const;

  std::string name;
  std::string op;  // As in "aten.add.Tensor", "higher_order.cond" or "_operator.mul".
  SourceArguments arguments;
  SourceArguments results;          // With their lists flattened.
  std::vector<bool> wanted;         // For each result, whether anything reads it.
  std::vector<ModuleCall> modules;  // From the outermost in, without the root.
  std::string source_line;          // As in "model.py:12: if x.sum() > 0:", if it was recorded.
  bool tests_truth = false;         // Whether Python's bool() made it.
  // If set, the node is a call of this program, which --replace put in place of a module.
  std::shared_ptr<const Program> replacement;
  bool may_resize = false;  // Whether the replacement's results may have other sizes.
};

struct SourceGraph {
  SourceArguments inputs;
  std::vector<SourceNode> nodes;
  SourceArguments outputs;
};

// A parameter, a buffer or a constant tensor.
struct Weight {
  std::string path;  // As in "head.0.weight".
  Constant value;
};

// The arguments and results of a module's call. Only keyword arguments have names.
struct CallSignature {
  SourceArguments inputs;
  SourceArguments outputs;
};

struct Program {
  SourceGraph graph;  // Its inputs and outputs are the user's, and have the names that mxc shows.
  std::map<std::string, Weight, std::less<>> weights;  // By their names in the graph.
  SymbolRanges ranges;                                 // Of sympy's symbols and expressions.
  Names guards;                                        // Python expressions about the inputs.
  std::map<std::string, CallSignature, std::less<>> signatures;  // By ModuleCall::call.
  std::string torch_version;
};

// "aten.add" for "aten.add.Tensor".
std::string_view without_overload(std::string_view op);

// Visits the references in `arguments` and their lists. Subgraphs have names of their own.
void for_each_reference(const SourceArguments& arguments,
                        const std::function<void(const Reference&)>& visit);

// Visits each node, those of subgraphs and replacements too.
void for_each_node(const SourceGraph& graph, const std::function<void(const SourceNode&)>& visit);

// The arguments from `first` on, with their lists flattened.
SourceArguments flatten(const SourceArguments& arguments, std::size_t first = 0);

// Sets SourceNode::wanted.
void mark_wanted_results(SourceGraph& graph);

// The output that gives what a program has written into one of its inputs.
inline std::string updated_name(const std::string& input) { return input + "_updated"; }

// Why a program cannot write to the weight at this path.
std::string refusal_to_write(const std::string& path);

}  // namespace mxc::from_torch
