// Runs chosen passes, and shows the IR that they leave.
#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "compiler/observer.h"
#include "compiler/options.h"
#include "passes/rewrite/log.h"

namespace mxc {

struct OptJob {
  std::filesystem::path model;
  CompileOptions options;           // A level runs its pipeline after `passes`.
  std::vector<std::string> passes;  // In order.
  std::string rule;                 // If set, its first rewrite is made before the passes.
  bool split = false;               // The file is IR text, with modules between `// -----` lines.
  bool verify_each = false;
  bool print_after_all = false;
  bool weights = false;  // Whether large constants are printed in full.
  bool remarks = false;  // Whether the text report shows the log.
  // Runs each module before and after the passes, on the interpreter. A difference, or a lack of
  // inputs to run it on, raises an Error of kind kCheck.
  bool check = false;
  // With no kernels involved, only the roundings that a rewrite moves can differ.
  double tolerance = 1e-5;
};

inline constexpr std::string_view kModuleSeparator = "// -----\n";

struct OptReport {
  struct Snapshot {
    std::string pass;
    std::string ir;
  };
  struct Entry {
    std::vector<Snapshot> snapshots;
    RewriteLog rewrites;
    std::string ir;
  };

  bool remarks = false;
  std::vector<Entry> modules;
};

OptReport opt(const OptJob& job, const Observer& observer);

}  // namespace mxc
