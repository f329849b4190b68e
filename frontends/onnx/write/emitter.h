// Adds nodes and initializers to a model.
#pragma once

#include <functional>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <tuple>
#include <vector>

#include "frontends/onnx/write/model.h"
#include "frontends/onnx/write/names.h"

namespace mxc::to_onnx {

// Asking twice for the same node or constant gives the same wires, so callers need not remember
// what they have computed. A node that the opset lacks raises an Error.
class Emitter {
 public:
  // No other wire gets one of `port_names`.
  Emitter(TargetModel& model, const std::vector<std::string>& port_names);

  std::int64_t opset() const { return model_->opset; }
  // Names the nodes that are made from now on.
  void set_origin(Origin origin) { origin_ = std::move(origin); }

  Wire input(const std::string& name, const TensorType& type);
  // An input of the subgraph that is being written.
  Wire argument(const TensorType& type);
  Wire constant(const Constant& value);
  Wire scalar(DType dtype, double value);
  // An i64 vector.
  Wire integers(const Extents& values);
  // Zeros of the owner's type, which no other owner is given.
  Wire zeros_owned_by(Wire owner, const Extents& shape);

  // A node with one output, which by default has the type of the data: the first input, but for a
  // Where. Data of a type that the op does not take goes through a wider one.
  Wire apply(const std::string& op, Wires inputs, const Settings& settings = {},
             std::optional<DType> dtype = std::nullopt);
  // A node that takes its inputs as they are.
  Wires add_node(const std::string& op, Wires inputs, const Settings& settings,
                 const std::vector<DType>& dtypes);
  // Returns `x` itself if it has that type.
  Wire cast(Wire x, DType dtype);

  // A graph of the nodes that `body` adds, with the outputs that it returns.
  Subgraph subgraph(const std::function<std::vector<Port>()>& body);
  // Completes the model's graph.
  void finish(const std::vector<Port>& outputs, const std::vector<std::string>& names);

 private:
  struct Scope {
    TargetGraph graph;
    std::map<std::tuple<std::string, Wires, Settings>, Wires> results;
    std::set<Wire> free_results;  // Those of its nodes that are not yet outputs of the graph.
  };

  Wire add_wire(std::string name, DType dtype);
  Wire add_initializer(const Constant& value);
  Wires append(const std::string& op, const Wires& inputs, const Settings& settings,
               const std::vector<DType>& dtypes);
  DType computing_type(const std::string& op, std::size_t input, DType dtype) const;
  // Each output of a graph must be a result of its own.
  Wire claim(Wire wire);

  TargetModel* model_;
  Origin origin_;
  NamePool node_names_;
  NamePool wire_names_;
  std::vector<Scope> scopes_{1};
  std::map<const void*, Wire> large_constants_;
  std::map<std::tuple<DType, Extents, std::vector<std::byte>>, Wire> small_constants_;
  std::map<std::pair<Wire, Extents>, Wire> owned_zeros_;
};

}  // namespace mxc::to_onnx
