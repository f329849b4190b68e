#include "frontends/torch/file/json.h"

#include <algorithm>
#include <array>
#include <limits>
#include <ranges>
#include <string_view>

#include "frontends/torch/file/archive.h"
#include "ir/support/limits.h"

namespace mxc::from_torch {
namespace {

// Random numbers that nothing reads, such as those that LayerDrop draws even in eval mode.
bool is_idle_draw(const SourceNode& node) {
  return (node.op == "aten.rand.default" || node.op == "aten.randn.default") &&
         node.wanted == std::vector{false};
}

constexpr std::int64_t kStridedLayout = 7;

// By their numbers in the schema's ScalarType.
constexpr auto kDTypes = std::to_array<std::pair<std::int64_t, DType>>({
    {1, DType::kU8},
    {2, DType::kI8},
    {3, DType::kI16},
    {4, DType::kI32},
    {5, DType::kI64},
    {6, DType::kF16},
    {7, DType::kF32},
    {8, DType::kF64},
    {12, DType::kBool},
    {13, DType::kBF16},
    {28, DType::kU16},
    {34, DType::kU32},
    {35, DType::kU64},
});

// The kinds of list, each with the kind of its elements.
constexpr auto kLists = std::to_array<std::pair<std::string_view, std::string_view>>({
    {"as_tensors", "as_tensor"},
    {"as_ints", "as_int"},
    {"as_floats", "as_float"},
    {"as_bools", "as_bool"},
    {"as_sym_ints", "as_sym_int"},
    {"as_sym_floats", "as_sym_float"},
    {"as_sym_bools", "as_sym_bool"},
    {"as_optional_tensors", "as_optional_tensor"},
});

Names split(std::string_view text, char separator) {
  Names parts;
  for (const auto part : std::views::split(text, separator)) {
    parts.emplace_back(part.begin(), part.end());
  }
  return parts;
}

double real_of(const Json& json) {
  if (json == "NaN") {
    return std::numeric_limits<double>::quiet_NaN();
  }
  if (json == "Infinity" || json == "-Infinity") {
    return (json == "Infinity" ? 1 : -1) * std::numeric_limits<double>::infinity();
  }
  return json.get<double>();
}

std::string size_text(const Json& json) {
  const auto [kind, value] = alternative_of(json);
  return kind == "as_int" ? std::to_string(integer_of(value))
                          : value.at("expr_str").get<std::string>();
}

Names size_texts(const Json& json) {
  Names texts;
  std::ranges::transform(elements_of(json), std::back_inserter(texts), size_text);
  return texts;
}

// Entries are "key,path,class", where a key ends in "@1" for the module's second call.
std::vector<ModuleCall> read_module_stack(const std::string& stack) {
  std::vector<ModuleCall> calls;
  for (const std::string& entry : split(stack, ';')) {
    const Names fields = split(entry, ',');
    if (fields.size() >= 3 && !fields[1].empty()) {
      const std::size_t mark = std::min(fields[0].rfind('@'), fields[0].size());
      calls.push_back({.path = fields[1], .call = fields[1] + fields[0].substr(mark)});
    }
  }
  return calls;
}

// The innermost frame of a Python traceback that is not PyTorch's own. A frame is
//   File "/home/me/model.py", line 12, in forward
//     if x.sum() > 0:
std::string read_source_line(const std::string& traceback) {
  constexpr std::string_view kFile = "File \"";
  constexpr std::string_view kLine = "\", line ";
  std::string found;
  bool wants_code = false;
  for (std::string line : split(traceback, '\n')) {
    line.erase(0, line.find_first_not_of(' '));
    const std::size_t middle = line.find(kLine);
    if (!line.starts_with(kFile) || middle == std::string::npos || middle < kFile.size()) {
      found += std::exchange(wants_code, false) && !line.empty() ? ": " + line : "";
      continue;
    }
    const std::string path = line.substr(kFile.size(), middle - kFile.size());
    const std::string rest = line.substr(middle + kLine.size());
    wants_code = !path.starts_with("torch/") && path.find("-packages/torch/") == std::string::npos;
    if (wants_code) {
      found = fmt::format("{}:{}", path.substr(path.find_last_of("/\\") + 1),
                          rest.substr(0, rest.find(',')));
    }
  }
  return found;
}

// The library copies and compares values by recursion, and each takes dozens of bytes.
void check_json_limits(std::string_view text) {
  std::int64_t depth = 0;
  std::int64_t values = 0;
  bool in_string = false;
  for (std::size_t i = 0; i < text.size(); ++i) {
    const char c = text[i];
    if (c == '"') {
      in_string = !in_string;
    } else if (in_string) {
      i += c == '\\' ? 1 : 0;
    } else if (c == '[' || c == '{') {
      limits::kJsonDepth.check(++depth);
      limits::kJsonValues.check(++values);
    } else if (c == ']' || c == '}') {
      --depth;
    } else if (c == ',') {
      limits::kJsonValues.check(++values);
    }
  }
}

class GraphReader {
 public:
  GraphReader(const Json& graph, int nesting) : graph_(&graph), nesting_(nesting) {
    limits::kSubgraphDepth.check(nesting);
  }

