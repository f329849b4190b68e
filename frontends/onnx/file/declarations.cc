#include "frontends/onnx/file/declarations.h"

#include "frontends/onnx/file/wire.h"

namespace mxc::from_onnx {
namespace {

DeclaredValue read_value(const onnx::TypeProto::Tensor& type) {
  DeclaredValue value{.element_type = type.elem_type()};
  if (!type.has_shape()) {
    return value;
  }
  std::vector<DeclaredDim>& shape = value.shape.emplace();
  for (const onnx::TensorShapeProto::Dimension& dim : type.shape().dim()) {
    if (dim.has_dim_value() && dim.dim_value() >= 0) {
      shape.emplace_back(dim.dim_value());
    } else {
      shape.emplace_back(dim.dim_param());
    }
  }
  return value;
}

template <typename Protos>
std::map<std::string, DeclaredValue> read_values(const Protos& protos) {
  std::map<std::string, DeclaredValue> values;
  for (const onnx::ValueInfoProto& proto : protos) {
    values.emplace(proto.name(), read_value(proto.type().tensor_type()));
  }
  return values;
}

}  // namespace

Declarations read_declarations(const MappedFile& file) {
  onnx::ModelProto model;
  if (parse_in_place(file, model) != Parsed::kWhole) {
    return {};
  }
  const onnx::GraphProto& graph = model.graph();
  return {
      .inputs = read_values(graph.input()),
      .outputs = read_values(graph.output()),
      .producer_name = model.producer_name(),
      .domain = model.domain(),
      .description = model.doc_string(),
      .graph_name = graph.name(),
      .graph_description = graph.doc_string(),
      .version = model.has_model_version() ? std::optional(model.model_version()) : std::nullopt};
}

}  // namespace mxc::from_onnx
