#include "frontends/torch/file/names.h"

#include <algorithm>

#include "ir/support/limits.h"

namespace mxc::from_torch {
namespace {

// A specification is JSON in a string: its version, then its tree.
Json parse_tree(const Json& text) { return std::move(parse_json(text.get<std::string>()).at(1)); }

const Json::array_t& children_of(const Json& tree) { return elements_of(tree.at("children_spec")); }

// The keys or fields of a container, if it has any. Each kind of container has its own context.
Names keys_of(const Json& tree, const Json& named_tuples) {
  const Json& context = tree.at("context");
  const std::string text = context.is_string() ? context.get<std::string>() : "";
  const Json parsed = parse_if_json(text);
  const Json* list = &parsed;
  if (named_tuples.contains(text)) {
    list = &named_tuples.at(text).at("field_names");
  } else if (context.contains("dict_context")) {
    list = &context.at("dict_context");
  } else if (parsed.is_array() && !parsed.empty() && parsed.front().is_array()) {
    list = &parsed.front();  // A dataclass lists the fields that are None apart.
  }
  if (!list->is_array() || list->size() != children_of(tree).size() ||
      !std::ranges::all_of(*list, &Json::is_primitive)) {
    return {};
  }
  Names keys;
  for (const Json& key : *list) {
    keys.push_back(key.is_string() ? key.get<std::string>() : key.dump());
  }
  return keys;
}

void name_leaves(const Json& tree, const Json& named_tuples, const std::string& path, int nesting,
                 Names& names) {
  limits::kContainerDepth.check(nesting);
  if (tree.at("type").is_null()) {
    names.push_back(path);
    return;
  }
  const Names keys = keys_of(tree, named_tuples);
  for (std::size_t index = 0; index < children_of(tree).size(); ++index) {
    const std::string key = keys.empty() ? std::to_string(index) : keys[index];
    name_leaves(children_of(tree)[index], named_tuples,
                path.empty() ? key : fmt::format("{}_{}", path, key), nesting + 1, names);
  }
}

}  // namespace

Names input_names(const Json& signature, const Json& named_tuples) {
  const Json tree = parse_tree(signature.at("in_spec"));
  const Json::array_t& positional = children_of(tree.at("children_spec").at(0));
  const auto parameters = signature.find("forward_arg_names");
  const bool has_names = parameters != signature.end() && parameters->size() >= positional.size();
  Names names;
  for (std::size_t index = 0; index < positional.size(); ++index) {
    name_leaves(positional[index], named_tuples,
                has_names ? parameters->at(index).get<std::string>() : "", 0, names);
  }
  if (!has_names) {
    std::ranges::fill(names, "");
  }
  name_leaves(tree.at("children_spec").at(1), named_tuples, "", 0, names);
  return names;
}

Names output_names(const Json& signature, const Json& named_tuples) {
  const Json tree = parse_tree(signature.at("out_spec"));
  Names names;
  name_leaves(tree, named_tuples, keys_of(tree, named_tuples).empty() ? "output" : "", 0, names);
  return names;
}

}  // namespace mxc::from_torch
