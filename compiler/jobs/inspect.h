// Describes a model as it would run.
#pragma once

#include <filesystem>
#include <map>
#include <optional>
#include <string>

#include "compiler/census.h"
#include "compiler/contract.h"
#include "compiler/source.h"

namespace mxc {

struct InspectJob {
  std::filesystem::path model;
  CompileOptions options;
  bool plan = false;
};

struct InspectReport {
  std::filesystem::path model;
  ModelFormat format = ModelFormat::kOnnx;
  Manifest manifest;
  Target target;
  std::map<std::string, std::string> metadata;
  Contract contract;
  // Of a .pt2: its ops by PyTorch's names, and what they became before any pass ran.
  Histogram source_ops;
  Histogram decomposed_ops;
  Census census;
  Histogram fallback_ops;
  std::optional<std::string> plan;
};

InspectReport inspect(const InspectJob& job, const Observer& observer = {});

}  // namespace mxc
