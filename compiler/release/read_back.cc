#include "compiler/release/read_back.h"

#include "passes/pipeline.h"

namespace mxc {
namespace {

Module import_written(const OnnxFiles& files) {
  try {
    return files.read();
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::kInput) {
      throw;
    }
    fail(ErrorKind::kInternal, "the written model cannot be read back: {}", error.what());
  }
}

}  // namespace

Module read_back(const OnnxFiles& files, const Module& written) {
  Module module = import_written(files);
  invariant(
      module.input_names == written.input_names && module.output_names == written.output_names,
      "the written model has other inputs or outputs than its source");
  optimize(module, kDefaultOptimizationLevel);
  return module;
}

std::string written_failure(const ErrorFigures& error, const ConversionReport& conversion) {
  const Measurement& before = conversion.measurement.value();
  if (!before.accounts_for(error)) {
    return fmt::format(
        "read back, the ONNX model has a relative L2 error of {:.3g}, where its graph had {:.3g}",
        error.rel_l2, before.error.rel_l2);
  }
  const std::optional<BudgetReport>& budget = conversion.budget;
  if (budget && !is_within_budget(error, budget->metric, budget->limit)) {
    return fmt::format(
        "the graph met the budget narrowly, but read back from ONNX its {} error is {:.3g}; give a "
        "slightly lower --max-error",
        budget->metric, error.of(budget->metric));
  }
  return "";
}

}  // namespace mxc
