// The JSON reports of this folder.
#include "compiler/blame/bisect.h"
#include "compiler/blame/explain.h"
#include "compiler/blame/pass_list.h"
#include "compiler/report/json_parts.h"

namespace mxc {
namespace {

Json text_or_null(const std::string& text) { return text.empty() ? Json() : Json(text); }

Json site_json(const Site& site) {
  return {{"op", text_or_null(site.op)}, {"node", text_or_null(site.node)}, {"nodes", site.nodes}};
}

Json miss_json(const NearMiss& miss) {
  Json json = site_json(miss.site);
  json["reason"] = miss.reason;
  json["matched"] = miss.kind == NearMiss::Kind::kRefused;
  return json;
}

Json rule_json(const RuleAccount& rule) {
  return {{"name", rule.name},
          {"fired", array_of(rule.firings, site_json)},
          {"near_misses", array_of(rule.misses, miss_json)},
          {"fires_before", text_or_null(rule.fires_before)}};
}

Json outcome_json(const Verdict& verdict) {
  return {{"passed", verdict.passed()},
          {"max_abs_diff", verdict.max_abs_diff},
          {"mean_abs_diff", verdict.mean_abs_diff},
          {"failure", text_or_null(verdict.failure)}};
}

Json reproducer_json(const WrongRewrite& found) {
  if (!found.reproducer || found.file.empty()) {
    return {{"file", nullptr}, {"reason", found.obstacle}};
  }
  return {{"file", found.file.string()},
          {"command", found.command},
          {"nodes", found.reproducer->nodes},
          {"real_weights", found.reproducer->has_real_weights},
          {"real_activations", found.reproducer->has_real_inputs}};
}

Json rewrite_json(const WrongRewrite& found) {
  Json json = {{"step", found.step.number},
               {"pass", found.step.pass},
               {"rule", text_or_null(found.step.rule)}};
  json.update(site_json(found.step.site));
  json["before"] = outcome_json(found.before);
  json["after"] = outcome_json(found.after);
  json["reproducer"] = reproducer_json(found);
  return json;
}

}  // namespace

std::string report_json(const PassList& list) {
  const auto pass_json = [](const PassList::Entry& pass) -> Json {
    return {{"name", pass.name},
            {"summary", pass.summary},
            {"level", pass.level ? Json(*pass.level) : Json()},
            {"added", pass.added},
            {"rules", pass.rules}};
  };
  return dump({{"passes", array_of(list.passes, pass_json)}});
}

std::string report_json(const ExplainReport& report) {
  const auto pass_json = [](const PassAccount& pass) -> Json {
    return {{"name", pass.name}, {"rules", array_of(pass.rules, rule_json)}};
  };
  return dump({{"model", report.model.string()},
               {"level", report.level},
               {"passes", array_of(report.passes, pass_json)}});
}

std::string report_json(const BisectReport& report) {
  Json json = outcome_json(report.compiled);
  json["model"] = report.model.string();
  json["device"] = report.device;
  json["against"] = report.against;
  json["steps"] = report.steps;
  json["culprit"] = format_as(report.culprit);
  json["interpreted"] = report.interpreted ? outcome_json(*report.interpreted) : Json();
  json["kernel"] = report.kernel ? site_json(*report.kernel) : Json();
  json["rewrite"] = report.rewrite ? rewrite_json(*report.rewrite) : Json();
  return dump(json);
}

}  // namespace mxc
