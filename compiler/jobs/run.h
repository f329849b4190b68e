// From an .npz of inputs to an .npz of outputs.
#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "compiler/named_type.h"
#include "compiler/observer.h"
#include "compiler/options.h"

namespace mxc {

struct RunJob {
  std::filesystem::path model;
  std::filesystem::path inputs;  // May be empty if the model has none.
  std::filesystem::path output;
  CompileOptions options;
  EngineOptions engine;
};

struct RunReport {
  std::string device;
  std::filesystem::path output;
  std::vector<NamedType> outputs;
};

RunReport run(const RunJob& job, const Observer& observer = {});

}  // namespace mxc
