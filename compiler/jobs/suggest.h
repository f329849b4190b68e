// Ranks the fusions that a model lacks, and writes rules for them.
#pragma once

#include <cstdint>
#include <filesystem>
#include <string>
#include <vector>

#include "compiler/observer.h"
#include "compiler/options.h"

namespace mxc {

struct SuggestJob {
  std::filesystem::path model;
  std::filesystem::path inputs;  // If empty, they are generated as for `bench`.
  std::filesystem::path output;  // An .mxrules for all suggestions; may be empty.
  CompileOptions options;
  int threads = 0;
};

// The figures are sums over the occurrences, for one run.
struct Suggestion {
  std::string name;
  std::vector<std::string> ops;
  std::vector<std::string> example;  // The source nodes of the occurrence that gains most.
  std::int64_t occurrences = 0;
  std::int64_t launches = 0;
  double milliseconds = 0;
  std::int64_t saved_bytes = 0;
  double gain_ms = 0;  // An estimate.
  std::string rule;
};

struct SuggestReport {
  std::filesystem::path model;
  std::filesystem::path output;
  std::string device;
  std::string inputs;  // Their names and types.
  int threads = 0;
  double milliseconds = 0;              // In all launches of a run.
  std::vector<Suggestion> suggestions;  // The largest gain first.
};

SuggestReport suggest(const SuggestJob& job, const Observer& observer = {});

std::string report_text(const SuggestReport& report);
std::string report_json(const SuggestReport& report);

}  // namespace mxc
