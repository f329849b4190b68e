#include "compiler/profile/trace.h"

#include <ranges>

#include "compiler/profile/step_work.h"
#include "compiler/report/json_parts.h"

namespace mxc {
namespace {

using Clock = ChromeTrace::Clock;

constexpr int kProfiledRuns = 3;
constexpr std::size_t kMostRuns = 10'000;
constexpr std::size_t kMostKernelBytes = std::size_t{32} << 20;
constexpr std::size_t kMostSources = 64;
constexpr std::size_t kLongestName = 512;

double microseconds(Clock::duration duration) {
  return std::chrono::duration<double, std::micro>(duration).count();
}

std::string line_of(const Json& json) {
  return json.dump(-1, ' ', false, Json::error_handler_t::replace);
}

// Each event comes with the comma in front of it.
std::string event_text(std::string_view category, std::string_view name, double start,
                       double duration, const Json& arguments = Json::object()) {
  return ",\n" + line_of({{"name", name},
                          {"cat", category},
                          {"ph", "X"},
                          {"ts", start},
                          {"dur", duration},
                          {"pid", 1},
                          {"tid", 1},
                          {"args", arguments}});
}

Json type_json(const std::optional<Layout>& layout) {
  if (!layout) {
    return {};
  }
  return format_as(TensorType{.dtype = layout->dtype, .shape = to_shape(layout->shape)});
}

Json kernel_arguments(const StepProfile& step) {
  const StepWork work = work_of(step);
  const auto shortened = [](const std::string& name) { return name.substr(0, kLongestName); };
  return {{"kernel", step.kernel},
          {"sources", array_of(step.origin.names() | std::views::take(kMostSources), shortened)},
          {"operands", array_of(step.operands, type_json)},
          {"results", array_of(step.results, type_json)},
          {"flops", work.flops},
          {"bytes", work.bytes}};
}

}  // namespace

void ChromeTrace::start_stage(const std::string& name) {
  stages_.push_back({.name = name, .start = Clock::now()});
}

void ChromeTrace::add_run(Clock::time_point start) {
  if (runs_.size() < kMostRuns) {
    runs_.push_back({.name = "run", .start = start, .end = Clock::now()});
  } else {
    ++dropped_events_;
  }
}

void ChromeTrace::trace_kernels(Session& session, const Tensors& inputs) {
  for (int run = 0; run < kProfiledRuns; ++run) {
    const Clock::time_point start = Clock::now();
    const std::vector<StepProfile> steps = session.profile(inputs);
    runs_.push_back({.name = "profiled run", .start = start, .end = Clock::now()});
    for (const StepProfile& step : steps) {
      if (kernel_events_.size() < kMostKernelBytes) {
        kernel_events_ += event_text("kernel", step.op, microseconds(step.start - start_),
                                     step.seconds * 1e6, kernel_arguments(step));
      } else {
        ++dropped_events_;
      }
    }
  }
}

std::string ChromeTrace::json(std::string_view model, std::string_view device) const {
  const Json about = {{"model", model}, {"device", device}, {"dropped_events", dropped_events_}};
  const Json process = {
      {"name", "process_name"}, {"ph", "M"}, {"pid", 1}, {"args", {{"name", "mxc bench"}}}};
  std::string text =
      fmt::format("{{\"otherData\":{},\n\"traceEvents\":[\n{}", line_of(about), line_of(process));
  const auto add = [&](std::string_view category, const Span& span, Clock::time_point end) {
    text += event_text(category, span.name, microseconds(span.start - start_),
                       microseconds(end - span.start));
  };
  for (std::size_t i = 0; i < stages_.size(); ++i) {
    add("stage", stages_[i], i + 1 < stages_.size() ? stages_[i + 1].start : Clock::now());
  }
  for (const Span& run : runs_) {
    add("run", run, run.end);
  }
  return text + kernel_events_ + "\n]}\n";
}

}  // namespace mxc
