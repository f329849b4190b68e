#include "compiler/blame/bisect.h"
#include "compiler/report/summary.h"

namespace mxc {
namespace {

constexpr std::size_t kShownNodes = 12;
// Of the error after a rewrite. If more was there before it, the rewrite is not alone to blame.
constexpr double kNotableShare = 0.1;

Lines verdict_lines(const Verdict& verdict) {
  Lines lines{fmt::format("{}: the largest difference is {}",
                          verdict.passed() ? "passed" : "FAILED",
                          difference_text(verdict.max_abs_diff))};
  if (!verdict.passed()) {
    lines.push_back(verdict.failure);
  }
  return lines;
}

Lines node_lines(const Site& site) {
  Lines lines;
  for (const std::string& name : site.nodes) {
    if (lines.size() == kShownNodes) {
      lines.push_back(fmt::format("and {} more", site.nodes.size() - kShownNodes));
      break;
    }
    lines.push_back(quote(name));
  }
  return lines;
}

Lines reproducer_lines(const WrongRewrite& found) {
  if (!found.reproducer || found.file.empty()) {
    return {"none: " + found.obstacle};
  }
  const Reproducer& it = *found.reproducer;
  return {fmt::format("{}, {} node{}{}{}", found.file.string(), it.nodes, it.nodes == 1 ? "" : "s",
                      it.has_real_weights ? ", real weights" : "",
                      it.has_real_inputs ? ", real activations" : ""),
          found.command};
}

void add_rewrite(Summary& summary, const WrongRewrite& found, std::int64_t steps) {
  summary.add("culprit", fmt::format("{}, step {} of {}", found.step, found.step.number, steps));
  summary.add("source nodes", node_lines(found.step.site));
  summary.add("before it", verdict_lines(found.before));
  summary.add("after it", verdict_lines(found.after));
  if (found.before.max_abs_diff > kNotableShare * found.after.max_abs_diff) {
    summary.add("", "earlier steps made a part of the error; a smaller --tol finds the first");
  }
  summary.add("reproducer", reproducer_lines(found));
}

}  // namespace

std::string report_text(const BisectReport& report) {
  Summary summary;
  summary.add("model", fmt::format("{} on {}", report.model.string(), report.device));
  summary.add("against", report.against);
  summary.add("compiled", verdict_lines(report.compiled));
  switch (report.culprit) {
    case Culprit::kNone:
      summary.add("culprit", "none: there is nothing to bisect");
      break;
    case Culprit::kSource:
      summary.add("culprit", Lines{"the reference, or how the model is read: the unoptimised graph "
                                   "misses it too",
                                   "leave out --reference to check the rewrites"});
      break;
    case Culprit::kKernel:
      summary.add("culprit",
                  Lines{"a kernel: the optimised graph is right on the interpreter",
                        report.kernel ? fmt::format("most error arises at {}", *report.kernel)
                                      : "no node stands out, so it may be rounding"});
      break;
    case Culprit::kRewrite:
      add_rewrite(summary, report.rewrite.value(), report.steps);
      break;
  }
  if (report.interpreted) {
    summary.add("interpreted", verdict_lines(*report.interpreted));
  }
  return summary.text();
}

}  // namespace mxc
