#include "compiler/jobs/bench_comparison.h"

#include <algorithm>
#include <numeric>
#include <utility>

#include "compiler/check/self_check.h"
#include "compiler/data/feed.h"
#include "compiler/data/names.h"
#include "compiler/profile/turns.h"
#include "compiler/stopwatch.h"
#include "passes/trim/unused_padding.h"
#include "plugin/backend.h"

namespace mxc {
namespace {

constexpr Series kRounds{.fewest = 10, .most = 200, .milliseconds = 4000};
constexpr double kLeastTolerance = 1e-3;

// Returns whether there was anything to replace.
bool replace_options(CompileOptions& options, const CompileOptions& given) {
  bool replaced = false;
  const auto replace = [&]<typename T>(T& option, const T& value) {
    if (value != T{}) {
      option = value;
      replaced = true;
    }
  };
  if (!given.precision.empty() && given.precision != options.precision) {
    options.lowering = {};
  }
  replace(options.level, given.level);
  replace(options.disabled_passes, given.disabled_passes);
  replace(options.printed_passes, given.printed_passes);
  replace(options.time_passes, given.time_passes);
  replace(options.rule_files, given.rule_files);
  replace(options.plugins, given.plugins);
  replace(options.target, given.target);
  replace(options.tf32, given.tf32);
  replace(options.unused_padding, given.unused_padding);
  replace(options.precision, given.precision);
  replace(options.dims, given.dims);
  replace(options.kept_inputs, given.kept_inputs);
  replace(options.replacements, given.replacements);
  replace(options.check_weights, given.check_weights);
  replace(options.lowering.calibration, given.lowering.calibration);
  replace(options.lowering.max_error, given.lowering.max_error);
  replace(options.lowering.metric, given.lowering.metric);
  replace(options.lowering.kept_nodes, given.lowering.kept_nodes);
  replace(options.lowering.embeddings, given.lowering.embeddings);
  replace(options.lowering.scales, given.lowering.scales);
  return replaced;
}

// The model, and the options that most often tell two pipelines apart.
std::string describe_pipeline(const BenchJob& job) {
  const CompileOptions& options = job.options;
  std::string text = job.model.string();
  const auto add = [&](bool given, const std::string& option) {
    text += given ? ' ' + option : "";
  };
  add(options.level.has_value(), fmt::format("-O{}", options.level_or_default()));
  add(options.target.has_value(),
      fmt::format("--target={}", options.target.value_or(Processor::kCpu)));
  add(!options.precision.empty(), "--precision=" + options.precision);
  add(options.tf32, "--tf32");
  add(options.unused_padding, "--unused-padding");
  for (const std::string& pass : options.disabled_passes) {
    text += " --disable-pass " + pass;
  }
  for (const std::filesystem::path& file : options.rule_files) {
    text += " --rules " + file.string();
  }
  for (const std::filesystem::path& file : options.plugins) {
    text += " --plugin " + file.string();
  }
  return text;
}

// For each of the first's names, its place among the second's. Two exports of one model may have
// other names, and then the order decides.
std::vector<std::size_t> pair_up(const std::vector<std::string>& first,
                                 const std::vector<std::string>& second, std::string_view what) {
  require(first.size() == second.size(), "the first has the {} {}, but the second has {}", what,
          quote_all(first), quote_all(second));
  std::vector<std::size_t> places(first.size());
  std::iota(places.begin(), places.end(), 0);
  if (first != second && std::ranges::is_permutation(first, second)) {
    for (std::size_t i = 0; i < first.size(); ++i) {
      places[i] = std::ranges::find(second, first[i]) - second.begin();
    }
  }
  return places;
}

struct Side {
  const Module& module() const { return session->model().module(); }
  double run() {
    const Stopwatch stopwatch;
    session->run_into(inputs, outputs);
    return stopwatch.milliseconds();
  }