  SourceGraph read() const {
    SourceGraph graph{.inputs = arguments(graph_->at("inputs")),
                      .outputs = arguments(graph_->at("outputs"))};
    for (const Json& json : elements_of(graph_->at("nodes"))) {
      graph.nodes.push_back(node(json));
    }
    mark_wanted_results(graph);
    std::erase_if(graph.nodes, is_idle_draw);
    return graph;
  }

  SourceArgument argument(const Json& json) const {
    const auto [kind, value] = alternative_of(json);
    return argument(kind, value);
  }

 private:
  SourceArguments arguments(const Json& json) const {
    SourceArguments list;
    for (const Json& element : elements_of(json)) {
      list.push_back(argument(element));
    }
    return flatten(list);
  }

  SourceArgument argument(std::string_view kind, const Json& value) const {
    if (kind == "as_none" || kind == "as_device" || kind == "as_memory_format") {
      return {};
    }
    if (kind == "as_layout" && value == kStridedLayout) {
      return {};
    }
    if (kind == "as_int") {
      return {.value = Scalar::integer(integer_of(value))};
    }
    if (kind == "as_float") {
      return {.value = Scalar::real(real_of(value))};
    }
    if (kind == "as_bool") {
      return {.value = Scalar::boolean(value.get<bool>() ? 1 : 0)};
    }
    if (kind == "as_string") {
      return {.value = value.get<std::string>()};
    }
    if (kind == "as_graph") {
      return {.value = std::make_shared<SourceGraph>(
                  GraphReader(value.at("graph"), nesting_ + 1).read())};
    }
    if (kind == "as_tensor" || kind == "as_scalar_type") {
      return typed(kind, value);
    }
    if (kind == "as_sym_int" || kind == "as_sym_float" || kind == "as_sym_bool" ||
        kind == "as_optional_tensor") {
      return symbolic(kind, value);
    }
    for (const auto& [list_kind, element_kind] : kLists) {
      if (kind == list_kind) {
        SourceArguments list;
        for (const Json& element : elements_of(value)) {
          list.push_back(argument(element_kind, element));
        }
        return {.value = std::move(list)};
      }
    }
    return {.value =
                Unsupported{fmt::format("a value of the kind {} is not supported", quote(kind))}};
  }

  SourceArgument typed(std::string_view kind, const Json& value) const {
    try {
      if (kind == "as_scalar_type") {
        return {.value = read_dtype(value)};
      }
      const auto name = value.at("name").get<std::string>();
      const TensorRecord record = read_tensor_record(graph_->at("tensor_values").at(name));
      return {.value = Reference{.name = name, .tensor = std::make_shared<TensorRecord>(record)}};
    } catch (const Error& error) {
      return {.value = Unsupported{error.what()}};
    }
  }

