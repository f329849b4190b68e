#include "frontends/onnx/file/reader.h"

#include <optional>
#include <string>
#include <utility>

#include "frontends/onnx/file/op_census.h"
#include "frontends/onnx/file/other_formats.h"
#include "frontends/onnx/file/tensor_reader.h"
#include "frontends/onnx/file/wire.h"
#include "frontends/onnx/graph/order.h"

namespace mxc::from_onnx {
namespace {

template <typename T>
using Repeated = google::protobuf::RepeatedPtrField<T>;

[[noreturn]] void refuse_file(const MappedFile& file, Parsed parsed) {
  const std::string_view contents = file.text();
  require(!contents.empty(), "the file is empty");
  if (const auto format = identify_other_format(contents)) {
    fail("this is not an ONNX model but {}", *format);
  }
  // Writers put the fields in order, and the first is a number: the version of the format.
  const bool starts_as_model = contents.front() == onnx::ModelProto::kIrVersionFieldNumber << 3;
  require(starts_as_model, "this is not an ONNX model");
  require(parsed != Parsed::kCutShort,
          "the file is cut short (truncated after {} bytes); download or export it again",
          contents.size());
  require(parsed != Parsed::kMalformed, "the file is damaged, or is not an ONNX model");
  fail("the file holds no graph: it is cut short, or is not an ONNX model");
}

std::optional<std::int64_t> standard_opset(const Repeated<onnx::OperatorSetIdProto>& imports) {
  std::optional<std::int64_t> opset;
  for (const onnx::OperatorSetIdProto& entry : imports) {
    if (is_standard_domain(entry.domain())) {
      require(opset.value_or(entry.version()) == entry.version(),
              "two versions of the standard opset are imported");
      require(entry.version() >= kOldestOpset && entry.version() <= kNewestOpset,
              "opset {} is not supported; export or convert the model to one from {} to {}",
              entry.version(), kOldestOpset, kNewestOpset);
      opset = entry.version();
    }
  }
  return opset;
}

Names names_of(const Repeated<onnx::ValueInfoProto>& values) {
  Names names;
  for (const onnx::ValueInfoProto& value : values) {
    names.push_back(value.name());
  }
  return names;
}

DeclaredInput read_input(const onnx::ValueInfoProto& value) {
  require(value.type().has_tensor_type(), "only tensors are supported as inputs");
  const onnx::TypeProto::Tensor& type = value.type().tensor_type();
  require(type.has_shape(), "its number of axes is not declared");
  require(type.shape().dim_size() <= kMaxRank, "it has {} axes; the limit is {}",
          type.shape().dim_size(), kMaxRank);
  DeclaredInput input{.name = value.name(), .dtype = to_dtype(type.elem_type())};
  for (const onnx::TensorShapeProto::Dimension& dim : type.shape().dim()) {
    if (dim.has_dim_value() && dim.dim_value() >= 0) {
      input.shape.emplace_back(dim.dim_value());
    } else {
      input.shape.emplace_back(dim.dim_param());
    }
  }
  return input;
}

std::optional<DType> read_output_dtype(const onnx::ValueInfoProto& value) {
  require(
      value.type().has_tensor_type() || value.type().value_case() == onnx::TypeProto::VALUE_NOT_SET,
      "only tensors are supported as outputs");
  const int code = value.type().tensor_type().elem_type();
  return code == onnx::TensorProto::UNDEFINED ? std::nullopt : std::optional(to_dtype(code));
}

class GraphReader {
 public:
  explicit GraphReader(TensorReader& tensors) : tensors_(&tensors) {}

  SourceGraph read(const onnx::GraphProto& proto) {
    require(proto.sparse_initializer().empty(), "sparse initializers are not supported");
    SourceGraph graph{.inputs = names_of(proto.input()), .outputs = names_of(proto.output())};
    for (const onnx::TensorProto& tensor : proto.initializer()) {
      with_context(
          [&] { return "initializer " + quote(tensor.name()); },
          [&] {
            graph.initializers.push_back({.name = tensor.name(), .value = tensors_->read(tensor)});
          });
    }
    add_nodes(graph, proto.node());
    return graph;
  }

  SourceFunction read(const onnx::FunctionProto& proto, std::int64_t model_opset) {
    SourceFunction function{.body = {.inputs = {proto.input().begin(), proto.input().end()},
                                     .outputs = {proto.output().begin(), proto.output().end()}},
                            .defaults = read(proto.attribute_proto()),
                            .opset = standard_opset(proto.opset_import()).value_or(model_opset)};
    add_nodes(function.body, proto.node());
    return function;
  }

