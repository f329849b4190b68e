// Times a model.
#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "compiler/observer.h"
#include "compiler/options.h"
#include "compiler/profile/profile.h"
#include "compiler/profile/statistics.h"

namespace mxc {

// What is given here replaces the first pipeline's. If nothing is, the second is the first without
// its rule files and plug-ins.
struct SecondPipeline {
  std::filesystem::path model;
  CompileOptions options;
};

struct BenchJob {
  std::filesystem::path model;
  // If empty, inputs are generated: a batch of 1 and 128 for other dimensions, or the nearest sizes
  // that the model and `options.dims` allow.
  std::filesystem::path inputs;
  CompileOptions options;
  int threads = 0;
  std::optional<int> runs;          // If not given, as many as take two seconds, from 5 to 1000.
  std::optional<int> warm_up_runs;  // If not given, as many as take 0.2 seconds, from 1 to 20.
  bool profile = false;
  std::filesystem::path stream;  // An .npz of requests, keyed CASE_NAME.
  std::filesystem::path trace;
  std::optional<SecondPipeline> second;  // With one, `runs` counts rounds.
  std::optional<double> tolerance;       // Between the two. If not given, their types decide.
};

struct RequestTime {
  std::string name;
  double first_ms = 0;  // Right after the request before it.
  double warm_ms = 0;   // The median of the runs that repeat it.
};

struct PipelineTimes {
  std::string description;
  std::string device;
  std::int64_t launches = 0;  // In one run.
  double median_ms = 0;
  double min_ms = 0;
  double max_ms = 0;
};

struct BenchComparison {
  double max_abs_diff = 0;
  PipelineTimes first;
  PipelineTimes second;
  int rounds = 0;
  Ratio ratio;  // The second's time over the first's.
};

struct BenchReport {
  std::filesystem::path model;
  std::string device;
  std::string inputs;  // Their names and types.
  int threads = 0;
  int runs = 0;
  double load_ms = 0;  // From opening the file to being ready to run.
  double first_run_ms = 0;
  double median_ms = 0;  // These three are of warm runs.
  double min_ms = 0;
  double max_ms = 0;
  double peak_rss_mb = 0;  // Of the whole process, in units of 2^20 bytes.
  std::int64_t arena_bytes = 0;
  std::optional<Profile> profile;
  std::vector<RequestTime> stream;
  std::optional<BenchComparison> comparison;
};

BenchReport bench(const BenchJob& job, const Observer& observer = {});

}  // namespace mxc