  // A union of a name and something plain.
  SourceArgument symbolic(std::string_view kind, const Json& json) const {
    const auto [inner_kind, value] = alternative_of(json);
    if (inner_kind != "as_name") {
      constexpr auto kPlain = std::to_array<std::string_view>(
          {"as_none", "as_tensor", "as_int", "as_float", "as_bool"});
      if (std::ranges::find(kPlain, inner_kind) == kPlain.end()) {
        fail_damaged(fmt::format("{} cannot hold {}", kind, quote(inner_kind)));
      }
      return argument(inner_kind, value);
    }
    Reference reference{.name = value.get<std::string>()};
    if (kind == "as_sym_int") {
      reference.expression = size_text(graph_->at("sym_int_values").at(reference.name));
    }
    return {.value = std::move(reference)};
  }

  SourceNode node(const Json& json) const {
    constexpr std::string_view kOps = "torch.ops.";
    const Json& metadata = json.at("metadata");
    SourceNode node{.op = json.at("target").get<std::string>(),
                    .results = arguments(json.at("outputs")),
                    .modules = read_module_stack(metadata.value("nn_module_stack", "")),
                    .source_line = read_source_line(metadata.value("stack_trace", "")),
                    .tests_truth = metadata.value("torch_fn", "").starts_with("__bool__")};
    node.op.erase(0, node.op.starts_with(kOps) ? kOps.size() : 0);
    for (const Json& input : elements_of(json.at("inputs"))) {
      node.arguments.push_back(argument(input.at("arg")));
      node.arguments.back().name = input.at("name").get<std::string>();
    }
    // Older archives name only a node's results.
    const auto* first = node.results.empty() ? nullptr : node.results.front().as<Reference>();
    if (const auto name = json.find("name"); name != json.end() && name->is_string()) {
      node.name = name->get<std::string>();
    } else {
      node.name = first != nullptr ? first->name : node.op;
    }
    return node;
  }

  const Json* graph_;
  int nesting_;
};

}  // namespace

Json parse_json(std::string_view text) {
  check_json_limits(text);
  return Json::parse(text);
}

Json parse_if_json(std::string_view text) {
  check_json_limits(text);
  return Json::parse(text, nullptr, false);
}

std::pair<std::string, const Json&> alternative_of(const Json& json) {
  if (!json.is_object() || json.size() != 1) {
    fail_damaged("a union has no single alternative");
  }
  return {json.begin().key(), json.begin().value()};
}

const Json::array_t& elements_of(const Json& json) { return json.get_ref<const Json::array_t&>(); }

std::int64_t integer_of(const Json& json) {
  const bool too_large =
      json.is_number_unsigned() && !std::in_range<std::int64_t>(json.get<std::uint64_t>());
  require(json.is_number_integer() && !too_large, "it has a {} where an int of 64 bits belongs",
          std::string_view(json.type_name()));
  return json.get<std::int64_t>();
}

DType read_dtype(const Json& json) {
  const std::int64_t code = integer_of(json);
  const auto* found = std::ranges::find(kDTypes, code, &std::pair<std::int64_t, DType>::first);
  require(found != kDTypes.end(),
          "the element type {} is not supported: mxc has no complex, 8-bit float or packed types",
          code);
  return found->second;
}

TensorRecord read_tensor_record(const Json& json) {
  require(json.at("layout") == kStridedLayout, "only dense tensors are supported");
  return {.dtype = read_dtype(json.at("dtype")),
          .sizes = size_texts(json.at("sizes")),
          .strides = size_texts(json.at("strides")),
          .offset = size_text(json.at("storage_offset")),
          .device = json.at("device").at("type").get<std::string>()};
}

SourceGraph read_graph(const Json& json) { return GraphReader(json, 0).read(); }

SourceArgument read_argument(const Json& json, const Json& graph) {
  return GraphReader(graph, 0).argument(json);
}

}  // namespace mxc::from_torch
