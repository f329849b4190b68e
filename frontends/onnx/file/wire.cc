#include "frontends/onnx/file/wire.h"

#include <cstring>
#include <limits>
#include <string>
#include <string_view>

#include "ir/support/error.h"
#include "ir/support/limits.h"

namespace mxc::from_onnx {
namespace {

using google::protobuf::FieldDescriptor;
using google::protobuf::Message;

enum class WireType : std::uint8_t { kVarint = 0, kFixed64 = 1, kBytes = 2, kFixed32 = 5 };

struct Field {
  int number = 0;
  WireType type = WireType::kVarint;
  std::string_view payload;
};

Parsed take_varint(std::string_view& bytes, std::uint64_t& value) {
  value = 0;
  for (unsigned shift = 0; shift < 64; shift += 7) {
    if (bytes.empty()) {
      return Parsed::kCutShort;
    }
    const auto byte = static_cast<std::uint8_t>(bytes.front());
    bytes.remove_prefix(1);
    value |= std::uint64_t{byte & 0x7fU} << shift;
    if (byte < 0x80U) {
      return Parsed::kWhole;
    }
  }
  return Parsed::kMalformed;
}

Parsed take_field(std::string_view& bytes, Field& field) {
  std::uint64_t tag = 0;
  if (const Parsed status = take_varint(bytes, tag); status != Parsed::kWhole) {
    return status;
  }
  if (tag > std::numeric_limits<std::uint32_t>::max()) {
    return Parsed::kMalformed;
  }
  field = {.number = static_cast<int>(tag >> 3U), .type = static_cast<WireType>(tag & 7U)};
  std::uint64_t size = 0;
  switch (field.type) {
    case WireType::kVarint:
      return take_varint(bytes, size);
    case WireType::kFixed64:
      size = sizeof(std::uint64_t);
      break;
    case WireType::kFixed32:
      size = sizeof(std::uint32_t);
      break;
    case WireType::kBytes:
      if (const Parsed status = take_varint(bytes, size); status != Parsed::kWhole) {
        return status;
      }
      break;
    default:
      return Parsed::kMalformed;
  }
  if (size > bytes.size()) {
    return Parsed::kCutShort;
  }
  field.payload = bytes.substr(0, size);
  bytes.remove_prefix(size);
  return Parsed::kWhole;
}

bool is_raw_data(const FieldDescriptor& field) {
  return field.containing_type() == onnx::TensorProto::descriptor() &&
         field.number() == onnx::TensorProto::kRawDataFieldNumber;
}

bool leads_to_tensors(const FieldDescriptor& field) {
  const auto* type = field.message_type();
  return type == onnx::GraphProto::descriptor() || type == onnx::FunctionProto::descriptor() ||
         type == onnx::NodeProto::descriptor() || type == onnx::AttributeProto::descriptor() ||
         type == onnx::TensorProto::descriptor();
}

// Walks the fields on the way to a `raw_data`, and hands each run of other fields to protobuf.
class Parser {
 public:
  explicit Parser(const MappedFile& file) : file_(file.text()) {}

  Parsed parse(Message& message) { return parse(message, file_, 0); }

 private:
  // `depth` counts the graphs around the fields. Every cycle of these messages leads through one.
  Parsed parse(Message& message, std::string_view bytes, int depth) {
    const char* run = bytes.data();
    const auto merge_run = [&](const char* end) {
      const std::string_view fields(run, end);
      return fields.empty() ||
             (fields.size() < std::numeric_limits<int>::max() && message.MergeFromString(fields));
    };
    while (!bytes.empty()) {
      const char* start = bytes.data();
      Field field;
      if (const Parsed status = take_field(bytes, field); status != Parsed::kWhole) {
        return status;
      }
      const FieldDescriptor* known = message.GetDescriptor()->FindFieldByNumber(field.number);
      if (known != nullptr && field.type == WireType::kBytes &&
          (is_raw_data(*known) || leads_to_tensors(*known))) {
        if (!merge_run(start) || !enter(message, *known, field.payload, depth)) {
          return Parsed::kMalformed;
        }
        run = bytes.data();
      }
    }
    return merge_run(bytes.data()) ? Parsed::kWhole : Parsed::kMalformed;
  }

  bool enter(Message& message, const FieldDescriptor& field, std::string_view payload, int depth) {
    const auto& reflection = *message.GetReflection();
    if (is_raw_data(field)) {
      const Place place{.offset = static_cast<std::uint64_t>(payload.data() - file_.data()),
                        .size = payload.size()};
      reflection.SetString(&message, &field,
                           std::string(reinterpret_cast<const char*>(&place), sizeof place));
      return true;
    }
    if (field.message_type() == onnx::NodeProto::descriptor()) {
      nodes_.add(1);
    } else if (field.message_type() == onnx::GraphProto::descriptor()) {
      limits::kSubgraphDepth.check(depth++);
    }
    Message* child = field.is_repeated() ? reflection.AddMessage(&message, &field)
                                         : reflection.MutableMessage(&message, &field);
    return parse(*child, payload, depth) == Parsed::kWhole;
  }

  std::string_view file_;
  limits::Tally nodes_{limits::kNodes};
};

}  // namespace

Parsed parse_in_place(const MappedFile& file, onnx::ModelProto& model) {
  return Parser(file).parse(model);
}

Parsed parse_in_place(const MappedFile& file, onnx::TensorProto& tensor) {
  return Parser(file).parse(tensor);
}

Place raw_data_place(const onnx::TensorProto& tensor) {
  Place place;
  invariant(tensor.raw_data().size() == sizeof place, "a tensor was not parsed in place");
  std::memcpy(static_cast<void*>(&place), tensor.raw_data().data(), sizeof place);
  return place;
}

}  // namespace mxc::from_onnx
