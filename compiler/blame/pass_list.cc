#include "compiler/blame/pass_list.h"

#include <algorithm>

#include "compiler/extensions.h"
#include "compiler/report/table.h"
#include "passes/pipeline.h"
#include "passes/rewrite/rule.h"

namespace mxc {
namespace {

std::optional<int> least_level(const PassSet& passes, const Pass& pass) {
  for (int level = 0; level <= kMaxOptimizationLevel; ++level) {
    if (std::ranges::count(passes.pipeline(level), &pass) > 0) {
      return level;
    }
  }
  return std::nullopt;
}

}  // namespace

PassList list_passes(const CompileOptions& options) {
  const std::shared_ptr<const PassSet> passes = load_extensions(options);
  std::vector<const Pass*> ordered = passes->pipeline(kMaxOptimizationLevel);
  for (const Pass& pass : passes->all()) {
    if (std::ranges::count(ordered, &pass) == 0) {
      ordered.push_back(&pass);
    }
  }
  PassList list;
  for (const Pass* pass : ordered) {
    list.passes.push_back({.name = pass->name,
                           .summary = pass->summary,
                           .level = least_level(*passes, *pass),
                           .added = pass->added});
    for (const Rule& rule : pass->rules ? pass->rules() : Rules()) {
      list.passes.back().rules.push_back(rule.name);
    }
  }
  return list;
}

std::string report_text(const PassList& list) {
  Table table("<<<");
  table.add({"pass", "runs from", "what it does"});
  for (const PassList::Entry& pass : list.passes) {
    table.add({pass.name, pass.level ? fmt::format("-O{}", *pass.level) : "--pass", pass.summary});
  }
  return table.text();
}

}  // namespace mxc
