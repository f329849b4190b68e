#include "compiler/jobs/compile.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <utility>

#include "compiler/check/plugin_kernels.h"
#include "compiler/data/feed.h"
#include "compiler/engine.h"
#include "compiler/extensions.h"
#include "compiler/precision/work.h"
#include "compiler/release/assets.h"
#include "compiler/release/read_back.h"
#include "compiler/report/report.h"
#include "compiler/specialization.h"
#include "compiler/stopwatch.h"
#include "compiler/version.h"
#include "passes/pipeline.h"
#include "passes/trim/padding.h"
#include "passes/trim/unused_padding.h"
#include "plugin/plugin.h"
#include "runtime/file/plugins.h"

namespace mxc {
namespace {

namespace fs = std::filesystem;

std::optional<FileDigest> digest_if_given(const fs::path& path) {
  return path.empty() ? std::nullopt : std::optional(digest_of(path));
}

// The stages, in order. A numerical check that fails leaves its message in the report.
class Compilation {
 public:
  Compilation(const CompileJob& job, const fs::path& output, const Observer& observer)
      : job_(&job),
        observer_(&observer),
        check_(job.check),
        source_(load_checked_source(job.model, job.options, observer)),
        lowers_(lowers_precision(source_, job.options)),
        writes_onnx_(output_format(output) == ModelFormat::kOnnx),
        assets_(job.release.copy_assets ? assets_beside(job.model) : std::vector<fs::path>()),
        release_(output, job.release, files_to_keep()),
        report_{.model = job.model,
                .output = output,
                .target = source_.target,
                .precision = precision_of(source_.module),
                .level = job.options.level_or_default(),
                .disabled_passes = job.options.disabled_passes,
                .before = take_census(source_.module)} {
    require(job.verify || lowers_ || job.check.inputs.empty(),
            "--inputs is for the check that --no-verify skips");
    require(!job.options.tf32 || output_format(output) == ModelFormat::kCompiled,
            "--tf32 is for an .mxc, which is the only format that can record it");
    require(!job.options.unused_padding || !writes_onnx_,
            "--unused-padding saves nothing in an ONNX file; compile to an .mxc");
    require(!writes_onnx_ || !skips_padding(source_.module),
            "{} skips padding, which ONNX cannot express; compile its source model to ONNX",
            quote(job.model.string()));
    for (const fs::path& file : source_.files) {
      report_.source_bytes += static_cast<std::int64_t>(fs::file_size(file));
    }
  }

  CompileReport run() {
    for (const auto stage : {&Compilation::prepare, &Compilation::optimize, &Compilation::lower,
                             &Compilation::finish, &Compilation::write, &Compilation::publish}) {
      if (report_.failure.empty()) {
        (this->*stage)();
      }
    }
    return report_;
  }

 private:
  std::vector<FileInUse> files_to_keep() const {
    std::vector<FileInUse> files = files_in_use(source_, job_->options, job_->check.inputs);
    for (const fs::path& asset : assets_) {
      files.push_back({.path = asset, .role = "the model's asset"});
    }
    return files;
  }

  // The file gets the outline. What is optimised and checked is the graph for the given inputs.
  void set_outline_aside() {
    const Outline& outline = source_.outline.value();
    constexpr std::string_view kRemedy = "make those inputs initializers of the model";
    require(output_format(report_.output) == ModelFormat::kCompiled,
            "{}; only an .mxc can hold such a model, so compile to that, or {}", outline.reason,
            kRemedy);
    require(!lowers_, "{}; to store it in a lower precision, {}", outline.reason, kRemedy);
    require(source_.files.size() == 1,
            "{}; an .mxc cannot carry its external data, so run the ONNX file itself, or {}",
            outline.reason, kRemedy);
    require(!job_->options.unused_padding, "{}; to use --unused-padding, {}", outline.reason,
            kRemedy);
    require(job_->options.rule_files.empty(),
            "{}; an .mxc cannot carry --rules for that, so give them to `mxc run`, or {}",
            outline.reason, kRemedy);
    report_.specialized_for = outline.inputs;
    report_.before = {};
    outline_ = std::move(source_);
    if (job_->check.inputs.empty()) {
      source_ = {.target = outline_->target, .files = outline_->files};
      return;
    }
    source_ =
        specialize(*outline_, read_inputs(outline_->module, job_->check.inputs, {}), *observer_);
    report_.precision = precision_of(source_.module);
    report_.before = take_census(source_.module);
  }

