// Lowers a model's precision as the options ask, and measures what that costs.
#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "compiler/precision/budget.h"
#include "compiler/precision/measurement.h"

namespace mxc {

// A relative L2 error above this gets a warning, unless a budget allows it.
inline constexpr double kWarningLevel = 0.05;

struct ConversionOptions {
  EngineOptions engine;  // Its threads, and any GPU to measure on.
  bool for_gpu = false;
  bool for_onnx = false;
  bool measure = false;          // With a budget, the error is measured all the same.
  std::filesystem::path inputs;  // To measure on, in place of calibration or generated ones.
};

struct ConversionReport {
  // Why the result must not be used: it misses its budget, or is not finite. Otherwise empty.
  std::string failure() const;

  std::vector<KeptNode> kept;
  std::optional<Measurement> measurement;
  std::string unmeasured;  // Why there is no measurement, if one was wanted.
  std::optional<BudgetReport> budget;
};

struct Conversion {
  Module module;
  ConversionReport report;
  Batches measured;  // With the outputs of f32.
};

// Raises an Error if the options do not go together, whatever the model.
void require_consistent(const CompileOptions& options);

// Reads the calibration data, if there is any, and checks the options against `source`. It is a
// step of its own so that a mistake in either need not wait for the long work.
Batches prepare_conversion(const Module& source, const LoweringOptions& options,
                           const Observer& observer);

// `module` is that source, optimised. No two models are ever ready to run at the same time.
Conversion convert_precision(const Module& module, Batches calibration,
                             const CompileOptions& options, const ConversionOptions& conversion,
                             const Observer& observer);

}  // namespace mxc
