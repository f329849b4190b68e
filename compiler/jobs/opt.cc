#include "compiler/jobs/opt.h"

#include <algorithm>

#include "compiler/check/pass_check.h"
#include "compiler/data/names.h"
#include "compiler/extensions.h"
#include "compiler/pass_trace.h"
#include "compiler/rule_check/counter_example.h"
#include "compiler/source.h"
#include "ir/support/mapped_file.h"
#include "ir/text/parser.h"
#include "ir/text/printer.h"
#include "passes/pipeline.h"

namespace mxc {
namespace {

void require_same_meaning(const Source& source, const Module& module, double tolerance,
                          const Observer& observer) {
  const PassCheck check = check_passes(source, module, tolerance, observer);
  if (!check.unchecked.empty()) {
    fail(ErrorKind::kCheck, "the passes cannot be checked: {}", check.unchecked);
  }
  if (!check.failure.empty()) {
    fail(ErrorKind::kCheck, "{}", check.failure);
  }
}

// With neither passes nor a level given, those of the rule files.
std::vector<const Pass*> chosen_passes(const PassSet& known, const OptJob& job) {
  std::vector<const Pass*> passes;
  passes.reserve(job.passes.size());
  for (const std::string& name : job.passes) {
    passes.push_back(with_context([] { return "--pass"; }, [&] { return &known.find(name); }));
  }
  for (const Pass* pass : known.pipeline(job.options.level.value_or(0))) {
    if (job.options.level ||
        (job.passes.empty() && job.rule.empty() && pass->name.starts_with("rules-"))) {
      passes.push_back(pass);
    }
  }
  return without(std::move(passes), job.options.disabled_passes);
}

OptReport::Entry transform(const Source& source, const OptJob& job, const Observer& observer) {
  const auto text = [&](const Module& module) {
    return to_text(module, job.weights ? PrintOptions() : without_weights());
  };
  std::vector<const Pass*> passes = chosen_passes(*source.passes, job);
  std::optional<Pass> single;
  if (!job.rule.empty()) {
    single = rule_check::single_rewrite(*source.passes, job.rule);
    passes.insert(passes.begin(), &*single);
  }
  const std::vector<std::string>& printed = job.options.printed_passes;
  for (const std::string& name : printed) {
    require(std::ranges::find(passes, name, &Pass::name) != passes.end(),
            "--print-after: {} is not one of the passes that run", quote(name));
  }

  // Here the IR is the result, so the trace has only the times.
  PassTrace trace({.time_passes = job.options.time_passes}, observer);
  OptReport::Entry entry;
  const auto start = [&](const Pass&, const Module&) { trace.start_pass(); };
  const auto record = [&](const Pass& pass, const Module& module) {
    trace.end_pass(pass, module);
    if (job.print_after_all || contains(printed, pass.name)) {
      entry.snapshots.push_back({.pass = pass.name, .ir = text(module)});
    }
  };
  observer.stage("running the passes");
  Module module = clone(source.module);
  entry.rewrites = run_passes(
      module, passes, {.verify_each = job.verify_each, .before_each = start, .after_each = record});
  trace.finish();
  if (!job.split) {
    warn_of_idle_rules(passes, entry.rewrites, observer);
  }
  if (job.check) {
    require_same_meaning(source, module, job.tolerance, observer);
  }
  entry.ir = text(module);
  return entry;
}

}  // namespace

OptReport opt(const OptJob& job, const Observer& observer) {
  OptReport report{.remarks = job.remarks};
  if (!job.split) {
    report.modules.push_back(
        transform(load_checked_source(job.model, job.options, observer), job, observer));
    return report;
  }
  const std::shared_ptr<const PassSet> passes = load_extensions(job.options);
  const std::shared_ptr<const MappedFile> file = MappedFile::open(job.model);
  ParseOptions place{.file_name = job.model.string()};
  for (std::string_view rest = file->text(); !rest.empty() || report.modules.empty();) {
    const std::string_view part = rest.substr(0, rest.find(kModuleSeparator));
    const Source source{
        .format = ModelFormat::kIrText, .module = parse(part, place), .passes = passes};
    report.modules.push_back(
        with_context([&] { return fmt::format("{}:{}", place.file_name, place.first_line); },
                     [&] { return transform(source, job, observer); }));
    place.first_line += std::ranges::count(part, '\n') + 1;
    rest.remove_prefix(std::min(rest.size(), part.size() + kModuleSeparator.size()));
  }
  return report;
}

}  // namespace mxc
