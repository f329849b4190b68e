// The parts of PyTorch's schema that graphs and weights share. A function here may raise any of the
// JSON library's exceptions; `read_program` turns them into an Error.
#pragma once

#include <nlohmann/json.hpp>
#include <optional>
#include <string>
#include <string_view>
#include <utility>

#include "frontends/torch/program.h"

namespace mxc::from_torch {

using Json = nlohmann::json;

// Both raise an Error for a text that is past the limits. The second gives a discarded value, and
// no exception, for one that is no JSON.
Json parse_json(std::string_view text);
Json parse_if_json(std::string_view text);

// A union is an object with one key, such as {"as_int": 3}.
std::pair<std::string, const Json&> alternative_of(const Json& json);
const Json::array_t& elements_of(const Json& json);
std::int64_t integer_of(const Json& json);

// These raise an Error for an element type or a layout that mxc lacks.
DType read_dtype(const Json& json);
TensorRecord read_tensor_record(const Json& json);

SourceGraph read_graph(const Json& json);
// `graph` has the records of the values that the argument refers to.
SourceArgument read_argument(const Json& json, const Json& graph);

}  // namespace mxc::from_torch
