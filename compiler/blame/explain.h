// Says where each rule fired, and why it did not where it nearly did.
#pragma once

#include <cstdint>
#include <filesystem>
#include <string>
#include <vector>

#include "compiler/blame/near_misses.h"

namespace mxc {

struct ExplainJob {
  std::filesystem::path model;
  std::filesystem::path inputs;    // Only for a model whose graph depends on their values.
  std::vector<std::string> rules;  // Of rules or passes; if there are any, only those are shown.
  CompileOptions options;
};

// What one rule, or one kind of step that is no rule, did in one pass.
struct RuleAccount {
  std::string name;
  bool tidies = false;  // A simplification that runs along with the pass's own rules.
  bool wanted = false;  // The user wrote it or asked after it, so its silence needs a reason.
  std::vector<Site> firings;
  std::vector<NearMiss> misses;
  // For a wanted rule that fired nowhere: the last pass before which it would have, if any.
  std::string fires_before;
};

struct PassAccount {
  std::string name;
  std::vector<RuleAccount> rules;
};

struct ExplainReport {
  std::filesystem::path model;
  int level = 0;
  std::int64_t nodes_before = 0;
  std::int64_t nodes_after = 0;
  bool narrowed = false;
  std::vector<PassAccount> passes;  // Those of which there is something to say.
};

ExplainReport explain(const ExplainJob& job, const Observer& observer = {});

std::string report_text(const ExplainReport& report);
std::string report_json(const ExplainReport& report);

}  // namespace mxc
