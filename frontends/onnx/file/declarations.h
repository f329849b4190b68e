// What an ONNX file says about itself. Importing it needs none of this.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "frontends/onnx/source.h"
#include "ir/support/mapped_file.h"

namespace mxc::from_onnx {

struct DeclaredValue {
  std::int64_t element_type = 0;  // A number of TensorProto.DataType.
  std::optional<std::vector<DeclaredDim>> shape;
};

struct Declarations {
  std::map<std::string, DeclaredValue> inputs;
  std::map<std::string, DeclaredValue> outputs;
  std::string producer_name;
  std::string domain;
  std::string description;
  std::string graph_name;
  std::string graph_description;
  std::optional<std::int64_t> version;
};

// They are empty if the file is no ONNX model. Nothing in them is checked.
Declarations read_declarations(const MappedFile& file);

}  // namespace mxc::from_onnx
