#include "compiler/precision/conversion.h"

#include <algorithm>
#include <utility>

#include "compiler/check/check_batch.h"
#include "compiler/precision/baseline.h"
#include "compiler/precision/work.h"

namespace mxc {
namespace {

// Without a budget, the error is measured on at most this many calibration batches.
constexpr std::size_t kMeasuredBatches = 32;
// What the interpreter is given, in multiply-adds: for one measurement, which is some tens of
// seconds, and for the samples of a search, which runs them many times.
constexpr double kInterpretedOnce = 3e10;
constexpr double kInterpretedOften = 2e9;
// With no miss in n rows, the true rate may still be 3 / n, at a confidence of 95%.
constexpr double kMissesToResolve = 3;

class Converter {
 public:
  Converter(const Module& module, const CompileOptions& options,
            const ConversionOptions& conversion, const Observer& observer)
      : lowering_(module, options, conversion.for_onnx),
        options_(&options.lowering),
        conversion_(&conversion),
        observer_(&observer) {}

  Conversion within_budget(Batches batches, double limit) {
    const std::size_t searched = (batches.size() + 1) / 2;
    {
      Baseline baseline = make_baseline();
      run_calibration(baseline, batches, searched, batches.size());
      lowering_.set_observations(std::move(baseline).observations());
    }
    const std::span<const Batch> all = batches;
    const EngineOptions engine = engine_for(
        affordable_batches(lowering_.module(), all, kInterpretedOften).size() == all.size());
    const BudgetResult result = meet_budget(lowering_,
                                            {.metric = options_->metric_or_default(),
                                             .limit = limit,
                                             .search = all.first(searched),
                                             .confirmation = all.subspan(searched),
                                             .engine = engine},
                                            *observer_);
    Conversion conversion = lower(result.exceptions);
    conversion.measured.assign(batches.begin() + searched, batches.end());
    conversion.report.budget = result.report;
    conversion.report.measurement = {.error = result.confirmed,
                                     .inputs = fmt::format("{} held-out calibration samples",
                                                           count_samples(conversion.measured)),
                                     .engine = engine};
    return conversion;
  }

  Conversion without_budget(Batches batches) {
    if (!conversion_->measure && lowering_.watched().empty()) {
      return lower({});
    }
    std::optional<CheckBatch> check;
    {
      Baseline baseline = make_baseline();
      run_calibration(baseline, batches, batches.size(), kMeasuredBatches);
      if (batches.empty() || !conversion_->inputs.empty()) {
        check = run_check_batch(baseline);
      }
      lowering_.set_observations(std::move(baseline).observations());
    }
    Conversion conversion = lower({});
    if (!conversion_->measure) {
      return conversion;
    }
    if (!check) {
      batches.resize(std::min(batches.size(), kMeasuredBatches));
      measure_on(std::move(batches), "", conversion);
    } else if (check->obstacle.empty()) {
      measure_on({check->batch}, check->description, conversion);
    } else {
      conversion.report.unmeasured = check->obstacle;
    }
    return conversion;
  }

 private:
  Baseline make_baseline() const {
    observer_->stage("preparing the fp32 model");
    return {lowering_.module(),
            lowering_.watched(),
            {.threads = conversion_->engine.threads, .moments = lowering_.is_int8()}};
  }

  // Observes the first `observed` batches, and gives the first `kept` their expected outputs.
  void run_calibration(Baseline& baseline, Batches& batches, std::size_t observed,
                       std::size_t kept) const {
    observer_->stage(fmt::format("running {} calibration samples in fp32", count_samples(batches)));
    const auto place = [&] {
      return "the calibration data " + quote(options_->calibration.string());
    };
    for (std::size_t i = 0; i < batches.size(); ++i) {
      const Tensors& inputs = batches[i].inputs;
      Tensors outputs = with_context(place, [&] {
        return i < observed ? baseline.run_and_observe(inputs) : baseline.run(inputs);
      });
      if (i < kept) {
        batches[i].expected = std::move(outputs);
      }
    }
  }

  // Any inputs can show that a value outgrows f16, but only calibration data may set scales.
  CheckBatch run_check_batch(Baseline& baseline) const {
    observer_->stage("running the fp32 model");
    const auto run = [&](std::span<const Tensor> inputs) {
      return lowering_.is_int8() ? baseline.run(inputs) : baseline.run_and_observe(inputs);
    };
    return make_check_batch(lowering_.module(), conversion_->inputs, run, *observer_);
  }

  // The CPU computes 16-bit graphs in f32, so only a GPU or the interpreter shows all their
  // rounding. A model for a GPU will meet all of it, however long that takes to show.
  EngineOptions engine_for(bool is_little_work) const {
    EngineOptions engine = conversion_->engine;
    engine.interpret =
        !engine.gpu && !lowering_.is_int8() && (is_little_work || conversion_->for_gpu);
    if (engine.interpret && !is_little_work) {
      observer_->warn("without a GPU the error is measured on the interpreter, which is slow");
    }
    return engine;
  }

