#include <algorithm>
#include <utility>

#include "compiler/blame/explain.h"
#include "compiler/blame/repeats.h"
#include "compiler/data/names.h"
#include "compiler/report/summary.h"

namespace mxc {
namespace {

// For each rule, unless --rule asks for it.
constexpr std::size_t kShownGroups = 3;

// The most frequent first. A line that stands for several ends with their number.
Lines summarize(const Lines& lines, bool in_full) {
  std::vector<Repeat> repeats = join_repeats(lines);
  std::ranges::stable_sort(repeats, std::greater(), &Repeat::count);
  // "and 1 more" would take the room of the line that it hides.
  const std::size_t shown =
      !in_full && repeats.size() > kShownGroups + 1 ? kShownGroups : repeats.size();
  Lines summary;
  std::size_t left = lines.size();
  for (const auto& [text, count] : std::span(repeats).first(shown)) {
    summary.push_back(count == 1 || repeats.size() == 1 ? text
                                                        : fmt::format("{}  x{}", text, count));
    left -= count;
  }
  if (left > 0) {
    summary.push_back(fmt::format("and {} more", left));
  }
  return summary;
}

void add_rows(Table& table, std::string label, std::string name, std::size_t count,
              const Lines& lines) {
  for (const std::string& line : lines) {
    table.add({std::exchange(label, ""), std::exchange(name, ""),
               count > 0 ? std::to_string(std::exchange(count, 0)) : "", line});
  }
}

Lines firing_lines(const RuleAccount& rule, bool in_full) {
  Lines lines;
  for (const Site& site : rule.firings) {
    const bool has_others = in_full && site.nodes.size() > 1;
    lines.push_back(format_as(site) + (has_others ? ", from " + quote_all(site.nodes) : ""));
  }
  return in_full ? lines : summarize(lines, in_full);
}

Lines miss_lines(const RuleAccount& rule, bool in_full) {
  Lines lines;
  for (const NearMiss& miss : rule.misses) {
    lines.push_back(miss.site.op.empty() ? miss.reason
                                         : fmt::format("{}: {}", miss.site, miss.reason));
  }
  lines = summarize(lines, in_full);
  if (rule.wanted && rule.firings.empty()) {
    if (lines.empty()) {
      lines.emplace_back("when this pass runs, no node has the op that the pattern ends with");
    }
    if (!rule.fires_before.empty()) {
      lines.push_back(fmt::format("it would fire if it ran `before {}`", rule.fires_before));
    }
  }
  return lines;
}

std::string firings_text(const ExplainReport& report) {
  Table table("<<><");
  for (const PassAccount& pass : report.passes) {
    std::string label = pass.name;
    std::size_t tidying = 0;
    for (const RuleAccount& rule : pass.rules) {
      if (rule.tidies && !report.narrowed) {
        tidying += rule.firings.size();
      } else if (!rule.firings.empty()) {
        add_rows(table, std::exchange(label, ""), rule.name, rule.firings.size(),
                 firing_lines(rule, report.narrowed));
      } else if (rule.wanted) {
        table.add({std::exchange(label, ""), rule.name, "0", "fired nowhere"});
      }
    }
    if (tidying > 0) {
      table.add({label, "(simplifications)", std::to_string(tidying)});
    }
  }
  return table.text();
}

std::string misses_text(const ExplainReport& report) {
  Table table("<<><");
  for (const PassAccount& pass : report.passes) {
    for (const RuleAccount& rule : pass.rules) {
      add_rows(table, "", rule.name, rule.misses.size(), miss_lines(rule, report.narrowed));
    }
  }
  return table.text();
}

}  // namespace

std::string report_text(const ExplainReport& report) {
  const std::string firings = firings_text(report);
  const std::string misses = misses_text(report);
  return fmt::format("{} at -O{}: {} ops to {}\n\n{}\n{}", quote(report.model.string()),
                     report.level, report.nodes_before, report.nodes_after,
                     firings.empty() ? "No rule fired.\n" : firings,
                     misses.empty() ? "No near misses.\n" : "Near misses:\n" + misses);
}

}  // namespace mxc
