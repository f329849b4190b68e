#include "compiler/blame/bisect.h"

#include <algorithm>
#include <array>
#include <utility>

#include "compiler/blame/lit_test.h"
#include "compiler/check/plugin_kernels.h"
#include "compiler/jobs/opt.h"
#include "compiler/optimization.h"
#include "compiler/pass_trace.h"
#include "runtime/file/output_file.h"

namespace mxc {
namespace {

namespace fs = std::filesystem;

const EngineOptions& interpreter() {
  static const EngineOptions options{.interpret = true};
  return options;
}

// Keeps a number of steps after which the model is right, and one after which it is wrong, and
// halves the gap between them.
WrongRewrite search(const Replay& replay, Oracle& oracle, std::int64_t steps, Verdict right,
                    Verdict wrong, const Observer& observer) {
  std::int64_t low = 0;
  std::int64_t high = steps;
  while (high - low > 1) {
    observer.stage(fmt::format("bisecting steps {} to {}", low + 1, high));
    const std::int64_t middle = low + ((high - low) / 2);
    Verdict verdict = oracle.judge(replay.run(middle), interpreter());
    (verdict.passed() ? low : high) = middle;
    (verdict.passed() ? right : wrong) = verdict;
  }
  return {.step = {.number = high}, .before = std::move(right), .after = std::move(wrong)};
}

std::optional<Site> worst_kernel(const Module& compiled, const VerifyJob& job,
                                 const Observer& observer) {
  constexpr double kRounding = 1e-5;
  try {
    const std::vector<NodeError> worst =
        compare_nodes(compiled, compiled, {.inputs = job.inputs, .engine = job.engine}, observer)
            .worst_sources();
    if (worst.empty() || worst.front().own <= kRounding) {
      return std::nullopt;
    }
    const std::span<const std::string> names = worst.front().origin.names();
    return Site{
        .op = worst.front().op, .node = names.front(), .nodes = {names.begin(), names.end()}};
  } catch (const Error& error) {
    observer.warn(fmt::format("the kernels cannot be compared one by one: {}", error.what()));
    return std::nullopt;
  }
}

void reproduce(const Scene& scene, const Source& source, const VerifyJob& job,
               const Tensors& inputs, const fs::path& output, WrongRewrite& found) {
  const double tolerance = std::min(job.tolerance().absolute, OptJob().tolerance);
  found.reproducer =
      find_reproducer(scene, source.passes->find(scene.step.pass), inputs, tolerance);
  if (!found.reproducer) {
    found.obstacle = "no small part of the model shows the fault alone, even with its real values";
    return;
  }
  if (found.step.site.op.empty()) {
    found.step.site = found.reproducer->site;
  }
  const std::string arguments = check_arguments(job.options, found.step.pass, tolerance);
  const std::string title =
      fmt::format("{} of {} is wrong: {}", found.step,
                  quote(job.models.front().filename().string()), found.reproducer->failure);
  // What was found is still worth showing where the folder is read-only.
  try {
    OutputFile file(output);
    file.write(lit_test(without_substitutions(arguments), title, found.reproducer->ir));
    file.commit();
    found.file = output;
    found.command = fmt::format("mxc-opt {} {}", shell_word(output.string()), arguments);
  } catch (const Error& error) {
    found.obstacle = error.what();
  }
}

}  // namespace

std::string_view format_as(Culprit culprit) {
  constexpr auto kNames = std::to_array<std::string_view>({"none", "rewrite", "kernel", "source"});
  return kNames.at(static_cast<std::size_t>(culprit));
}

BisectReport bisect(VerifyJob job, fs::path output, const Observer& observer) {
  require(job.models.size() == 1 && job.references.size() <= 1,
          "--bisect takes one model, and at most one reference");
  require(!job.per_node, "--bisect and --per-node cannot be given together");
  const fs::path& model = job.models.front();
  const Source source = load_source_to_follow(model, job.options, job.inputs, observer);
  require(!lowers_precision(source, job.options),
          "--bisect follows rewrites, and lowering the precision is none: leave out --precision to "
          "check the rewrites, or use --per-node to see where {} loses accuracy",
          job.options.precision);
  if (output.empty()) {
    output = model.filename().replace_extension(".repro.mxir");
  }
  std::vector<FileInUse> files = files_in_use(source, job.options, job.inputs);
  for (const fs::path& reference : job.references) {
    files.push_back({.path = reference, .role = "the reference"});
  }
  refuse_overwriting(output, files);
  job.engine = open_target(source.target, job.engine, observer);

  observer.stage("optimising");
  warn_of_idle_options(source, job.options, observer);
  const Replay replay(source.module, all_passes_for(source, job.options));
  const auto [compiled, steps] = replay.run_all(job.options, observer);
  Oracle oracle(job, source, compiled, observer);
  observer.stage("running the compiled model");
  BisectReport report{.model = model,
                      .device = device_name(job.engine),
                      .compiled = oracle.judge(compiled, job.engine),
                      .steps = steps};
  report.against = oracle.description();
  if (report.compiled.passed()) {
    // A plug-in's kernel may write out of bounds, and yet give the right result.
    check_plugin_kernels(compiled, oracle.inputs(), job.engine,
                         job.gives_tolerance() ? std::optional(job.tolerance()) : std::nullopt);
    return report;
  }

  observer.stage("running the reference interpreter");
  const Verdict first =
      job.references.empty() ? Verdict() : oracle.judge(source.module, interpreter());
  if (!first.passed()) {
    report.culprit = Culprit::kSource;
    report.interpreted = first;
    return report;
  }
  const Verdict last =
      job.engine.interpret ? report.compiled : oracle.judge(compiled, interpreter());
  if (last.passed()) {
    report.culprit = Culprit::kKernel;
    report.interpreted = last;
    report.kernel = worst_kernel(compiled, job, observer);
    return report;
  }

  report.culprit = Culprit::kRewrite;
  WrongRewrite& found =
      report.rewrite.emplace(search(replay, oracle, steps, first, last, observer));
  observer.stage("cutting out a reproducer");
  const Scene scene = replay.scene_of(found.step.number);
  found.step = scene.step;
  reproduce(scene, source, job, oracle.inputs(), output, found);
  return report;
}

}  // namespace mxc
