// Protobuf lets a message's fields come in any order. So its library encodes all but the weights,
// and each of those follows as a field whose length is known before its bytes are.
#include "frontends/onnx/write/serializer.h"

#include <onnx/onnx_pb.h>

#include <algorithm>
#include <array>

#include "frontends/onnx/source.h"

namespace mxc::to_onnx {
namespace {

// Readers can map a weight that starts on a page.
constexpr std::uint64_t kDataAlignment = 4096;

// The oldest version of the file format for an opset, which the most runtimes read.
std::int64_t ir_version(std::int64_t opset) {
  constexpr std::int64_t kOldestVersion = 7;
  constexpr auto kFirstOpsetsOfLaterVersions =
      std::to_array<std::int64_t>({15, 19, 21, 23, 24, 25});
  return kOldestVersion + std::ranges::count_if(kFirstOpsetsOfLaterVersions,
                                                [&](std::int64_t first) { return first <= opset; });
}

std::int32_t type_code(DType dtype) {
  return static_cast<std::int32_t>(from_onnx::element_type_code(dtype));
}

void encode(const TargetModel& model, const TargetGraph& graph, onnx::GraphProto& proto);

void encode(const TargetModel& model, const Port& port, onnx::ValueInfoProto& proto) {
  proto.set_name(model.wire_names[port.wire.id]);
  onnx::TypeProto::Tensor& type = *proto.mutable_type()->mutable_tensor_type();
  type.set_elem_type(type_code(port.wire.dtype));
  onnx::TensorShapeProto& shape = *type.mutable_shape();
  for (const Dim& dim : port.shape) {
    if (dim.is_constant()) {
      shape.add_dim()->set_dim_value(dim.value());
    } else {
      shape.add_dim()->set_dim_param(dim.symbol() != nullptr ? dim.symbol()->name : format_as(dim));
    }
  }
}

void encode(const TargetModel& model, const Setting& setting, onnx::AttributeProto& proto) {
  if (const auto* integer = std::get_if<std::int64_t>(&setting)) {
    proto.set_type(onnx::AttributeProto::INT);
    proto.set_i(*integer);
  } else if (const auto* real = std::get_if<float>(&setting)) {
    proto.set_type(onnx::AttributeProto::FLOAT);
    proto.set_f(*real);
  } else if (const auto* word = std::get_if<std::string>(&setting)) {
    proto.set_type(onnx::AttributeProto::STRING);
    proto.set_s(*word);
  } else if (const auto* integers = std::get_if<Extents>(&setting)) {
    proto.set_type(onnx::AttributeProto::INTS);
    proto.mutable_ints()->Add(integers->begin(), integers->end());
  } else {
    proto.set_type(onnx::AttributeProto::GRAPH);
    encode(model, *std::get<Subgraph>(setting), *proto.mutable_g());
  }
}

void encode(const TargetModel& model, const TargetNode& node, onnx::NodeProto& proto) {
  proto.set_name(node.name);
  proto.set_op_type(node.op);
  for (const Wire& input : node.inputs) {
    proto.add_input(model.wire_names[input.id]);
  }
  for (const Wire& output : node.outputs) {
    proto.add_output(model.wire_names[output.id]);
  }
  for (const auto& [name, setting] : node.settings) {
    onnx::AttributeProto& attribute = *proto.add_attribute();
    attribute.set_name(name);
    encode(model, setting, attribute);
  }
}

void encode(const TargetModel& model, const TargetGraph& graph, onnx::GraphProto& proto) {
  proto.set_name(graph.name);
  for (const Port& input : graph.inputs) {
    encode(model, input, *proto.add_input());
  }
  for (const TargetNode& node : graph.nodes) {
    encode(model, node, *proto.add_node());
  }
  for (const Port& output : graph.outputs) {
    encode(model, output, *proto.add_output());
  }
}

std::string encode_without_graph(const TargetModel& model) {
  onnx::ModelProto proto;
  proto.set_ir_version(ir_version(model.opset));
  proto.add_opset_import()->set_version(model.opset);
  proto.set_producer_name("mxc");
  proto.set_producer_version(model.producer_version);
  proto.set_doc_string(model.description);
  for (const auto& [key, value] : model.metadata) {
    onnx::StringStringEntryProto& entry = *proto.add_metadata_props();
    entry.set_key(key);
    entry.set_value(value);
  }
  return proto.SerializeAsString();
}

// The tag and the length that go in front of a message or of bytes.
std::string field_start(std::uint64_t field, std::uint64_t length) {
  constexpr std::uint64_t kLengthDelimited = 2;
  std::string bytes;
  for (std::uint64_t number : {(field << 3U) | kLengthDelimited, length}) {
    for (; number >= 0x80U; number >>= 7U) {
      bytes += static_cast<char>(number | 0x80U);
    }
    bytes += static_cast<char>(number);
  }
  return bytes;
}

// A stretch of a file: bytes, and then those of a weight, if there is one.
struct Piece {
  std::uint64_t size() const {
    return bytes.size() + (weight != nullptr ? weight->byte_size() : 0);
  }

