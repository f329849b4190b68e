// A timeline in Chrome's Trace Event Format, which Perfetto and chrome://tracing show.
#pragma once

#include <chrono>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "runtime/session.h"

namespace mxc {

// Events nest by their times: kernels in runs, and runs in stages. Time starts when it is made.
// However many runs and kernels it is given, it keeps a bounded number.
class ChromeTrace {
 public:
  using Clock = std::chrono::steady_clock;

  // A stage lasts until the next one starts.
  void start_stage(const std::string& name);
  // For a run that has just ended. It is quick enough to be timed with the run.
  void add_run(Clock::time_point start);
  // Profiles a few runs, with an event for each kernel.
  void trace_kernels(Session& session, const Tensors& inputs);

  // The runs and kernels that there was no room for.
  std::int64_t dropped_events() const { return dropped_events_; }
  // Ends the last stage.
  std::string json(std::string_view model, std::string_view device) const;

 private:
  struct Span {
    std::string name;
    Clock::time_point start;
    Clock::time_point end;
  };

  Clock::time_point start_ = Clock::now();
  std::vector<Span> stages_;
  std::vector<Span> runs_;
  std::string kernel_events_;
  std::int64_t dropped_events_ = 0;
};

}  // namespace mxc
