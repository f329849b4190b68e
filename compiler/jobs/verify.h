// Compares models' outputs with a reference.
#pragma once

#include <filesystem>
#include <optional>
#include <vector>

#include "compiler/check/comparison.h"
#include "compiler/check/per_node.h"
#include "compiler/observer.h"
#include "compiler/options.h"

namespace mxc {

inline constexpr double kDefaultTolerance = 1e-3;

struct VerifyJob {
  bool gives_tolerance() const { return absolute_tolerance || relative_tolerance; }
  Tolerance tolerance() const {
    return {.absolute = absolute_tolerance.value_or(kDefaultTolerance),
            .relative = relative_tolerance.value_or(0)};
  }

  std::vector<std::filesystem::path> models;
  // One for each model, or one for all; see compiler/data/reference.h. With none, each model gets
  // the check of compiler/check/self_check.h.
  std::vector<std::filesystem::path> references;
  std::filesystem::path inputs;  // For the inputs that no reference gives.
  std::optional<double> absolute_tolerance;
  std::optional<double> relative_tolerance;
  bool per_node = false;
  CompileOptions options;
  EngineOptions engine;
};

struct VerifyReport {
  struct Entry {
    std::filesystem::path model;
    Comparison comparison;
    std::optional<NodeComparison> nodes;
    std::optional<Error> error;  // Why nothing was compared.
  };

  bool passed() const;

  std::vector<Entry> models;
};

// With several models, one that raises an Error does not stop the others; its entry holds it.
VerifyReport verify(const VerifyJob& job, const Observer& observer = {});

}  // namespace mxc
