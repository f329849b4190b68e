#include "compiler/profile/profile.h"

#include <algorithm>
#include <functional>
#include <set>
#include <utility>

#include "kernels/cpu/peak.h"

namespace mxc {
namespace {

constexpr double kGiga = 1e9;

double ratio(double amount, double whole) { return whole > 0 ? amount / whole : 0; }

struct Total {
  void add(const StepProfile& step, const std::optional<Peaks>& peaks) {
    const StepWork more = work_of(step);
    ++steps;
    seconds += step.seconds;
    work += more;
    if (peaks && more.executed_flops > 0) {
      const double peak = peaks->gflops.at(std::string(cpu::arithmetic_of(step.kernel)));
      arithmetic_seconds += more.executed_flops / (peak * kGiga);
    }
  }

  std::int64_t steps = 0;
  double seconds = 0;
  StepWork work;
  double arithmetic_seconds = 0;  // At the peaks.
};

using RowKey = std::pair<std::string, std::string>;

ProfileRow make_row(const RowKey& key, const Total& total, double all_seconds,
                    const std::optional<Peaks>& peaks) {
  ProfileRow row{.name = key.first,
                 .detail = key.second,
                 .steps = total.steps,
                 .milliseconds = total.seconds * 1e3,
                 .share = ratio(total.seconds, all_seconds),
                 .work = total.work,
                 .gflops = ratio(total.work.executed_flops / kGiga, total.seconds),
                 .gigabytes_per_second = ratio(total.work.bytes / kGiga, total.seconds),
                 .compute_bound = total.work.flops > 0};
  if (peaks) {
    const double memory_seconds = total.work.bytes / (peaks->gigabytes_per_second * kGiga);
    row.compute_bound = total.arithmetic_seconds > memory_seconds;
    row.peak_fraction = ratio(std::max(total.arithmetic_seconds, memory_seconds), total.seconds);
  }
  return row;
}

std::vector<ProfileRow> group_steps(std::span<const StepProfile> steps, double all_seconds,
                                    const std::optional<Peaks>& peaks,
                                    RowKey (*key_of)(const StepProfile&)) {
  std::map<RowKey, Total> groups;
  for (const StepProfile& step : steps) {
    groups[key_of(step)].add(step, peaks);
  }
  std::vector<ProfileRow> rows;
  rows.reserve(groups.size());
  for (const auto& [key, total] : groups) {
    rows.push_back(make_row(key, total, all_seconds, peaks));
  }
  std::ranges::stable_sort(rows, std::greater(), &ProfileRow::milliseconds);
  return rows;
}

}  // namespace

Peaks measure_cpu_peaks(std::span<const StepProfile> steps, int threads) {
  std::set<std::string_view> arithmetics{"f32"};
  for (const StepProfile& step : steps) {
    if (work_of(step).executed_flops > 0) {
      arithmetics.insert(cpu::arithmetic_of(step.kernel));
    }
  }
  Peaks peaks{.gigabytes_per_second = cpu::measure_peak_bandwidth(threads) / kGiga};
  for (const std::string_view arithmetic : arithmetics) {
    peaks.gflops.emplace(arithmetic,
                         2 * cpu::measure_peak_multiply_adds(arithmetic, threads) / kGiga);
  }
  return peaks;
}

Profile summarize_steps(std::span<const StepProfile> steps, double run_milliseconds,
                        const std::optional<Peaks>& peaks) {
  Total all;
  for (const StepProfile& step : steps) {
    all.add(step, peaks);
  }
  const auto kind = [](const StepProfile& step) { return RowKey(step.op, step.kernel); };
  const auto source = [](const StepProfile& step) {
    return RowKey(step.origin.empty() ? "" : step.origin.names().front(), step.op);
  };
  Profile profile{.by_kind = group_steps(steps, all.seconds, peaks, kind),
                  .by_source = group_steps(steps, all.seconds, peaks, source),
                  .work = all.work,
                  .peaks = peaks};
  if (peaks) {
    profile.peak_fraction = ratio(all.arithmetic_seconds * 1e3, run_milliseconds);
  }
  return profile;
}

}  // namespace mxc
