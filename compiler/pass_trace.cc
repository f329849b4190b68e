#include "compiler/pass_trace.h"

#include <algorithm>
#include <utility>

#include "compiler/data/names.h"
#include "compiler/optimization.h"
#include "ir/text/printer.h"

namespace mxc {

void warn_of_idle_options(const Source& source, CompileOptions options, const Observer& observer) {
  const auto warn_of_absent = [&](std::string_view option, const std::vector<std::string>& names) {
    const std::vector<const Pass*> passes = all_passes_for(source, options);
    for (const std::string& name : names) {
      with_context([&] { return option; }, [&] { source.passes->find(name); });
      if (std::ranges::find(passes, name, &Pass::name) == passes.end()) {
        observer.warn(fmt::format("{} has no effect: {} is not one of the passes of -O{}", option,
                                  quote(name), options.level_or_default()));
      }
    }
  };
  warn_of_absent("--print-after", options.printed_passes);
  warn_of_absent("--disable-pass", std::exchange(options.disabled_passes, {}));
}

PassTrace::PassTrace(const CompileOptions& options, const Observer& observer)
    : printed_(options.printed_passes), is_timed_(options.time_passes), observer_(&observer) {
  times_.add({"pass", "ms", "ops after"});
}

void PassTrace::end_pass(const Pass& pass, const Module& module) {
  if (is_timed_) {
    const double milliseconds = stopwatch_.milliseconds();
    total_ms_ += milliseconds;
    times_.add({pass.name, fmt::format("{:.2f}", milliseconds),
                std::to_string(take_census(module).nodes)});
  }
  if (contains(printed_, pass.name)) {
    observer_->trace(fmt::format("// after {}\n{}", pass.name, to_text(module, without_weights())));
  }
}

void PassTrace::finish() {
  if (is_timed_) {
    times_.add({"total", fmt::format("{:.2f}", total_ms_)});
    observer_->trace(times_.text());
  }
}

}  // namespace mxc
