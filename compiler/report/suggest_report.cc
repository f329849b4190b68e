// What `mxc suggest` prints, as text and as JSON.
#include <fmt/ranges.h>

#include "compiler/jobs/suggest.h"
#include "compiler/report/json_parts.h"
#include "compiler/report/summary.h"
#include "passes/rules/rule_file.h"

namespace mxc {
namespace {

double share_of(const SuggestReport& report, double milliseconds) {
  return report.milliseconds > 0 ? milliseconds / report.milliseconds : 0;
}

std::string example_text(const std::vector<std::string>& names) {
  if (names.empty()) {
    return "";
  }
  return names.size() == 1 ? names.front() : fmt::format("{} to {}", names.front(), names.back());
}

std::string ranking_text(const SuggestReport& report) {
  Table figures(">>>>>>><");
  Summary details;
  figures.add(
      {"gain", "of run", "time", "of run", "saved traffic", "occurrences", "launches", "rule"});
  for (const Suggestion& it : report.suggestions) {
    figures.add({time_text(it.gain_ms), share_text(share_of(report, it.gain_ms)),
                 time_text(it.milliseconds), share_text(share_of(report, it.milliseconds)),
                 bytes_text(it.saved_bytes), std::to_string(it.occurrences),
                 std::to_string(it.launches), it.name});
    details.add(it.name, fmt::format("{}", fmt::join(it.ops, " ")));
    if (!it.example.empty()) {
      details.add("", "e.g. " + example_text(it.example));
    }
  }
  return figures.text() + '\n' + details.text();
}

}  // namespace

std::string report_text(const SuggestReport& report) {
  Summary summary;
  summary.add("model", report.model.string());
  summary.add("device", report.device);
  summary.add("inputs", report.inputs);
  summary.add("threads", std::to_string(report.threads));
  summary.add("kernels", time_text(report.milliseconds) + " a run");
  if (!report.output.empty()) {
    summary.add("rules", report.output.string());
  }
  if (report.suggestions.empty()) {
    summary.add("suggestions", "none: no value passes from one launch only to the next");
    return summary.text();
  }
  return fmt::format("{}\n{}\nmxrules {}\n{}", summary.text(), ranking_text(report),
                     kRulesFormatVersion, report.suggestions.front().rule);
}

std::string report_json(const SuggestReport& report) {
  const auto suggestion_json = [&](const Suggestion& it) {
    return Json{{"name", it.name},
                {"ops", it.ops},
                {"example", it.example},
                {"occurrences", it.occurrences},
                {"launches", it.launches},
                {"ms", it.milliseconds},
                {"share", share_of(report, it.milliseconds)},
                {"saved_bytes", it.saved_bytes},
                {"gain_ms", it.gain_ms},
                {"rule", it.rule}};
  };
  return dump({{"model", report.model.string()},
               {"device", report.device},
               {"inputs", report.inputs},
               {"threads", report.threads},
               {"kernels_ms", report.milliseconds},
               {"suggestions", array_of(report.suggestions, suggestion_json)}});
}

}  // namespace mxc
