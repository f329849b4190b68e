// An ONNX model as plain data. Only the code in file/ sees protobuf, whose headers are heavy.
#pragma once

#include <cstdint>
#include <filesystem>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "ir/constant.h"

namespace mxc::from_onnx {

// The versions of the standard operator set whose meanings the converters know.
inline constexpr std::int64_t kOldestOpset = 7;
inline constexpr std::int64_t kNewestOpset = 27;

using Integers = std::vector<std::int64_t>;
using Reals = std::vector<double>;
using Names = std::vector<std::string>;

struct SourceGraph;
using Subgraph = std::shared_ptr<const SourceGraph>;

// In a function's body, stands for an attribute of the call.
struct AttributeReference {
  std::string name;
};

// The monostate is for the kinds that no converter reads, such as lists of tensors.
using SourceAttribute = std::variant<std::monostate, std::int64_t, double, std::string, Integers,
                                     Reals, Constant, Subgraph, AttributeReference, Names>;
using SourceAttributes = std::map<std::string, SourceAttribute, std::less<>>;

struct SourceNode {
  std::string name;  // Never blank.
  std::string op;    // "Conv", or "domain.Name" outside the standard domain.
  Names inputs;      // A blank name is an absent input or an unwanted output.
  Names outputs;
  SourceAttributes attributes;
};

// For messages: `node "/fc/Gemm" (Gemm)`.
std::string describe(const SourceNode& node);

// An op's name for messages: quoted only if it is not made of plain words.
std::string spell_op(std::string_view op);

struct Initializer {
  std::string name;
  Constant value;
};

struct SourceGraph {
  Names inputs;
  std::vector<Initializer> initializers;
  std::vector<SourceNode> nodes;  // Each comes after those that it reads.
  Names outputs;
  Names captures;  // What it reads and does not define.
};

// An op that the model itself defines.
struct SourceFunction {
  SourceGraph body;
  SourceAttributes defaults;
  std::int64_t opset = 0;
};

// A size, or a name, which may be blank.
using DeclaredDim = std::variant<std::int64_t, std::string>;

struct DeclaredInput {
  std::string name;
  DType dtype = DType::kF32;
  std::vector<DeclaredDim> shape;
};

struct SourceModel {
  SourceGraph graph;
  std::vector<DeclaredInput> inputs;                // One for each input of the graph.
  std::vector<std::optional<DType>> output_dtypes;  // One for each output, where it is declared.
  std::map<std::string, SourceFunction, std::less<>> functions;
  std::int64_t opset = 0;
  std::map<std::string, std::string> metadata;
  std::vector<std::filesystem::path> data_files;
};

// The type with this number in TensorProto.DataType. Raises an Error if the IR lacks it.
DType to_dtype(std::int64_t code);
// The code of an element type, and its name in the schemas of ops.
std::int64_t element_type_code(DType dtype);
std::string_view element_type_name(DType dtype);

}  // namespace mxc::from_onnx