  std::string bytes;
  const Constant* weight = nullptr;
};

class FilePlan {
 public:
  std::uint64_t size() const { return size_; }

  void append(Piece piece) {
    size_ += piece.size();
    pieces_.push_back(std::move(piece));
  }

  void write(const ByteSink& sink) const {
    for (const Piece& piece : pieces_) {
      sink(std::as_bytes(std::span(piece.bytes)));
      if (piece.weight != nullptr) {
        const Tensor tensor = piece.weight->load();
        sink(tensor.bytes());
        tensor.release_pages();
      }
    }
  }

 private:
  std::vector<Piece> pieces_;
  std::uint64_t size_ = 0;
};

struct Plan {
  FilePlan graph;
  FilePlan data;
};

void store_outside(const Constant& weight, const std::string& data_name, FilePlan& data,
                   onnx::TensorProto& proto) {
  const std::uint64_t padding = (kDataAlignment - (data.size() % kDataAlignment)) % kDataAlignment;
  proto.set_data_location(onnx::TensorProto::EXTERNAL);
  for (const auto& [key, value] : {std::pair("location", data_name),
                                   std::pair("offset", std::to_string(data.size() + padding)),
                                   std::pair("length", std::to_string(weight.byte_size()))}) {
    onnx::StringStringEntryProto& entry = *proto.add_external_data();
    entry.set_key(key);
    entry.set_value(value);
  }
  data.append({.bytes = std::string(padding, '\0'), .weight = &weight});
}

// With a `data_name`, the large weights go there. Small ones stay, as shape inference reads them.
Plan make_plan(const TargetModel& model, const std::string* data_name) {
  Plan plan;
  onnx::GraphProto graph;
  encode(model, model.graph, graph);
  plan.graph.append({.bytes = graph.SerializeAsString()});
  for (const auto& [wire, weight] : model.initializers) {
    onnx::TensorProto proto;
    proto.set_name(model.wire_names[wire.id]);
    proto.set_data_type(type_code(wire.dtype));
    proto.mutable_dims()->Add(weight.shape().begin(), weight.shape().end());
    Piece piece;
    if (data_name != nullptr && !weight.is_small()) {
      store_outside(weight, *data_name, plan.data, proto);
    } else {
      piece = {.bytes = field_start(onnx::TensorProto::kRawDataFieldNumber, weight.byte_size()),
               .weight = &weight};
    }
    piece.bytes.insert(0, proto.SerializeAsString());
    piece.bytes.insert(0, field_start(onnx::GraphProto::kInitializerFieldNumber, piece.size()));
    plan.graph.append(std::move(piece));
  }
  return plan;
}

}  // namespace

void serialize(const TargetModel& model, const OnnxDestination& destination,
               std::uint64_t largest_model) {
  const auto front_of = [&](const Plan& plan) {
    return encode_without_graph(model) +
           field_start(onnx::ModelProto::kGraphFieldNumber, plan.graph.size());
  };
  Plan plan = make_plan(model, nullptr);
  if (front_of(plan).size() + plan.graph.size() >
      std::min(largest_model, OnnxExportOptions::kLargestProtobuf)) {
    plan = make_plan(model, &destination.data_name);
  }
  const auto write_model = [&](const Plan& chosen, const ByteSink& sink) {
    const std::string front = front_of(chosen);
    sink(std::as_bytes(std::span(front)));
    chosen.graph.write(sink);
  };
  require(front_of(plan).size() + plan.graph.size() <= OnnxExportOptions::kLargestProtobuf,
          "the graph takes more than 2 GB even without its weights");
  if (plan.data.size() > 0) {
    plan.data.write(destination.open_data());
    if (destination.open_twin) {
      write_model(make_plan(model, &destination.twin_data_name), destination.open_twin());
    }
  }
  write_model(plan, destination.model);
}

}  // namespace mxc::to_onnx
