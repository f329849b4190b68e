#include "compiler/report/json_parts.h"

namespace mxc {
namespace {

// A static dimension is a number, and any other is its expression.
Json dim_json(const Dim& dim) {
  return dim.is_constant() ? Json(dim.value()) : Json(format_as(dim));
}

Json output_json(const Comparison::Output& output) {
  const Difference& difference = output.difference;
  Json json = named_type_json({.name = output.name, .type = output.type});
  json.update({{"case", output.case_name},
               {"passed", difference.passed()},
               {"max_abs_diff", difference.max_abs},
               {"mean_abs_diff", difference.mean_abs()},
               {"tolerance", difference.allowed}});
  if (!difference.passed()) {
    json["failure"] = difference.failure;
  }
  return json;
}

Json guard_json(const Guard& guard) {
  return {{"condition", format_as(guard.condition)}, {"reason", guard.reason}};
}

}  // namespace

std::string dump(const Json& json) {
  return json.dump(2, ' ', false, Json::error_handler_t::replace) + '\n';
}

Json ranges_json(const SymbolRanges& symbols) {
  Json json = Json::object();
  for (const auto& [name, range] : symbols) {
    json[name] = {{"min", range.low}, {"max", range.high}};
  }
  return json;
}

Json contract_json(const Contract& contract) {
  Json json = {{"inputs", array_of(contract.inputs, named_type_json)},
               {"frozen_inputs", contract.frozen_inputs},
               {"outputs", array_of(contract.outputs, named_type_json)},
               {"dimensions", ranges_json(contract.symbols)},
               {"guards", array_of(contract.guards, guard_json)},
               {"assertions", contract.assertions}};
  for (std::size_t i = 0; i < contract.roles.size(); ++i) {
    json["inputs"][i]["role"] = format_as(contract.roles[i]);
  }
  return json;
}

Json named_type_json(const NamedType& item) {
  return {{"name", item.name},
          {"dtype", format_as(item.type.dtype)},
          {"shape", array_of(item.type.shape, dim_json)}};
}

// Where nothing was compared, a difference of 0 would be a false claim.
Json verdict_json(const Comparison& comparison) {
  const bool compared = !comparison.outputs.empty();
  return {{"passed", comparison.passed()},
          {"max_abs_diff", compared ? Json(comparison.max_abs_diff()) : Json()},
          {"mean_abs_diff", compared ? Json(comparison.mean_abs_diff()) : Json()}};
}

Json comparison_json(const Comparison& comparison) {
  Json json = verdict_json(comparison);
  json["device"] = comparison.device.empty() ? Json() : Json(comparison.device);
  json["against"] = comparison.against;
  json["outputs"] = array_of(comparison.outputs, output_json);
  return json;
}

Json plugin_use_json(const PluginUse& use) {
  return {{"plugin", use.plugin},
          {"version", use.version},
          {"op", use.op},
          {"nodes", use.nodes},
          {"first_node", use.first_node},
          {"declined", use.declined.empty() ? Json() : Json(use.declined)}};
}

Json refusal_json(const RewriteLog::Refusal& refusal) {
  return {{"rule", refusal.rule}, {"node", refusal.node}, {"reason", refusal.reason}};
}

}  // namespace mxc
