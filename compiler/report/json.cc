#include "compiler/report/json_parts.h"
#include "compiler/report/report.h"

namespace mxc {
namespace {

Json node_json(const NodeError& node) {
  const std::span<const std::string> names = node.origin.names();
  return {{"node", names.front()},   {"source_nodes", std::vector(names.begin(), names.end())},
          {"op", node.op},           {"dtype", format_as(node.type.dtype)},
          {"max_abs", node.max_abs}, {"rel_l2", node.rel_l2},
          {"own", node.own},         {"added", node.added()},
          {"jumps", node.jumps()}};
}

Json entry_json(const VerifyReport::Entry& entry) {
  Json json = {{"model", entry.model.string()}};
  json.update(comparison_json(entry.comparison));
  if (entry.error) {
    json["error"] = entry.error->what();
  }
  return json;
}

}  // namespace

std::string report_json(const RunReport& report) {
  return dump({{"device", report.device},
               {"output", report.output.string()},
               {"outputs", array_of(report.outputs, named_type_json)}});
}

std::string report_json(const VerifyReport& report) {
  Comparison all;
  for (const VerifyReport::Entry& entry : report.models) {
    all.outputs.insert(all.outputs.end(), entry.comparison.outputs.begin(),
                       entry.comparison.outputs.end());
  }
  Json json = verdict_json(all);
  json["passed"] = report.passed();
  json["models"] = array_of(report.models, entry_json);
  if (const std::optional<NodeComparison>& nodes = report.models.front().nodes) {
    json["nodes"] = array_of(nodes->nodes, node_json);
    json["worst_nodes"] = array_of(nodes->worst_sources(), node_json);
    json["growth_nodes"] = array_of(nodes->worst_growth(), node_json);
    json["restated_nodes"] = array_of(nodes->restated, node_json);
  }
  return dump(json);
}

std::string report_json(const InspectReport& report) {
  Json json = {{"model", report.model.string()}, {"format", format_as(report.format)},
               {"manifest", report.manifest},    {"target", format_as(report.target.processor)},
               {"tf32", report.target.tf32},     {"metadata", report.metadata}};
  json.update(contract_json(report.contract));
  json.update({{"weight_bytes", report.census.weight_bytes},
               {"ops", report.census.ops},
               {"fallback_ops", report.fallback_ops},
               {"plugins", array_of(report.plugins, plugin_use_json)}});
  if (report.format == ModelFormat::kTorch) {
    json.update({{"source_ops", report.source_ops}, {"decomposed_ops", report.decomposed_ops}});
  }
  if (report.plan) {
    json["plan"] = *report.plan;
  }
  if (!report.page.empty()) {
    json["html"] = report.page.string();
  }
  return dump(json);
}

std::string report_json(const OptReport& report) {
  const auto snapshot_json = [](const OptReport::Snapshot& snapshot) -> Json {
    return {{"pass", snapshot.pass}, {"ir", snapshot.ir}};
  };
  const auto module_json = [&](const OptReport::Entry& entry) -> Json {
    return {{"ir", entry.ir},
            {"after", array_of(entry.snapshots, snapshot_json)},
            {"rewrites", entry.rewrites.fired},
            {"refusals", array_of(entry.rewrites.refusals, refusal_json)}};
  };
  return dump({{"modules", array_of(report.modules, module_json)}});
}

}  // namespace mxc
