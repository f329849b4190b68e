// Where a run's time goes, and how near each kernel comes to the machine's limits.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "compiler/profile/step_work.h"

namespace mxc {

// Steps of one run that have something in common.
struct ProfileRow {
  std::string name;    // Of the op, or of the source model's node.
  std::string detail;  // The kernel, or that node's op.
  std::int64_t steps = 0;
  double milliseconds = 0;
  double share = 0;  // Of the time in all steps.
  StepWork work;
  double gflops = 0;  // Of the executed flops, a second.
  double gigabytes_per_second = 0;
  // Whether the arithmetic would take longer at its peak than the bytes at theirs. Where no peaks
  // are known, whether there is any arithmetic.
  bool compute_bound = false;
  std::optional<double> peak_fraction;  // That longer time, over the time that the steps took.
};

// What the CPU reaches on the session's threads.
struct Peaks {
  std::map<std::string, double> gflops;  // For f32, and each other arithmetic in the run.
  double gigabytes_per_second = 0;
};

struct Profile {
  // Both lists have the slowest row first.
  std::vector<ProfileRow> by_kind;
  std::vector<ProfileRow> by_source;
  StepWork work;
  std::optional<Peaks> peaks;
  // The time that all executed flops would take at their peaks, over that of a whole run.
  std::optional<double> peak_fraction;
};

Peaks measure_cpu_peaks(std::span<const StepProfile> steps, int threads);

Profile summarize_steps(std::span<const StepProfile> steps, double run_milliseconds,
                        const std::optional<Peaks>& peaks);

}  // namespace mxc
