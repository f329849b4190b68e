#include "compiler/jobs/opt.h"

#include <algorithm>

#include "compiler/check/self_check.h"
#include "compiler/extensions.h"
#include "compiler/source.h"
#include "ir/support/mapped_file.h"
#include "ir/text/parser.h"
#include "ir/text/printer.h"
#include "passes/pipeline.h"

namespace mxc {
namespace {

void check_passes(const Source& source, const Module& module, double tolerance,
                  const Observer& observer) {
  const SelfCheck check = check_against_source(
      source, module,
      {.tolerance = tolerance_for(source.module, tolerance), .engine = {.interpret = true}},
      observer);
  if (!check.unchecked.empty()) {
    fail(ErrorKind::kCheck, "the passes cannot be checked: {}", check.unchecked);
  }
  for (const Comparison::Output& output : check.comparison.outputs) {
    if (!output.difference.passed()) {
      fail(ErrorKind::kCheck, "the passes change the output {}: {}", quote(output.name),
           output.difference.failure);
    }
  }
}

OptReport::Entry transform(const Source& source, const OptJob& job, const Observer& observer) {
  const auto text = [&](const Module& module) {
    return to_text(module, job.weights ? PrintOptions() : without_weights());
  };
  std::vector<const Pass*> passes;
  for (const std::string& name : job.passes) {
    passes.push_back(
        with_context([] { return "--pass"; }, [&] { return &source.passes->find(name); }));
  }
  std::ranges::copy(source.passes->pipeline(job.options.level.value_or(0)),
                    std::back_inserter(passes));

  OptReport::Entry entry;
  PassOptions options{.verify_each = job.verify_each};
  if (job.print_after_all) {
    options.after_each = [&](const Pass& pass, const Module& module) {
      entry.snapshots.push_back({.pass = pass.name, .ir = text(module)});
    };
  }
  observer.stage("running the passes");
  Module module = clone(source.module);
  entry.rewrites = run_passes(module, without(passes, job.options.disabled_passes), options);
  if (job.check) {
    check_passes(source, module, job.tolerance, observer);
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
