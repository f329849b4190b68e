#include "compiler/jobs/bench.h"

#include <sys/resource.h>

#include <algorithm>
#include <fstream>
#include <functional>
#include <utility>

#include "compiler/data/feed.h"
#include "compiler/data/reference.h"
#include "compiler/engine.h"
#include "compiler/jobs/bench_comparison.h"
#include "compiler/optimization.h"
#include "compiler/profile/timing.h"
#include "compiler/profile/trace.h"
#include "compiler/specialization.h"
#include "compiler/stopwatch.h"
#include "runtime/file/output_file.h"
#include "runtime/session.h"

namespace mxc {
namespace {

constexpr Series kTiming{.fewest = 5, .most = 1000, .milliseconds = 2000};
constexpr Series kWarmRequest{.fewest = 3};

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

// The source is gone before the weights are packed. `trace` must be none of the files that it
// reads.
std::pair<Module, EngineOptions> load_module(const BenchJob& job,
                                             const std::filesystem::path& trace,
                                             const Observer& observer) {
  Source source = load_source(job.model, job.options, observer);
  if (source.outline && !job.stream.empty()) {
    fail("{}; --stream needs one graph for all requests", source.outline->reason);
  }
  if (!trace.empty()) {
    std::vector<FileInUse> files = files_in_use(source, job.options, job.inputs);
    files.push_back({.path = job.stream, .role = "the requests"});
    refuse_overwriting(trace, files, "--trace");
  }
  source = specialize_if_needed(std::move(source), job.inputs, observer);
  const EngineOptions engine = open_target(source.target, {.threads = job.threads}, observer);
  return {runnable_module(source, job.options, engine, observer), engine};
}

void time_alone(const BenchJob& job, const std::function<void()>& run, const Observer& observer,
                BenchReport& report) {
  observer.stage("warming up");
  repeat(exactly_or(job.warm_up_runs, kWarmUp), run);
  observer.stage("timing");
  const std::vector<double> times = repeat(exactly_or(job.runs, kTiming), run);
  report.runs = static_cast<int>(times.size());
  report.median_ms = median(times);
  report.min_ms = std::ranges::min(times);
  report.max_ms = std::ranges::max(times);
}

void time_against_second(const BenchJob& job, Session& first, const Tensors& inputs,
                         const Observer& observer, BenchReport& report) {
  const auto load_second = [&] {
    auto [module, engine] = load_module(second_job(job), job.trace, observer);
    return Session(prepare_model(std::move(module), engine, observer), {.threads = job.threads});
  };
  Session second = with_context([] { return "--compare"; }, load_second);
  const BenchComparison& comparison =
      report.comparison.emplace(compare_sessions(job, first, second, inputs, observer));
  report.runs = comparison.rounds;
  report.median_ms = comparison.first.median_ms;
  report.min_ms = comparison.first.min_ms;
  report.max_ms = comparison.first.max_ms;
}

Profile profile_steps(Session& session, const Tensors& inputs, const BenchJob& job, bool on_gpu,
                      const BenchReport& report) {
  Series series = kProfiling;
  series.most = std::min(series.most, job.runs.value_or(series.most));
  const std::vector<StepProfile> steps = time_steps(session, inputs, series);
  return summarize_steps(
      steps, report.median_ms,
      on_gpu ? std::nullopt : std::optional(measure_cpu_peaks(steps, report.threads)));
}

// `trace` is null if none is wanted.
BenchReport measure(const BenchJob& job, ChromeTrace* trace, const Observer& observer) {
  const Stopwatch loading;
  auto [module, engine] = load_module(job, job.trace, observer);
  Session session(prepare_model(std::move(module), engine, observer), {.threads = job.threads});
  BenchReport report{.model = job.model,
                     .device = device_name(engine),
                     .threads = session.threads(),
                     .load_ms = loading.milliseconds()};

  observer.stage("running for the first time");
  const auto run_first = [&](const Tensors& inputs) {
    report.first_run_ms = repeat({.fewest = 1}, [&] { session.run(inputs); }).front();
  };
  const Tensors inputs = with_context(
      [&] { return quote(job.model.string()); },
      [&] { return find_inputs(session.model().module(), job.inputs, run_first, observer); });
  report.inputs = describe_inputs(session.model().module(), inputs);
  observer.stage("packing weights");
  session.pack_weights();

  Tensors outputs;
  const std::function<void()> run = [&] { session.run_into(inputs, outputs); };
  const std::function<void()> traced_run = [&] {
    const ChromeTrace::Clock::time_point start = ChromeTrace::Clock::now();
    run();
    trace->add_run(start);
  };
  if (job.second) {
    time_against_second(job, session, inputs, observer, report);
  } else {
    time_alone(job, trace != nullptr ? traced_run : run, observer, report);
  }
  report.peak_rss_mb = peak_resident_mebibytes();
  report.arena_bytes = session.arena_bytes();
  if (trace != nullptr) {
    observer.stage("tracing kernels");
    trace->trace_kernels(session, inputs);
  }
  if (job.profile) {
    observer.stage("profiling");
    report.profile = profile_steps(session, inputs, job, engine.gpu != nullptr, report);
  }
  if (!job.stream.empty()) {
    observer.stage("timing the stream");
    report.stream = time_stream(session, job, observer);
  }
  return report;
}

}  // namespace

BenchReport bench(const BenchJob& job, const Observer& observer) {
  require(job.runs.value_or(1) > 0, "there must be at least one run");
  require(job.second || !job.tolerance, "--tol is the difference that --compare allows");
  if (job.second) {
    second_job(job);  // Bad usage is refused before any work.
  }
  if (job.trace.empty()) {
    return measure(job, nullptr, observer);
  }
  OutputFile out(job.trace);
  ChromeTrace trace;
  Observer tracing = observer;
  tracing.stage = [&](const std::string& stage) {
    observer.stage(stage);
    trace.start_stage(stage);
  };
  BenchReport report = measure(job, &trace, tracing);
  if (trace.dropped_events() > 0) {
    observer.warn(fmt::format("the trace has no room for {} events", trace.dropped_events()));
  }
  out.write(trace.json(job.model.string(), report.device));
  out.commit();
  return report;
}

}  // namespace mxc
