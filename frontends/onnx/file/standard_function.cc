#include "frontends/onnx/file/standard_function.h"

#include <onnx/defs/attr_proto_util.h>
#include <onnx/defs/schema.h>

#include <map>
#include <type_traits>

#include "frontends/onnx/file/reader.h"

namespace mxc::from_onnx {
namespace {

using Arguments = std::map<std::string, onnx::AttributeProto>;

std::optional<onnx::AttributeProto> given_attribute(const StandardCall& call,
                                                    const onnx::OpSchema::Attribute& formal) {
  const auto read = [&]<typename T>(const T& example) -> std::optional<onnx::AttributeProto> {
    const SourceAttribute given = call.attribute(formal.name, example);
    if (!std::holds_alternative<T>(given)) {
      return std::nullopt;
    }
    using Stored = std::conditional_t<std::is_same_v<T, double>, float, T>;
    return onnx::MakeAttribute(formal.name, static_cast<Stored>(std::get<T>(given)));
  };
  switch (formal.type) {
    case onnx::AttributeProto::INT:
      return read(std::int64_t{});
    case onnx::AttributeProto::FLOAT:
      return read(0.0);
    case onnx::AttributeProto::STRING:
      return read(std::string());
    case onnx::AttributeProto::INTS:
      return read(Integers());
    default:
      return std::nullopt;  // It stays unread, and so is refused.
  }
}

Arguments arguments_of(const StandardCall& call, const onnx::OpSchema& schema) {
  Arguments arguments;
  for (const auto& [name, formal] : schema.attributes()) {
    if (const auto given = given_attribute(call, formal)) {
      arguments[name] = *given;
    } else if (formal.default_value.has_type()) {
      arguments[name] = formal.default_value;
    } else {
      require(!formal.required, "the attribute {} is missing", quote(name));
    }
  }
  return arguments;
}

onnx::TypeProto type_proto(const TensorType& type) {
  onnx::TypeProto proto;
  proto.mutable_tensor_type()->set_elem_type(static_cast<int>(element_type_code(type.dtype)));
  onnx::TensorShapeProto& shape = *proto.mutable_tensor_type()->mutable_shape();
  for (const Dim& dim : type.shape) {
    onnx::TensorShapeProto::Dimension& entry = *shape.add_dim();
    if (dim.is_constant()) {
      entry.set_dim_value(dim.value());
    }
  }
  return proto;
}

onnx::FunctionProto body_for(const StandardCall& call, const onnx::OpSchema& schema,
                             const Arguments& arguments) {
  onnx::NodeProto node;
  node.set_op_type(call.op);
  std::vector<onnx::TypeProto> types;
  for (const std::optional<TensorType>& input : call.inputs) {
    node.add_input(input ? "input" : "");
    types.push_back(input ? type_proto(*input) : onnx::TypeProto());
  }
  for (const bool is_wanted : call.wanted_outputs) {
    node.add_output(is_wanted ? "output" : "");
  }
  for (const auto& [name, attribute] : arguments) {
    *node.add_attribute() = attribute;
  }
  onnx::FunctionProto body;
  try {
    schema.Verify(node);
    const int opset = static_cast<int>(call.opset);
    if (schema.HasContextDependentFunction()) {
      if (!schema.BuildContextDependentFunction(onnx::FunctionBodyBuildContextImpl(node, types),
                                                body, opset)) {
        body.Clear();
      }
    } else if (const onnx::FunctionProto* fixed = schema.GetFunction(opset)) {
      body = *fixed;
    }
  } catch (const std::exception& error) {
    fail("the ONNX library refuses it: {}", quote(error.what()));
  }
  require(body.node_size() > 0, "this form is not supported at opset {}: ONNX gives it no body",
          call.opset);
  return body;
}

// Names the nodes, and fills in their references. One to an absent attribute is no attribute.
void instantiate(google::protobuf::RepeatedPtrField<onnx::NodeProto>& nodes,
                 const std::string& name, const Arguments& arguments) {
  for (onnx::NodeProto& node : nodes) {
    node.set_name(name);
    google::protobuf::RepeatedPtrField<onnx::AttributeProto> formals;
    formals.Swap(node.mutable_attribute());
    for (onnx::AttributeProto& formal : formals) {
      if (formal.has_g()) {
        instantiate(*formal.mutable_g()->mutable_node(), name, arguments);
      }
      if (formal.ref_attr_name().empty()) {
        *node.add_attribute() = formal;
      } else if (const auto given = arguments.find(formal.ref_attr_name());
                 given != arguments.end()) {
        (*node.add_attribute() = given->second).set_name(formal.name());
      }
    }
  }
}

}  // namespace

SourceGraph read_standard_function(const StandardCall& call) {
  const onnx::OpSchema* schema =
      onnx::OpSchemaRegistry::Schema(call.op, static_cast<int>(call.opset));
  require(schema != nullptr, "it is not supported at opset {}", call.opset);
  const Arguments arguments = arguments_of(call, *schema);
  onnx::FunctionProto body = body_for(call, *schema, arguments);
  instantiate(*body.mutable_node(), call.name, arguments);
  // A body need not compute what is not wanted.
  const Names outputs(body.output().begin(), body.output().end());
  body.clear_output();
  for (std::size_t index = 0; index < call.wanted_outputs.size(); ++index) {
    body.add_output(outputs.at(call.wanted_outputs[index] ? index : 0));
  }
  return read_function_body(body);
}

}  // namespace mxc::from_onnx