  Session* session = nullptr;
  Tensors inputs;
  Tensors outputs;
};

Tensors inputs_for(const Module& module, const Side& first, const Observer& observer) {
  const std::vector<std::size_t> places =
      pair_up(first.module().input_names, module.input_names, "inputs");
  Tensors inputs(places.size());
  for (std::size_t i = 0; i < places.size(); ++i) {
    inputs[places[i]] = convert_input(module, places[i], first.inputs[i], observer);
  }
  return inputs;
}

// Returns the largest difference.
double require_agreement(const Side& first, const Side& second, std::optional<double> absolute) {
  const Tolerance usual =
      tolerance_for(first.module(), tolerance_for(second.module(), kLeastTolerance).absolute);
  const Tolerance tolerance = absolute ? Tolerance{.absolute = *absolute} : usual;
  const std::vector<std::size_t> places =
      pair_up(first.module().output_names, second.module().output_names, "outputs");
  double largest = 0;
  for (std::size_t i = 0; i < places.size(); ++i) {
    const std::string& name = first.module().output_names[i];
    const Tensor expected = with_zero_padding(
        second.module(), second.inputs, second.module().output_names[places[i]], first.outputs[i]);
    const Tensor actual =
        with_zero_padding(first.module(), first.inputs, name, second.outputs[places[i]]);
    const Difference difference = compare(actual, expected, tolerance);
    if (!difference.passed()) {
      fail(ErrorKind::kCheck,
           "the second's output {} is not the first's, so they are not timed: {}; `mxc verify` "
           "tells which is wrong, and --tol allows a larger difference",
           quote(name), difference.failure);
    }
    largest = std::max(largest, difference.max_abs);
  }
  return largest;
}

PipelineTimes summarize(const BenchJob& job, const Side& side, const std::vector<double>& times) {
  return {.description = describe_pipeline(job),
          .device = side.session->model().backend().name(),
          .launches = std::ssize(side.session->profile(side.inputs)),
          .median_ms = median(times),
          .min_ms = std::ranges::min(times),
          .max_ms = std::ranges::max(times)};
}

}  // namespace

BenchJob second_job(const BenchJob& job) {
  const SecondPipeline& given = job.second.value();
  BenchJob second{.model = given.model.empty() ? job.model : given.model,
                  .inputs = job.inputs,
                  .options = job.options,
                  .threads = job.threads};
  if (!replace_options(second.options, given.options) && given.model.empty()) {
    require(!job.options.rule_files.empty() || !job.options.plugins.empty(),
            "--compare needs a second model or other options after it, or else --rules or --plugin "
            "before it");
    second.options.rule_files.clear();
    second.options.plugins.clear();
  }
  return second;
}

BenchComparison compare_sessions(const BenchJob& job, Session& first, Session& second,
                                 const Tensors& inputs, const Observer& observer) {
  require(!second_job(job).options.plugins.empty() ||
              !host::uses_plugins(*second.model().module().graph),
          "--compare: {} has ops of a plug-in, so it cannot run without; give a second model",
          quote(job.model.string()));
  observer.stage("comparing outputs");
  std::array sides{Side{.session = &first, .inputs = inputs}, Side{.session = &second}};
  sides[0].run();
  with_context([] { return "--compare"; },
               [&] {
                 sides[1].inputs = inputs_for(sides[1].module(), sides[0], observer);
                 sides[1].run();
               });
  BenchComparison comparison{.max_abs_diff = require_agreement(sides[0], sides[1], job.tolerance)};
  second.pack_weights();

  observer.stage("warming up");
  repeat(exactly_or(job.warm_up_runs, kWarmUp), [&] { std::ranges::for_each(sides, &Side::run); });
  observer.stage("timing in turns");
  const auto [first_times, second_times] =
      time_in_turns({[&] { return sides[0].run(); }, [&] { return sides[1].run(); }},
                    exactly_or(job.runs, kRounds));
  comparison.first = summarize(job, sides[0], first_times);
  comparison.second = summarize(second_job(job), sides[1], second_times);
  comparison.rounds = static_cast<int>(first_times.size());
  comparison.ratio = paired_ratio(second_times, first_times);
  return comparison;
}

}  // namespace mxc
