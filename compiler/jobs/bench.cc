#include "compiler/jobs/bench.h"

#include <sys/resource.h>

#include <algorithm>
#include <array>
#include <fstream>
#include <functional>
#include <utility>

#include "compiler/check/generated_inputs.h"
#include "compiler/data/feed.h"
#include "compiler/data/reference.h"
#include "compiler/engine.h"
#include "compiler/optimization.h"
#include "compiler/specialization.h"
#include "compiler/stopwatch.h"
#include "runtime/session.h"

namespace mxc {
namespace {

// A series has at least `fewest` runs, and goes on to `most` for as long as there is time.
struct Series {
  int fewest = 0;
  int most = 0;
  double milliseconds = 0;
};
constexpr Series kWarmUp{.fewest = 1, .most = 20, .milliseconds = 200};
constexpr Series kTiming{.fewest = 5, .most = 1000, .milliseconds = 2000};
constexpr Series kProfiling{.fewest = 1, .most = 50, .milliseconds = 1000};
constexpr Series kWarmRequest{.fewest = 3};

Series exactly_or(std::optional<int> runs, const Series& otherwise) {
  return runs ? Series{.fewest = *runs} : otherwise;
}

constexpr SizePreference kUsualSizes{.leading = 1, .other = 128};
constexpr SizePreference kSmallSizes{.leading = 1, .other = 16};
constexpr auto kRecipes = std::to_array<InputRecipe>({
    {.sizes = kUsualSizes, .padded = false},
    {.sizes = kUsualSizes, .spread = Spread::kPositive, .padded = false},
    {.sizes = kUsualSizes, .spread = Spread::kMinimal, .padded = false},
    {.sizes = kSmallSizes, .padded = false},
});

// Returns the time of each run.
std::vector<double> repeat(const Series& series, const std::function<void()>& action) {
  std::vector<double> times;
  const Stopwatch total;
  while (std::ssize(times) < series.fewest ||
         (std::ssize(times) < series.most && total.milliseconds() < series.milliseconds)) {
    const Stopwatch stopwatch;
    action();
    times.push_back(stopwatch.milliseconds());
  }
  return times;
}

double median(std::vector<double> values) {
  std::ranges::sort(values);
  return (values[(values.size() - 1) / 2] + values[values.size() / 2]) / 2;
}

double peak_resident_mebibytes() {
  constexpr double kKibibytesPerMebibyte = 1024;
  // getrusage is the second choice: its peak survives exec, so it may be the parent's.
  std::ifstream status("/proc/self/status");
  double kibibytes = 0;
  for (std::string word; status >> word;) {
    if (word == "VmHWM:" && status >> kibibytes) {
      return kibibytes / kKibibytesPerMebibyte;
    }
  }
  rusage usage{};
  getrusage(RUSAGE_SELF, &usage);
  return static_cast<double>(usage.ru_maxrss) / kKibibytesPerMebibyte;
}

// Each step gets the median of its times. The same inputs always take the same steps.
std::vector<StepProfile> time_steps(Session& session, const Tensors& inputs, const BenchJob& job) {
  Series series = kProfiling;
  series.most = std::min(series.most, job.runs.value_or(series.most));
  std::vector<StepProfile> steps;
  std::vector<std::vector<double>> seconds;
  repeat(series, [&] {
    steps = session.profile(inputs);
    seconds.resize(steps.size());
    for (std::size_t i = 0; i < steps.size(); ++i) {
      seconds[i].push_back(steps[i].seconds);
    }
  });
  for (std::size_t i = 0; i < steps.size(); ++i) {
    steps[i].seconds = median(seconds[i]);
  }
  return steps;
}

// A request's warm runs come right after its first, so that a drift in speed affects both alike.
std::vector<RequestTime> time_stream(Session& session, const BenchJob& job,
                                     const Observer& observer) {
  const Module& module = session.model().module();
  std::vector<RequestTime> times;
  Tensors outputs;
  for (const ReferenceCase& request : read_cases(module, job.stream, observer)) {
    const auto time_request = [&] {
      const Tensors inputs = arrange_inputs(module, request.inputs, observer);
      const auto run = [&] { session.run_into(inputs, outputs); };
      const double first = repeat({.fewest = 1}, run).front();
      const double warm = median(repeat(exactly_or(job.runs, kWarmRequest), run));
      times.push_back({.name = request.name, .first_ms = first, .warm_ms = warm});
    };
    with_context(
        [&] { return fmt::format("{}, case {}", quote(job.stream.string()), quote(request.name)); },
        time_request);
  }
  return times;
}

// Finds the inputs, and times the first run on them.
Tensors run_first(Session& session, const BenchJob& job, const Observer& observer,
                  BenchReport& report) {
  std::optional<Tensors> accepted;
  const auto run_once = [&](const Tensors& inputs) {
    const Stopwatch stopwatch;
    session.run(inputs);
    report.first_run_ms = stopwatch.milliseconds();
    accepted = inputs;
    return true;
  };
  const Module& module = session.model().module();
  std::string obstacle;
  if (job.inputs.empty()) {
    obstacle = search_inputs(module, kRecipes, run_once);
  } else {
    const Tensors inputs = read_inputs(module, job.inputs, observer);
    with_context([&] { return quote(job.inputs.string()); }, [&] { run_once(inputs); });
  }
  if (!accepted) {
    fail("no valid inputs could be generated for {} ({}); give some with --inputs",
         quote(job.model.string()), obstacle);
  }
  return *accepted;
}

// The source is gone before the weights are packed.
std::pair<Module, EngineOptions> load_module(const BenchJob& job, const Observer& observer) {
  Source source = load_source(job.model, job.options, observer);
  if (source.outline && !job.stream.empty()) {
    fail("{}; --stream needs one graph for all requests", source.outline->reason);
  }
  source = specialize_if_needed(std::move(source), job.inputs, observer);
  const EngineOptions engine = open_target(source.target, {.threads = job.threads}, observer);
  return {runnable_module(source, job.options, engine, observer), engine};
}

}  // namespace

BenchReport bench(const BenchJob& job, const Observer& observer) {
  require(job.runs.value_or(1) > 0, "there must be at least one run");
  const Stopwatch loading;
  auto [module, engine] = load_module(job, observer);
  Session session(prepare_model(std::move(module), engine, observer), {.threads = job.threads});
  BenchReport report{.model = job.model,
                     .device = device_name(engine),
                     .threads = session.threads(),
                     .load_ms = loading.milliseconds()};

  observer.stage("warming up");
  const Tensors inputs = run_first(session, job, observer, report);
  report.inputs = describe_inputs(session.model().module(), inputs);
  session.pack_weights();
  Tensors outputs;
  const auto run = [&] { session.run_into(inputs, outputs); };
  repeat(exactly_or(job.warm_up_runs, kWarmUp), run);

  observer.stage("timing");
  const std::vector<double> times = repeat(exactly_or(job.runs, kTiming), run);
  report.runs = static_cast<int>(times.size());
  report.median_ms = median(times);
  report.min_ms = std::ranges::min(times);
  report.max_ms = std::ranges::max(times);
  report.peak_rss_mb = peak_resident_mebibytes();
  report.arena_bytes = session.arena_bytes();
  if (job.profile) {
    observer.stage("profiling");
    const std::vector<StepProfile> steps = time_steps(session, inputs, job);
    report.profile = summarize_steps(
        steps, report.median_ms,
        engine.gpu ? std::nullopt : std::optional(measure_cpu_peaks(steps, report.threads)));
  }
  if (!job.stream.empty()) {
    observer.stage("timing the stream");
    report.stream = time_stream(session, job, observer);
  }
  return report;
}

}  // namespace mxc
