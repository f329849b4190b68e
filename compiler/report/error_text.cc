#include "compiler/report/error_text.h"

#include <algorithm>
#include <map>
#include <ranges>

#include "compiler/report/summary.h"
#include "runtime/backend.h"

namespace mxc {
namespace {

// For each reason; the JSON has them all.
constexpr std::size_t kShownNodes = 3;

std::string percent_text(double share) { return share_text(share, 2); }

std::string engine_text(const EngineOptions& engine) {
  if (engine.interpret) {
    return "the reference interpreter";
  }
  return engine.gpu ? engine.gpu->name() : "the CPU back end";
}

std::string figures_text(const ErrorFigures& error) {
  if (error.non_finite > 0) {
    return fmt::format("{} results are not finite", error.non_finite);
  }
  return fmt::format("largest difference {}, relative L2 {}, cosine {:.6f}{}",
                     difference_text(error.max_abs), difference_text(error.rel_l2), error.cosine,
                     error.top1 ? ", top-1 agreement " + percent_text(*error.top1) : "");
}

Lines kept_lines(const std::vector<KeptNode>& kept) {
  std::map<std::string, Lines> by_reason;
  for (const auto& [node, reason] : kept) {
    by_reason[reason].push_back(node);
  }
  Lines lines;
  for (const auto& [reason, nodes] : by_reason) {
    lines.push_back(fmt::format("{}: {}", nodes.size(), reason));
    for (const std::string& node : nodes | std::views::take(kShownNodes)) {
      lines.push_back("  " + node);
    }
    if (nodes.size() > kShownNodes) {
      lines.push_back(fmt::format("  and {} more", nodes.size() - kShownNodes));
    }
  }
  return lines;
}

Lines budget_lines(const BudgetReport& budget, const ErrorFigures& confirmed) {
  Lines lines = {
      fmt::format("{} error at most {}: {}, with {} of {} layers in float{}", budget.metric,
                  budget.limit, budget.met ? "met" : "NOT MET", budget.layers_in_float,
                  budget.layers,
                  budget.layers_per_token == 0
                      ? ""
                      : fmt::format(" and per-token scales for {}", budget.layers_per_token)),
      fmt::format("{:.3g} on the {} samples of the search, {:.3g} on the {} held out",
                  budget.search_error, budget.search_samples, budget.confirmation_error,
                  budget.confirmation_samples)};
  if (budget.metric == Metric::kTop1) {
    lines.push_back(fmt::format("{:.3g} estimated from the margins of the {} held-out rows",
                                confirmed.flip_rate, confirmed.rows));
    if (budget.met && std::max(budget.search_error, budget.confirmation_error) > budget.limit) {
      lines.back() += ", so the budget is rounded up to whole rows";
    }
  }
  if (budget.met && budget.refused_choices > 0) {
    lines.push_back(fmt::format(
        "the held-out samples refused {} bolder choice(s) first, so their figure is optimistic",
        budget.refused_choices));
  }
  return lines;
}

Lines error_lines(const CompileReport& report, const ConversionReport& conversion) {
  if (!conversion.measurement) {
    return {"unknown: " + conversion.unmeasured};
  }
  const auto& [error, inputs, engine] = *conversion.measurement;
  Lines lines = {figures_text(error),
                 fmt::format("against fp32, by {}, on {}", engine_text(engine), inputs)};
  if (report.precision.ends_with("16") && !engine.interpret && !engine.gpu) {
    lines.push_back(fmt::format(
        "that computes in f32; a device that rounds each result to {} has a larger error",
        report.precision));
  }
  return lines;
}

std::vector<std::string> node_row(const NodeError& node) {
  return {format_as(node.origin),        node.op,
          difference_text(node.max_abs), difference_text(node.rel_l2),
          difference_text(node.own),     difference_text(node.added()),
          node.jumps() ? "jumps" : ""};
}

std::string nodes_table(const std::vector<NodeError>& nodes) {
  Table table("<<>>>><");
  table.add({"source node", "op", "max diff", "relative L2", "own", "added"});
  for (const NodeError& node : nodes) {
    table.add(node_row(node));
  }
  return table.text();
}

}  // namespace

void add_conversion(Summary& summary, const CompileReport& report) {
  if (!report.conversion) {
    return;
  }
  const ConversionReport& conversion = *report.conversion;
  const bool for_cpu = !report.target.is_gpu();
  if (report.precision == "int8") {
    summary.add("in int8", percent_text(report.int8_share) + " of the multiply-adds");
  } else if (for_cpu && report.precision == "fp16") {
    summary.add("in fp16", "on the CPU this only saves space: its kernels compute in f32");
  } else if (for_cpu && report.precision == "bf16") {
    summary.add("in bf16", "on a CPU without BF16 instructions this only saves space");
  }
  summary.add("in float", kept_lines(conversion.kept));
  if (conversion.budget && conversion.measurement) {
    summary.add("budget", budget_lines(*conversion.budget, conversion.measurement->error));
  }
  summary.add("error", error_lines(report, conversion));
  if (report.written_error) {
    summary.add("read back", figures_text(*report.written_error));
  }
}

std::string nodes_text(const NodeComparison& comparison) {
  std::string text = fmt::format("each node by {}, on {}\n\n{}\n", engine_text(comparison.engine),
                                 comparison.inputs, nodes_table(comparison.nodes));
  const auto add = [&](std::string_view heading, const std::vector<NodeError>& nodes) {
    text += nodes.empty() ? "" : fmt::format("{}:\n\n{}\n", heading, nodes_table(nodes));
  };
  add("left out, as nothing computed from them shows their difference", comparison.restated);
  add("the most error arises at", comparison.worst_sources());
  add("the error grows most at", comparison.worst_growth());
  return text;
}

}  // namespace mxc
