// From a model's file to a checked, compiled file.
#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "compiler/check/self_check.h"
#include "compiler/contract.h"
#include "compiler/optimization.h"
#include "compiler/release/release.h"
#include "plugin/usage.h"

namespace mxc {

struct CompileJob {
  std::filesystem::path model;
  std::optional<std::string> expected_sha256;
  // Its extension gives the format. If empty, the model's path with .mxc.
  std::filesystem::path output;
  CompileOptions options;
  bool verify = true;
  SelfCheckOptions check;  // A lower precision is measured on its inputs too.
  ReleaseOptions release;
};

struct CompileReport {
  // Whether the check or the measurement of the error ran on the target's back end.
  bool kernels_run() const;

  std::filesystem::path model;
  std::filesystem::path output;
  Target target;
  std::string precision;
  int level = 0;
  std::vector<std::string> disabled_passes;
  // If not empty, the file holds the source model, which each run specialises for the values of
  // these inputs. The figures below are then of the graph for the check's inputs, if any.
  std::string specialized_for;
  Census before;
  Census after;
  Histogram fallback_ops;
  PluginUses plugins;
  RewriteLog rewrites;
  std::vector<PassEffect> effects;
  double passes_ms = 0;
  std::optional<SelfCheck> check;  // In the source's precision.
  // If not empty, why this machine could not run the target's kernels. The check then ran the
  // optimised graph on the interpreter.
  std::string kernels_not_run;
  std::optional<ConversionReport> conversion;
  double int8_share = 0;
  // Of an .onnx in a lower precision, read back and measured as the conversion was.
  std::optional<ErrorFigures> written_error;
  std::int64_t source_bytes = 0;  // With its data files.
  std::int64_t output_bytes = 0;  // Likewise.
  std::vector<FileDigest> model_files;
  std::vector<FileDigest> assets;
  // If not empty, a numerical check failed and nothing was written. This says which, and what to
  // do.
  std::string failure;
};

// What a release's report adds to that.
struct Provenance {
  std::vector<FileDigest> source_files;
  std::optional<FileDigest> calibration;
  std::optional<FileDigest> inputs;
  Contract contract;
};

CompileReport compile(const CompileJob& job, const Observer& observer = {});

}  // namespace mxc
