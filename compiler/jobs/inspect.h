// Describes a model as it would run.
#pragma once

#include <filesystem>
#include <map>
#include <optional>
#include <string>

#include "compiler/census.h"
#include "compiler/contract.h"
#include "compiler/source.h"
#include "plugin/usage.h"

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
  PluginUses plugins;
  std::optional<std::string> plan;
  std::filesystem::path page;  // If one was written; see compiler/page/page.h.
};

InspectReport inspect(const InspectJob& job, const Observer& observer = {});

// The same for a `module` that has been made runnable from `source`.
InspectReport inspect_module(const InspectJob& job, const Source& source, Module module,
                             const Observer& observer);

}  // namespace mxc
