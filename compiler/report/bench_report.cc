// What `mxc bench` prints, as text and as JSON.
#include <algorithm>
#include <ranges>

#include "compiler/report/json_parts.h"
#include "compiler/report/report.h"
#include "compiler/report/summary.h"

namespace mxc {
namespace {

constexpr std::size_t kShownProfileRows = 15;  // The JSON has them all.
constexpr double kGiga = 1e9;

std::string rate_text(const ProfileRow& row) {
  return row.compute_bound ? fmt::format("{:.1f} GFLOP/s", row.gflops)
                           : fmt::format("{:.1f} GB/s   ", row.gigabytes_per_second);
}

std::string rows_text(const std::vector<ProfileRow>& rows, const std::string& name_heading,
                      const std::string& detail_heading) {
  Table table(">>>>><<");
  const bool has_peaks = !rows.empty() && rows.front().peak_fraction;
  table.add(
      {"ms", "share", "rate", has_peaks ? "of peak" : "", "steps", name_heading, detail_heading});
  for (const ProfileRow& row : rows | std::views::take(kShownProfileRows)) {
    table.add({fmt::format("{:.3f}", row.milliseconds), share_text(row.share), rate_text(row),
               row.peak_fraction ? share_text(*row.peak_fraction) : "", std::to_string(row.steps),
               row.name, row.detail});
  }
  if (rows.size() > kShownProfileRows) {
    table.add({"", "", "", "", "", fmt::format("and {} more", rows.size() - kShownProfileRows)});
  }
  return '\n' + table.text();
}

std::string peaks_text(const Peaks& peaks) {
  std::string text;
  for (const auto& [arithmetic, gflops] : peaks.gflops) {
    text += fmt::format("{:.1f} GFLOP/s in {}, ", gflops, arithmetic);
  }
  return text + fmt::format("{:.1f} GB/s from memory", peaks.gigabytes_per_second);
}

std::string work_text(const Profile& profile, double run_milliseconds) {
  const double executed = profile.work.executed_flops / kGiga;
  std::string text =
      fmt::format("{:.4g} GFLOP at {:.1f} GFLOP/s", executed, executed * 1e3 / run_milliseconds);
  if (profile.peak_fraction) {
    text += fmt::format(", {} of the peak", share_text(*profile.peak_fraction));
  }
  if (profile.work.executed_flops < profile.work.flops) {
    text += fmt::format("; {:.4g} GFLOP by direct convolution", profile.work.flops / kGiga);
  }
  return text;
}

std::string stream_text(const std::vector<RequestTime>& requests) {
  double first = 0;
  double warm = 0;
  for (const RequestTime& request : requests) {
    first += request.first_ms;
    warm += request.warm_ms;
  }
  return fmt::format("{} for {} requests, and {} warm ({:+.1f}%)", time_text(first),
                     requests.size(), time_text(warm), 100 * ((first / warm) - 1));
}

void add_times(Summary& summary, const BenchReport& report) {
  summary.add("model", report.model.string());
  summary.add("device", report.device);
  summary.add("inputs", report.inputs);
  summary.add("threads", std::to_string(report.threads));
  summary.add("load", time_text(report.load_ms));
  summary.add("first run", time_text(report.first_run_ms));
  summary.add("median",
              fmt::format("{} ({} runs, from {} to {})", time_text(report.median_ms), report.runs,
                          time_text(report.min_ms), time_text(report.max_ms)));
  summary.add("peak memory", fmt::format("{:.1f} MiB, with an arena of {}", report.peak_rss_mb,
                                         bytes_text(report.arena_bytes)));
}

// Of the faster side, so that the number is above 1.
std::string ratio_text(const BenchComparison& comparison) {
  const Ratio& ratio = comparison.ratio;
  const bool first_wins = ratio.median >= 1;
  const auto speedup = [&](double value) { return first_wins ? value : 1 / value; };
  const std::string claim = fmt::format("the {} is {:.3f} times as fast",
                                        first_wins ? "first" : "second", speedup(ratio.median));
  if (!ratio.interval) {
    return "too few rounds to tell from noise: " + claim;
  }
  const auto [low, high] =
      std::minmax({speedup(ratio.interval->low), speedup(ratio.interval->high)});
  return fmt::format("{}{} (95% interval {:.3f} to {:.3f})",
                     ratio.within_noise() ? "within the noise: " : "", claim, low, high);
}

void add_comparison(Summary& summary, const BenchComparison& comparison) {
  const auto lines = [](const PipelineTimes& side) {
    return Lines{side.description, fmt::format("{} (from {} to {}), in {} launches on {}",
                                               time_text(side.median_ms), time_text(side.min_ms),
                                               time_text(side.max_ms), side.launches, side.device)};
  };
  summary.add("first", lines(comparison.first));
  summary.add("second", lines(comparison.second));
  summary.add("outputs", "agree within " + difference_text(comparison.max_abs_diff));
  summary.add("rounds", std::to_string(comparison.rounds));
  summary.add("result", ratio_text(comparison));
}

Json pipeline_json(const PipelineTimes& side) {
  return {{"description", side.description}, {"device", side.device}, {"launches", side.launches},
          {"median_ms", side.median_ms},     {"min_ms", side.min_ms}, {"max_ms", side.max_ms}};
}

Json bench_comparison_json(const BenchComparison& comparison) {
  const Ratio& ratio = comparison.ratio;
  const char* faster = ratio.median > 1 ? "first" : "second";
  return {{"first", pipeline_json(comparison.first)},
          {"second", pipeline_json(comparison.second)},
          {"max_abs_diff", comparison.max_abs_diff},
          {"rounds", comparison.rounds},
          {"ratio", ratio.median},
          {"ratio_low", ratio.interval ? Json(ratio.interval->low) : Json()},
          {"ratio_high", ratio.interval ? Json(ratio.interval->high) : Json()},
          {"faster", ratio.within_noise() ? Json() : Json(faster)}};
}

Json fraction_json(const std::optional<double>& fraction) {
  return fraction ? Json(*fraction) : Json();
}

Json work_json(const StepWork& work) {
  return {{"flops", work.flops}, {"executed_flops", work.executed_flops}, {"bytes", work.bytes}};
}

Json rows_json(const std::vector<ProfileRow>& rows, const char* name_key, const char* detail_key) {
  return array_of(rows, [&](const ProfileRow& row) {
    Json json = {{name_key, row.name},
                 {detail_key, row.detail},
                 {"steps", row.steps},
                 {"ms", row.milliseconds},
                 {"share", row.share},
                 {"gflop_per_s", row.gflops},
                 {"gb_per_s", row.gigabytes_per_second},
                 {"bound", row.compute_bound ? "compute" : "memory"},
                 {"peak_fraction", fraction_json(row.peak_fraction)}};
    json.update(work_json(row.work));
    return json;
  });
}

Json peaks_json(const Peaks& peaks) {
  return {{"gflop_per_s", peaks.gflops}, {"gb_per_s", peaks.gigabytes_per_second}};
}

Json request_json(const RequestTime& request) {
  return {{"case", request.name}, {"first_ms", request.first_ms}, {"warm_ms", request.warm_ms}};
}

}  // namespace

std::string report_text(const BenchReport& report) {
  Summary summary;
  if (report.comparison) {
    summary.add("inputs", report.inputs);
    summary.add("threads", std::to_string(report.threads));
    add_comparison(summary, *report.comparison);
  } else {
    add_times(summary, report);
  }
  if (!report.stream.empty()) {
    summary.add("stream", stream_text(report.stream));
  }
  if (!report.profile) {
    return summary.text();
  }
  const Profile& profile = *report.profile;
  if (profile.peaks) {
    summary.add("machine's peak", peaks_text(*profile.peaks));
  }
  summary.add("products", work_text(profile, report.median_ms));
  return summary.text() + rows_text(profile.by_kind, "op", "kernel") +
         rows_text(profile.by_source, "source node", "op");
}

std::string report_json(const BenchReport& report) {
  Json json = {{"model", report.model.string()},
               {"device", report.device},
               {"inputs", report.inputs},
               {"threads", report.threads},
               {"runs", report.runs},
               {"median_ms", report.median_ms},
               {"min_ms", report.min_ms},
               {"max_ms", report.max_ms},
               {"first_run_ms", report.first_run_ms},
               {"load_ms", report.load_ms},
               {"peak_rss_mb", report.peak_rss_mb},
               {"arena_bytes", report.arena_bytes}};
  if (!report.stream.empty()) {
    json["stream"] = array_of(report.stream, request_json);
  }
  if (report.comparison) {
    json["compare"] = bench_comparison_json(*report.comparison);
  }
  if (const std::optional<Profile>& profile = report.profile) {
    json["profile"] = {{"by_kind", rows_json(profile->by_kind, "op", "kernel")},
                       {"by_source", rows_json(profile->by_source, "source", "op")}};
    json["work"] = work_json(profile->work);
    json["peak"] = profile->peaks ? peaks_json(*profile->peaks) : Json();
    json["peak_fraction"] = fraction_json(profile->peak_fraction);
  }
  return dump(json);
}

}  // namespace mxc