  void prepare() {
    if (source_.outline) {
      set_outline_aside();
    }
    if (lowers_) {
      calibration_ = prepare_conversion(source_.module, job_->options.lowering, *observer_);
    }
    if (job_->release.copy_assets && assets_.empty()) {
      observer_->warn("--copy-assets: there is no tokenizer or configuration beside the model");
    }
    release_.copy_assets(assets_);
    report_.assets = release_.assets();
    if (job_->verify || lowers_) {
      open_engine();
    }
  }

  // A model can be compiled on a machine that cannot run it.
  void open_engine() {
    try {
      check_.engine = open_target(source_.target, check_.engine, *observer_);
    } catch (const Error& error) {
      if (error.kind() != ErrorKind::kResource) {
        throw;
      }
      check_.engine.interpret = true;
      report_.kernels_not_run = error.what();
    }
  }

  CompileOptions pass_options() const {
    CompileOptions options = job_->options;
    for (const Pass* pass : source_.passes->pipeline(options.level_or_default())) {
      if (writes_onnx_ && !pass->suits_onnx) {
        options.disabled_passes.emplace_back(pass->name);
      }
    }
    return options;
  }

  // The passes are checked in the source's precision, where no rounding can hide a wrong rewrite.
  void optimize() {
    if (outline_ && job_->check.inputs.empty()) {
      if (job_->verify) {
        report_.check = {.unchecked = fmt::format(
                             "its graph depends on the values of {}; give some with --inputs",
                             report_.specialized_for)};
        observer_->warn("the result is unchecked: " + report_.check->unchecked);
      }
      return;
    }
    const Stopwatch stopwatch;
    Optimization optimization = optimize_source(source_, pass_options(), *observer_);
    report_.passes_ms = stopwatch.milliseconds();
    report_.rewrites = std::move(optimization.rewrites);
    report_.effects = std::move(optimization.effects);
    adopt(std::move(optimization.module));
    if (lowers_ && job_->verify) {
      check(run_late_passes(clone(module_), source_, pass_options(), {}).module);
    }
  }

  void lower() {
    if (!lowers_) {
      return;
    }
    Conversion conversion = convert_precision(module_, std::move(calibration_), job_->options,
                                              {.engine = check_.engine,
                                               .for_gpu = source_.target.is_gpu(),
                                               .for_onnx = writes_onnx_,
                                               .measure = true,
                                               .inputs = job_->check.inputs},
                                              *observer_);
    measured_ = std::move(conversion.measured);
    const Census before = report_.after;
    adopt(std::move(conversion.module));
    const std::string& wanted = job_->options.precision;
    report_.effects.push_back(effect_of("lower-to-" + wanted, before, report_.after));
    report_.precision = wanted == "int8" ? precision_of(module_) : wanted;
    report_.failure = conversion.report.failure();
    report_.conversion = std::move(conversion.report);
    if (report_.precision != wanted) {
      observer_->warn("nothing could be quantised, so the model stays in " + report_.precision);
    }
  }

  void finish() {
    if (outline_ && job_->check.inputs.empty()) {
      return;
    }
    const Stopwatch stopwatch;
    Optimization late = run_late_passes(std::move(module_), source_, pass_options(), *observer_);
    report_.passes_ms += stopwatch.milliseconds();
    report_.rewrites.merge(late.rewrites);
    report_.effects.insert(report_.effects.end(), late.effects.begin(), late.effects.end());
    adopt(std::move(late.module));
    warn_of_idle_kernels(job_->options, report_.plugins, *observer_);
    if (writes_onnx_) {
      return;  // The file is checked once it is written.
    }
    if (!lowers_) {
      check(module_);
      return;
    }
    // In this precision, a plug-in's kernel may meet other types than it did in the check.
    if (job_->verify && !measured_.empty()) {
      check_plugin_kernels(module_, measured_.front().inputs, check_.engine);
    }
    if (std::ranges::any_of(late.effects, &PassEffect::changes_ops)) {
      measure_again();
    }
  }

  // The late passes have changed the graph whose error was measured.
  void measure_again() {
    const std::optional<Measurement>& before = report_.conversion.value().measurement;
    if (!job_->verify || !before) {
      return;
    }
    observer_->stage("measuring the finished model");
    for (Batch& batch : measured_) {
      for (std::size_t i = 0; i < batch.expected.size(); ++i) {
        batch.expected[i] =
            with_zero_padding(module_, batch.inputs, module_.output_names[i], batch.expected[i]);
      }
    }
    const ErrorFigures error = measure(module_, measured_, before->engine);
    if (!before->accounts_for(error)) {
      report_.failure = fmt::format(
          "the last passes of -O3 raise the relative L2 error from {:.3g} to {:.3g}; try -O2",
          before->error.rel_l2, error.rel_l2);
    }
  }

