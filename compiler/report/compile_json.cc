#include "compiler/engine.h"
#include "compiler/report/json_parts.h"
#include "compiler/report/report.h"
#include "compiler/version.h"

namespace mxc {
namespace {

template <typename T, typename Convert = std::identity>
Json or_null(const std::optional<T>& item, const Convert& convert = {}) {
  return item ? Json(convert(*item)) : Json();
}

Json check_json(const std::optional<SelfCheck>& check) {
  if (!check) {
    return {{"status", "skipped"}};
  }
  if (!check->unchecked.empty()) {
    return {{"status", "unchecked"}, {"reason", check->unchecked}};
  }
  Json json = {{"status", check->comparison.passed() ? "passed" : "failed"}};
  json.update(comparison_json(check->comparison));
  return json;
}

Json figures_json(const ErrorFigures& error) {
  return {{"max_abs", error.max_abs},
          {"rel_l2", error.rel_l2},
          {"cosine", error.cosine},
          {"top1", or_null(error.top1)},
          {"flip_rate", error.top1 ? Json(error.flip_rate) : Json()},
          {"non_finite", error.non_finite}};
}

Json measurement_json(const Measurement& measurement) {
  Json json = figures_json(measurement.error);
  json["inputs"] = measurement.inputs;
  const EngineOptions& engine = measurement.engine;
  json["measured_by"] =
      engine.interpret ? "interpreter" : format_as(engine.gpu ? Processor::kCuda : Processor::kCpu);
  json["device"] = device_name(engine);
  return json;
}

Json budget_json(const BudgetReport& budget) {
  const auto sensitivity_json = [](const Sensitivity& layer) -> Json {
    return {{"node", layer.node}, {"rel_l2", layer.rel_l2}};
  };
  return {{"metric", format_as(budget.metric)},
          {"max_error", budget.limit},
          {"met", budget.met},
          {"search_samples", budget.search_samples},
          {"search_error", budget.search_error},
          {"confirmation_samples", budget.confirmation_samples},
          {"confirmation_error", budget.confirmation_error},
          {"refused_choices", budget.refused_choices},
          {"layers", budget.layers},
          {"layers_in_float", budget.layers_in_float},
          {"layers_per_token", budget.layers_per_token},
          {"sensitivities", array_of(budget.sensitivities, sensitivity_json)}};
}

Json file_json(const FileDigest& file) {
  return {{"name", file.name}, {"bytes", file.bytes}, {"sha256", file.sha256}};
}

// A model's own file, which comes first, and its data files.
Json model_json(const std::vector<FileDigest>& files) {
  Json json = file_json(files.front());
  json["data_files"] = array_of(std::span(files).subspan(1), file_json);
  return json;
}

// What depends only on the source and the options.
Json results_json(const CompileReport& report) {
  const auto effect_json = [](const PassEffect& effect) -> Json {
    return {{"pass", effect.pass}, {"changes", effect.changes}};
  };
  const auto kept_json = [](const KeptNode& kept) -> Json {
    return {{"node", kept.node}, {"reason", kept.reason}};
  };
  const ConversionReport conversion = report.conversion.value_or(ConversionReport());
  return {
      {"target", format_as(report.target.processor)},
      {"tf32", report.target.tf32},
      {"precision", report.precision},
      {"level", report.level},
      {"disabled_passes", report.disabled_passes},
      {"specialized_for", report.specialized_for.empty() ? Json() : Json(report.specialized_for)},
      {"ops_before", report.before.ops},
      {"ops_after", report.after.ops},
      {"fallback_ops", report.fallback_ops},
      {"plugins", array_of(report.plugins, plugin_use_json)},
      {"passes", array_of(report.effects, effect_json)},
      {"rewrites", report.rewrites.fired},
      {"refusals", array_of(report.rewrites.refusals, refusal_json)},
      {"source_bytes", report.source_bytes},
      {"weight_bytes", report.after.weight_bytes},
      {"output_bytes", report.output_bytes},
      {"check", check_json(report.check)},
      {"kernels_run", report.kernels_run()},
      {"kernels_not_run", report.kernels_not_run.empty() ? Json() : Json(report.kernels_not_run)},
      {"error", or_null(conversion.measurement, measurement_json)},
      {"written_error", or_null(report.written_error, figures_json)},
      {"budget", or_null(conversion.budget, budget_json)},
      {"int8_share", report.int8_share},
      {"kept_in_float", array_of(conversion.kept, kept_json)}};
}

Json options_json(const CompileJob& job, const Target& target, const Provenance& provenance) {
  const CompileOptions& options = job.options;
  const LoweringOptions& lowering = options.lowering;
  const auto scales_name = [](ActivationScales scales) {
    return kScalesNames.at(static_cast<std::size_t>(scales));
  };
  const auto name_of = [](const std::filesystem::path& file) { return file.filename().string(); };
  const bool is_onnx = output_format(job.output) == ModelFormat::kOnnx;
  Json replacements = Json::object();
  for (const auto& [path, archive] : options.replacements) {
    replacements[path] = archive.filename().string();
  }
  return {{"level", options.level_or_default()},
          {"disable_pass", options.disabled_passes},
          {"rules", array_of(options.rule_files, name_of)},
          {"target", format_as(target.processor)},
          {"tf32", target.tf32},
          {"precision", options.precision.empty() ? Json() : Json(options.precision)},
          {"dim", ranges_json(options.dims)},
          {"keep_input", options.kept_inputs},
          {"replace", replacements},
          {"calibrate", or_null(provenance.calibration, file_json)},
          {"max_error", or_null(lowering.max_error)},
          {"metric", lowering.max_error ? Json(format_as(lowering.metric_or_default())) : Json()},
          {"keep_float", lowering.kept_nodes},
          {"quantize_embeddings", lowering.embeddings},
          {"scales", or_null(lowering.scales, scales_name)},
          {"opset", is_onnx ? Json(job.release.opset_or_default()) : Json()},
          {"verify", job.verify},
          {"inputs", or_null(provenance.inputs, file_json)},
          {"copy_assets", job.release.copy_assets}};
}

}  // namespace

std::string report_json(const CompileReport& report) {
  Json json = {{"model", report.model.string()},
               {"output", report.failure.empty() ? Json(report.output.string()) : Json()},
               {"passes_ms", report.passes_ms}};
  json.update(results_json(report));
  return dump(json);
}

std::string release_json(const CompileJob& job, const CompileReport& report,
                         const Provenance& provenance) {
  Json json = {{"version", version()},
               {"source", model_json(provenance.source_files)},
               {"output", model_json(report.model_files)},
               {"assets", array_of(report.assets, file_json)},
               {"options", options_json(job, report.target, provenance)},
               {"contract", contract_json(provenance.contract)}};
  json.update(results_json(report));
  return dump(json);
}

}  // namespace mxc
