#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <functional>
#include <ranges>
#include <utility>

#include "compiler/report/error_text.h"
#include "compiler/report/plugin_report.h"
#include "compiler/report/report.h"
#include "compiler/report/summary.h"
#include "ir/ops/registry.h"

namespace mxc {
namespace {

// Longer lists are cut; the JSON has them whole.
constexpr std::size_t kShownRefusals = 5;

// "25 layer_norm, 12 attention", with the most frequent first, wrapped to fit a terminal.
Lines histogram_lines(const Histogram& histogram) {
  constexpr std::size_t kLineWidth = 80;
  std::vector<std::pair<std::string, std::int64_t>> entries(histogram.begin(), histogram.end());
  std::ranges::stable_sort(entries, std::greater(), [](const auto& entry) { return entry.second; });
  Lines lines;
  for (const auto& [name, count] : entries) {
    const std::string item = fmt::format("{} {}", count, name);
    if (!lines.empty() && lines.back().size() + item.size() < kLineWidth) {
      lines.back() += ", " + item;
      continue;
    }
    if (!lines.empty()) {
      lines.back() += ',';
    }
    lines.push_back(item);
  }
  return lines;
}

void add_ops(Summary& summary, const Histogram& all, const Histogram& fallbacks) {
  Histogram fused;
  Histogram others;
  for (const auto& entry : all) {
    const Op* op = ops::find(entry.first);
    (op->is_composite() ? fused : others).insert(entry);
  }
  summary.add("fused ops", fused.empty() ? Lines{"none"} : histogram_lines(fused));
  summary.add("other ops", histogram_lines(others));
  summary.add("no kernel", histogram_lines(fallbacks));
}

Lines refusal_lines(const RewriteLog& log) {
  Lines lines;
  for (const RewriteLog::Refusal& refusal : log.refusals) {
    if (lines.size() == kShownRefusals) {
      lines.push_back(fmt::format("and {} more", log.refusals.size() - kShownRefusals));
      break;
    }
    lines.push_back(fmt::format("{} at {}: {}", refusal.rule, refusal.node, refusal.reason));
  }
  return lines;
}

Lines failure_lines(const Comparison& comparison) {
  Lines lines;
  for (const Comparison::Output& output : comparison.outputs) {
    if (!output.difference.passed()) {
      const std::string where =
          output.case_name.empty() ? "" : " in case " + quote(output.case_name);
      lines.push_back(
          fmt::format("output {}{}: {}", quote(output.name), where, output.difference.failure));
    }
  }
  return lines;
}

std::string verdict(bool passed) { return passed ? "passed" : "FAILED"; }

Lines check_lines(const std::optional<SelfCheck>& check) {
  if (!check) {
    return {"skipped"};
  }
  if (!check->unchecked.empty()) {
    return {"unchecked: " + check->unchecked};
  }
  const Comparison& comparison = check->comparison;
  Lines lines = failure_lines(comparison);
  lines.insert(lines.begin(),
               {fmt::format("{}, largest difference {}", verdict(comparison.passed()),
                            difference_text(comparison.max_abs_diff())),
                "against " + comparison.against, "device: " + comparison.device});
  return lines;
}

Lines kernel_lines(const CompileReport& report) {
  if (!report.target.is_gpu() || report.kernels_run()) {
    return {};
  }
  if (report.kernels_not_run.empty()) {
    return {"NOT RUN"};
  }
  return {"NOT RUN: " + report.kernels_not_run, "`mxc verify` runs them, on a machine with a GPU"};
}

std::string target_text(const Target& target) {
  return fmt::format("{}{}", target.processor, target.tf32 ? " with TF32" : "");
}

Lines output_lines(const CompileReport& report) {
  if (!report.failure.empty()) {
    return {"not written"};
  }
  Lines lines;
  for (const std::vector<FileDigest>& files : {report.model_files, report.assets}) {
    for (const FileDigest& file : files) {
      lines.push_back(fmt::format("{}, {}", (report.output.parent_path() / file.name).string(),
                                  bytes_text(file.bytes)));
    }
  }
  return lines;
}

Table types_table(const std::vector<NamedType>& items) {
  Table table("<<");
  for (const NamedType& item : items) {
    table.add({item.name, format_as(item.type)});
  }
  return table;
}

Table entries_table(const std::map<std::string, std::string>& entries) {
  Table table("<<");
  for (const auto& [key, value] : entries) {
    table.add({key, value});
  }
  return table;
}

Table symbols_table(const SymbolRanges& symbols) {
  Table table("<<");
  for (const auto& [name, range] : symbols) {
    table.add({name, range.high >= kAnySize.high ? fmt::format("{} or more", range.low)
                                                 : fmt::format("{} to {}", range.low, range.high)});
  }
  return table;
}

std::string outputs_text(const VerifyReport::Entry& entry) {
  const Comparison& comparison = entry.comparison;
  const bool has_cases = std::ranges::any_of(
      comparison.outputs, [](const auto& output) { return !output.case_name.empty(); });
  Table table("<<<>>><");
  table.add({has_cases ? "case" : "", "output", "type", "max diff", "mean diff", "tolerance"});
  for (const auto& [case_name, name, type, difference] : comparison.outputs) {
    table.add({case_name, name, format_as(type), difference_text(difference.max_abs),
               difference_text(difference.mean_abs()), difference_text(difference.allowed),
               verdict(difference.passed())});
  }
  std::string text = entry.nodes ? nodes_text(*entry.nodes) : "";
  text += fmt::format("{} against {}\ndevice: {}\n\n{}\n", quote(entry.model.string()),
                      comparison.against, comparison.device, table.text());
  for (const std::string& line : failure_lines(comparison)) {
    text += line + '\n';
  }
  return text + fmt::format("{}, largest difference {}\n", verdict(comparison.passed()),
                            difference_text(comparison.max_abs_diff()));
}

std::string models_text(const VerifyReport& report) {
  Table table("<<>>><");
  table.add({"model", "device", "outputs", "max diff", "mean diff"});
  std::string failures;
  std::size_t passed = 0;
  for (const auto& [model, comparison, nodes, error] : report.models) {
    if (error) {
      table.add({model.string(), "-", "-", "-", "-", "ERROR"});
      continue;
    }
    table.add({model.string(), comparison.device, std::to_string(comparison.outputs.size()),
               difference_text(comparison.max_abs_diff()),
               difference_text(comparison.mean_abs_diff()), verdict(comparison.passed())});
    for (const std::string& line : failure_lines(comparison)) {
      failures += fmt::format("{}: {}\n", quote(model.string()), line);
    }
    passed += comparison.passed() ? 1 : 0;
  }
  return fmt::format("{}\n{}{} of {} models passed\n", table.text(), failures, passed,
                     report.models.size());
}

// As comments, so that the IR around them can still be read back.
std::string remarks_text(const RewriteLog& log) {
  std::string text;
  for (const auto& [rule, count] : log.fired) {
    text += fmt::format("// fired {} x{}\n", rule, count);
  }
  for (const RewriteLog::Refusal& refusal : log.refusals) {
    text += fmt::format("// refused {} at {}: {}\n", refusal.rule, refusal.node, refusal.reason);
  }
  return text;
}

}  // namespace

std::string report_text(const CompileReport& report) {
  Summary summary;
  summary.add("model",
              fmt::format("{}, {}", report.model.string(), bytes_text(report.source_bytes)));
  summary.add("passes",
              fmt::format("-O{} for {} in {}: {} ops to {}, in {}", report.level,
                          target_text(report.target), report.precision, report.before.nodes,
                          report.after.nodes, time_text(report.passes_ms)));
  summary.add("disabled", report.disabled_passes);
  if (!report.specialized_for.empty()) {
    summary.add("specialised", Lines{"by each run, for the values of " + report.specialized_for,
                                     "the file holds the source model, and needs mxc to run"});
  }
  add_ops(summary, report.after.ops, report.fallback_ops);
  summary.add("plug-ins", plugin_lines(report.plugins));
  summary.add("not fused", refusal_lines(report.rewrites));
  summary.add(report.conversion ? "fp32 check" : "check", check_lines(report.check));
  add_conversion(summary, report);
  summary.add("kernels", kernel_lines(report));
  summary.add("output", output_lines(report));
  return summary.text();
}

std::string report_text(const RunReport& report) {
  Summary summary;
  summary.add("device", report.device);
  summary.add("outputs", types_table(report.outputs));
  return summary.text();
}

std::string report_text(const VerifyReport& report) {
  return report.models.size() == 1 ? outputs_text(report.models.front()) : models_text(report);
}

std::string report_text(const InspectReport& report) {
  const Contract& contract = report.contract;
  Table inputs("<<<");
  for (std::size_t i = 0; i < contract.inputs.size(); ++i) {
    const auto& [name, type] = contract.inputs[i];
    inputs.add({name, format_as(type), format_as(contract.roles[i])});
  }
  Table guards("<<");
  for (const Guard& guard : contract.guards) {
    guards.add({format_as(guard.condition), guard.reason});
  }
  Summary summary;
  summary.add("model", fmt::format("{} ({})", report.model.string(), report.format));
  summary.add("manifest", entries_table(report.manifest));
  summary.add("target", target_text(report.target));
  summary.add("metadata", entries_table(report.metadata));
  summary.add("inputs", inputs);
  summary.add("frozen inputs", contract.frozen_inputs);
  summary.add("outputs", types_table(contract.outputs));
  summary.add("dimensions", symbols_table(contract.symbols));
  summary.add("guards", guards);
  summary.add("assertions", contract.assertions);
  summary.add("weights", bytes_text(report.census.weight_bytes));
  summary.add("source ops", histogram_lines(report.source_ops));
  summary.add("decomposed", histogram_lines(report.decomposed_ops));
  add_ops(summary, report.census.ops, report.fallback_ops);
  summary.add("plug-ins", plugin_lines(report.plugins));
  if (!report.page.empty()) {
    summary.add("page", report.page.string());
  }
  return report.plan ? summary.text() + '\n' + *report.plan : summary.text();
}

std::string report_text(const OptReport& report) {
  std::string text;
  for (const OptReport::Entry& entry : report.modules) {
    text += text.empty() ? "" : kModuleSeparator;
    for (const OptReport::Snapshot& snapshot : entry.snapshots) {
      text += fmt::format("// after {}\n{}", snapshot.pass, snapshot.ir);
    }
    text += report.remarks ? remarks_text(entry.rewrites) : "";
    text += entry.snapshots.empty() ? entry.ir : "";
  }
  return text;
}

}  // namespace mxc
