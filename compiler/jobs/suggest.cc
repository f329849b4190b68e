#include "compiler/jobs/suggest.h"

#include <algorithm>
#include <memory>
#include <optional>
#include <ranges>
#include <set>
#include <utility>

#include "compiler/data/feed.h"
#include "compiler/engine.h"
#include "compiler/optimization.h"
#include "compiler/profile/timing.h"
#include "compiler/specialization.h"
#include "compiler/suggest/choice.h"
#include "ir/contract.h"
#include "passes/pipeline.h"
#include "passes/rules/rule_file.h"
#include "runtime/file/output_file.h"

namespace mxc {
namespace {

constexpr std::size_t kLongestName = 200;  // In a comment.

// The graph that a further rule file would get.
struct Snapshot {
  explicit Snapshot(Module seen) : module(std::move(seen)), labelled(module) {}

  Module module;
  LabelledModule labelled;
};

// The passes, with one more where rule files run: it takes the snapshot, and goes on with its
// labels.
std::shared_ptr<const PassSet> with_snapshot(const PassSet& passes,
                                             std::optional<Snapshot>& snapshot) {
  const auto take = [&snapshot](Module& module, RewriteLog& /*log*/) {
    erase_dead_nodes(*module.graph);
    snapshot.emplace(std::move(module));
    module = snapshot->labelled.copy();
  };
  const auto extended = std::make_shared<PassSet>(passes);
  extended->insert({.name = "label-for-suggest", .run = take}, "fuse-elementwise");
  return extended;
}

std::set<std::string> rule_names(const PassSet& passes) {
  std::set<std::string> names;
  for (const Pass& pass : passes.all()) {
    for (const Rule& rule : pass.rules ? pass.rules() : Rules()) {
      names.insert(rule.name);
    }
  }
  return names;
}

Suggestion describe_fusion(const ChosenFusion& fusion, const SavingModel& model) {
  Suggestion suggestion{.name = fusion.name,
                        .occurrences = std::ssize(fusion.occurrences),
                        .launches = fusion.saving.launches,
                        .milliseconds = fusion.saving.milliseconds,
                        .saved_bytes = static_cast<std::int64_t>(fusion.saving.bytes),
                        .gain_ms = fusion.saving.gain_ms,
                        .rule = fusion.rule};
  const Subgraph& best = *std::ranges::max_element(
      fusion.occurrences, {}, [&](const Subgraph& it) { return model.of(it).gain_ms; });
  Origin origin;
  for (const Node* node : std::views::reverse(best)) {
    suggestion.ops.emplace_back(node->op().name);
    origin.merge(node->origin());
  }
  suggestion.example.assign(origin.names().begin(), origin.names().end());
  return suggestion;
}

std::string rule_file_text(const std::vector<Suggestion>& suggestions) {
  std::string text = fmt::format("mxrules {}\n", kRulesFormatVersion);
  for (const Suggestion& suggestion : suggestions) {
    text += '\n';
    if (!suggestion.example.empty()) {
      text +=
          fmt::format("// As at {}.\n", quote(suggestion.example.back().substr(0, kLongestName)));
    }
    text += suggestion.rule;
  }
  return text;
}

}  // namespace

SuggestReport suggest(const SuggestJob& job, const Observer& observer) {
  Source source = load_source(job.model, job.options, observer);
  require(source.format != ModelFormat::kCompiled,
          "{} is compiled, so no rule can change it; give its source model",
          quote(job.model.string()));
  std::optional<OutputFile> out;
  if (!job.output.empty()) {
    refuse_overwriting(job.output, files_in_use(source, job.options, job.inputs));
    out.emplace(job.output);
  }
  source = specialize_if_needed(std::move(source), job.inputs, observer);
  std::optional<Snapshot> snapshot;
  source.passes = with_snapshot(*source.passes, snapshot);
  const EngineOptions engine = open_target(source.target, {.threads = job.threads}, observer);
  Module runnable = runnable_module(source, job.options, engine, observer);
  const Snapshot& seen = snapshot.value();
  const NodeTimes times = with_context(
      [&] { return quote(job.model.string()); },
      [&] { return time_nodes(seen.labelled, std::move(runnable), job.inputs, engine, observer); });

  observer.stage("searching");
  SuggestReport report{.model = job.model,
                       .output = job.output,
                       .device = device_name(engine),
                       .inputs = describe_inputs(seen.module, times.inputs),
                       .threads = times.threads,
                       .milliseconds = times.milliseconds};
  const SavingModel model(times.costs, bind_inputs(seen.module, times.inputs));
  for (const ChosenFusion& fusion :
       choose_fusions(seen.module, model, rule_names(*source.passes))) {
    report.suggestions.push_back(describe_fusion(fusion, model));
  }
  if (out) {
    out->write(rule_file_text(report.suggestions));
    out->commit();
  }
  return report;
}

}  // namespace mxc
