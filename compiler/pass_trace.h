// The options that name or watch single passes.
#pragma once

#include <string>
#include <vector>

#include "compiler/report/table.h"
#include "compiler/source.h"
#include "compiler/stopwatch.h"
#include "passes/pipeline.h"

namespace mxc {

// Warns where --disable-pass or --print-after names a pass that the level does not run.
void warn_of_idle_options(const Source& source, CompileOptions options, const Observer& observer);

// Follows one sequence of passes.
class PassTrace {
 public:
  PassTrace(const CompileOptions& options, const Observer& observer);

  void start_pass() { stopwatch_ = {}; }
  void end_pass(const Pass& pass, const Module& module);
  void finish();

 private:
  std::vector<std::string> printed_;
  bool is_timed_;
  const Observer* observer_;
  Stopwatch stopwatch_;
  double total_ms_ = 0;
  Table times_{"<>>"};
};

}  // namespace mxc