 private:
  void add_nodes(SourceGraph& graph, const Repeated<onnx::NodeProto>& nodes) {
    for (const onnx::NodeProto& proto : nodes) {
      SourceNode node{.name = node_name(proto),
                      .op = op_name(proto),
                      .inputs = {proto.input().begin(), proto.input().end()},
                      .outputs = {proto.output().begin(), proto.output().end()}};
      node.attributes =
          with_context([&] { return describe(node); }, [&] { return read(proto.attribute()); });
      graph.nodes.push_back(std::move(node));
    }
    put_in_order(graph);
  }

  SourceAttributes read(const Repeated<onnx::AttributeProto>& protos) {
    SourceAttributes attributes;
    for (const onnx::AttributeProto& proto : protos) {
      with_context([&] { return "attribute " + quote(proto.name()); },
                   [&] {
                     require(attributes.emplace(proto.name(), read(proto)).second,
                             "it is given twice");
                   });
    }
    return attributes;
  }

  SourceAttribute read(const onnx::AttributeProto& proto) {
    if (!proto.ref_attr_name().empty()) {
      return AttributeReference{proto.ref_attr_name()};
    }
    switch (proto.type()) {
      case onnx::AttributeProto::INT:
        return proto.i();
      case onnx::AttributeProto::FLOAT:
        return double{proto.f()};
      case onnx::AttributeProto::STRING:
        return proto.s();
      case onnx::AttributeProto::INTS:
        return Integers(proto.ints().begin(), proto.ints().end());
      case onnx::AttributeProto::FLOATS:
        return Reals(proto.floats().begin(), proto.floats().end());
      case onnx::AttributeProto::STRINGS:
        return Names(proto.strings().begin(), proto.strings().end());
      case onnx::AttributeProto::TENSOR:
        return tensors_->read(proto.t());
      case onnx::AttributeProto::GRAPH:
        return std::make_shared<const SourceGraph>(read(proto.g()));
      default:
        return std::monostate{};
    }
  }

  TensorReader* tensors_;
};

void read_interface(const onnx::GraphProto& graph, SourceModel& model) {
  require(!graph.output().empty(), "the model has no outputs");
  for (const onnx::ValueInfoProto& value : graph.input()) {
    model.inputs.push_back(with_context([&] { return "input " + quote(value.name()); },
                                        [&] { return read_input(value); }));
  }
  for (const onnx::ValueInfoProto& value : graph.output()) {
    model.output_dtypes.push_back(with_context([&] { return "output " + quote(value.name()); },
                                               [&] { return read_output_dtype(value); }));
  }
}

}  // namespace

SourceModel read_model(const std::shared_ptr<const MappedFile>& file, const OpFilter& is_supported,
                       const DataPaths& data_paths) {
  onnx::ModelProto proto;
  if (const Parsed parsed = parse_in_place(*file, proto);
      parsed != Parsed::kWhole || !proto.has_graph()) {
    refuse_file(*file, parsed);
  }
  require_supported_ops(proto, is_supported);
  const std::optional<std::int64_t> opset = standard_opset(proto.opset_import());
  if (!opset) {
    fail("the model does not say which opset it uses; the file may be cut short");
  }

  TensorReader tensors(file, data_paths);
  GraphReader reader(tensors);
  SourceModel model{.graph = reader.read(proto.graph()), .opset = *opset};
  read_interface(proto.graph(), model);
  for (const onnx::FunctionProto& function : proto.functions()) {
    with_context(
        [&] { return "function " + quote(op_name(function)); },
        [&] {
          require(model.functions.emplace(op_name(function), reader.read(function, *opset)).second,
                  "it is defined twice");
        });
  }
  for (const onnx::StringStringEntryProto& entry : proto.metadata_props()) {
    model.metadata[entry.key()] = entry.value();
  }
  model.data_files = tensors.data_files().opened();
  // Reading a tensor's header also brings in the pages around it.
  file->release(file->bytes());
  return model;
}

SourceGraph read_function_body(const onnx::FunctionProto& function) {
  TensorReader tensors;
  return GraphReader(tensors).read(function, kNewestOpset).body;
}

OnnxTensor read_tensor(const std::shared_ptr<const MappedFile>& file) {
  require(!file->bytes().empty(), "the file is empty");
  onnx::TensorProto proto;
  const Parsed parsed = parse_in_place(*file, proto);
  require(parsed != Parsed::kCutShort, "the file is cut short, or is not an ONNX tensor");
  require(parsed == Parsed::kWhole && proto.has_data_type(), "this is not an ONNX tensor");
  return {.name = proto.name(), .tensor = TensorReader(file).read(proto).load()};
}

}  // namespace mxc::from_onnx