  Conversion lower(const Exceptions& exceptions) const {
    observer_->stage("lowering the precision");
    Lowered lowered = lowering_.lower(exceptions);
    return {.module = std::move(lowered.module), .report = {.kept = std::move(lowered.kept)}};
  }

  // Without a `description`, the batches are calibration data.
  void measure_on(Batches batches, std::string description, Conversion& conversion) const {
    const std::size_t affordable =
        affordable_batches(lowering_.module(), batches, kInterpretedOnce).size();
    const EngineOptions engine = engine_for(affordable > 0);
    batches.resize(engine.interpret ? std::max<std::size_t>(affordable, 1) : batches.size());
    if (description.empty()) {
      description = fmt::format("{} of the calibration samples", count_samples(batches));
    }
    observer_->stage("measuring the error");
    const ErrorFigures error = measure(conversion.module, batches, engine);
    if (error.elements == 0 && error.non_finite == 0) {
      conversion.report.unmeasured = "in fp32, no output is finite on " + description;
      return;
    }
    conversion.report.measurement = {.error = error, .inputs = description, .engine = engine};
    conversion.measured = std::move(batches);
  }

  Lowering lowering_;
  const LoweringOptions* options_;
  const ConversionOptions* conversion_;
  const Observer* observer_;
};

void warn_about(const ConversionReport& report, const Observer& observer) {
  if (!report.unmeasured.empty()) {
    observer.warn("the error of the lower precision is unknown: " + report.unmeasured);
  }
  if (!report.measurement || !report.failure().empty()) {
    return;
  }
  const ErrorFigures& error = report.measurement->error;
  if (!report.budget) {
    if (error.rel_l2 > kWarningLevel) {
      observer.warn(fmt::format(
          "the relative L2 error is {:.3g}, which is above {}; `mxc verify --per-node` shows where "
          "it arises, and --max-error with --calibrate bounds it",
          error.rel_l2, kWarningLevel));
    }
  } else if (report.budget->metric == Metric::kTop1 &&
             static_cast<double>(error.rows) * report.budget->limit < kMissesToResolve) {
    observer.warn(
        fmt::format("{} held-out rows are too few to confirm a top1 budget of {}; their margins "
                    "suggest an error of {:.2g} "
                    "on other inputs",
                    error.rows, report.budget->limit, error.flip_rate));
  }
}

}  // namespace

std::string ConversionReport::failure() const {
  if (budget && !budget->met) {
    return fmt::format(
        "the {} error cannot be kept within {}: the best reached is {:.3g}, with {} of {} layers "
        "in "
        "float",
        budget->metric, budget->limit, std::max(budget->search_error, budget->confirmation_error),
        budget->layers_in_float, budget->layers);
  }
  if (measurement && measurement->error.non_finite > 0) {
    return fmt::format(
        "in the lower precision, {} results are not finite on {}; `mxc verify --per-node` shows "
        "where that begins, and --keep-float keeps a node in fp32",
        measurement->error.non_finite, measurement->inputs);
  }
  return "";
}

void require_consistent(const CompileOptions& options) {
  const LoweringOptions& lowering = options.lowering;
  const bool calibrated = !lowering.calibration.empty();
  require(!options.unused_padding || options.level_or_default() >= kPaddingLevel,
          "--unused-padding needs -O{}", kPaddingLevel);
  require(!lowering.metric || lowering.max_error, "--metric is the measure of --max-error");
  require(!lowering.max_error || calibrated,
          "--max-error needs samples; give them with --calibrate");
  require(options.precision == "int8" || (!lowering.embeddings && !lowering.scales),
          "--quantize-embeddings and --scales need --precision=int8");
  require(lowering.scales != ActivationScales::kStatic || calibrated,
          "--scales static needs samples; give them with --calibrate");
  require(
      lowering == LoweringOptions() || (!options.precision.empty() && options.precision != "fp32"),
      "--calibrate and --keep-float need --precision=fp16, bf16 or int8");
}

Batches prepare_conversion(const Module& source, const LoweringOptions& options,
                           const Observer& observer) {
  require_known_nodes(source, options);
  if (options.calibration.empty()) {
    return {};
  }
  observer.stage("reading " + quote(options.calibration.string()));
  Batches batches = read_samples(source, options.calibration, observer);
  require(!options.max_error || batches.size() > 1,
          "--max-error needs samples to search on and others to confirm on, but the calibration "
          "data {} makes only one batch",
          quote(options.calibration.string()));
  return batches;
}

Conversion convert_precision(const Module& module, Batches calibration,
                             const CompileOptions& options, const ConversionOptions& conversion,
                             const Observer& observer) {
  Converter converter(module, options, conversion, observer);
  const std::optional<double>& limit = options.lowering.max_error;
  Conversion result = limit ? converter.within_budget(std::move(calibration), *limit)
                            : converter.without_budget(std::move(calibration));
  warn_about(result.report, observer);
  return result;
}

}  // namespace mxc