  void write() {
    observer_->stage("writing " + quote(report_.output.string()));
    Manifest manifest = manifest_of(report_.target);
    manifest.insert({{"producer", fmt::format("mxc {}", version())},
                     {"precision", report_.precision},
                     {"level", std::to_string(report_.level)}});
    if (!report_.disabled_passes.empty()) {
      manifest[kDisabledPassesKey] = fmt::format("{}", fmt::join(report_.disabled_passes, ","));
    }
    if (outline_) {
      module_ = pack_outline(*outline_, manifest);
      for (const fs::path& file : plugins_for(*outline_, job_->options)) {
        record_whole_plugin(host::load_plugin(file).set, manifest);
      }
    }
    release_.write_model(module_, manifest);
    if (!writes_onnx_) {
      return;
    }
    observer_->stage("reading the written model");
    const Module written = read_back(release_.onnx_files(), module_);
    if (!report_.conversion) {
      check(written);
    } else if (job_->verify && report_.conversion->measurement) {
      observer_->stage("measuring the written model");
      const ErrorFigures error =
          measure(written, measured_, report_.conversion->measurement->engine);
      report_.written_error = error;
      report_.failure = written_failure(error, *report_.conversion);
    }
  }

  void publish() {
    report_.model_files = release_.model_files();
    for (const FileDigest& file : report_.model_files) {
      report_.output_bytes += file.bytes;
    }
    release_.commit(job_->release.report.empty() ? "" : release_json(*job_, report_, provenance()));
  }

  void adopt(Module module) {
    module_ = std::move(module);
    report_.after = take_census(module_);
    report_.fallback_ops = with_context([&] { return quote(job_->model.string()); },
                                        [&] { return fallback_ops(module_, source_.target); });
    report_.plugins = plugin_uses(module_, source_.target);
    report_.int8_share = int8_share(module_, measured_);
  }

  void check(const Module& module) {
    if (!job_->verify) {
      return;
    }
    const SelfCheck& result =
        report_.check.emplace(check_against_source(source_, module, check_, *observer_));
    if (!result.unchecked.empty()) {
      observer_->warn("the result is unchecked: " + result.unchecked);
    } else if (!result.comparison.passed()) {
      report_.failure = fmt::format(
          "compiled, {} differs from its unoptimised graph by up to {:.2e}; find the cause with "
          "`mxc verify --bisect`, check on real inputs with --inputs, try a lower -O level, or "
          "accept the difference with --no-verify",
          quote(job_->model.string()), result.comparison.max_abs_diff());
    }
  }

  Provenance provenance() const {
    observer_->stage("hashing the sources");
    Provenance result{.calibration = digest_if_given(job_->options.lowering.calibration),
                      .inputs = digest_if_given(job_->check.inputs),
                      .contract = contract_of(module_)};
    if (outline_) {
      result.contract.outputs.clear();
    }
    for (const fs::path& file : source_.files) {
      result.source_files.push_back(digest_of(file));
    }
    return result;
  }

  const CompileJob* job_;
  const Observer* observer_;
  SelfCheckOptions check_;  // The job's, with the engine that this machine has for the target.
  Source source_;
  std::optional<Source> outline_;  // The source, if it is one.
  bool lowers_;
  bool writes_onnx_;
  std::vector<fs::path> assets_;
  Release release_;
  CompileReport report_;
  Batches calibration_;
  Batches measured_;
  Module module_;
};

}  // namespace

bool CompileReport::kernels_run() const {
  const bool checked = check && check->unchecked.empty();
  const bool measured =
      conversion && conversion->measurement && !conversion->measurement->engine.interpret;
  return kernels_not_run.empty() && (checked || measured);
}

CompileReport compile(const CompileJob& job, const Observer& observer) {
  const fs::path output =
      job.output.empty() ? fs::path(job.model).replace_extension(".mxc") : job.output;
  if (job.expected_sha256) {
    observer.stage("hashing " + quote(job.model.string()));
    require_sha256(job.model, *job.expected_sha256);
  }
  return Compilation(job, output, observer).run();
}

}  // namespace mxc
