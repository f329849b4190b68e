// The options that the jobs share.
#pragma once

#include <array>
#include <cstdint>
#include <filesystem>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "ir/dim.h"
#include "passes/precision/precision.h"

namespace mxc {

class Backend;

inline constexpr int kDefaultOptimizationLevel = 2;
inline constexpr int kPaddingLevel = 3;  // The least that skips padding.

enum class Processor : std::uint8_t { kCpu, kCuda };

// compiler/check/error_meter.h defines each.
enum class Metric : std::uint8_t { kMaxAbs, kRelativeL2, kCosine, kTop1 };

// How the command line spells the enumerators, in their order.
inline constexpr auto kProcessorNames = std::to_array<std::string_view>({"cpu", "cuda"});
inline constexpr auto kMetricNames =
    std::to_array<std::string_view>({"max-abs", "rel-l2", "cosine", "top1"});
inline constexpr auto kPrecisionNames =
    std::to_array<std::string_view>({"fp32", "fp16", "bf16", "int8"});
inline constexpr auto kScalesNames = std::to_array<std::string_view>({"per-token", "static"});

inline std::string_view format_as(Processor processor) {
  return kProcessorNames.at(static_cast<std::size_t>(processor));
}

inline std::string_view format_as(Metric metric) {
  return kMetricNames.at(static_cast<std::size_t>(metric));
}

// How a lower precision is reached.
struct LoweringOptions {
  bool operator==(const LoweringOptions&) const = default;
  Metric metric_or_default() const { return metric.value_or(Metric::kRelativeL2); }

  std::filesystem::path calibration;  // An .npz; see compiler/data/samples.h.
  std::optional<double> max_error;
  std::optional<Metric> metric;
  std::vector<std::string> kept_nodes;  // Names of source nodes, or globs.
  bool embeddings = false;
  std::optional<ActivationScales> scales;  // If not given, static where there is calibration.
};

// How a model is read and optimised.
struct CompileOptions {
  int level_or_default() const {
    return level.value_or(unused_padding ? kPaddingLevel : kDefaultOptimizationLevel);
  }

  std::optional<int> level;
  std::vector<std::string> disabled_passes;  // They do not run, whatever the level.
  std::vector<std::string> printed_passes;   // The IR after each goes to Observer::trace.
  bool time_passes = false;                  // Their times go there too.
  std::vector<std::filesystem::path> rule_files;
  std::vector<std::filesystem::path> plugins;
  std::optional<Processor> target;  // If not given, that of an .mxc, or else the CPU.
  bool tf32 = false;
  bool unused_padding = false;  // Whether the padded positions of outputs may be zeros.
  std::string precision;        // Empty for the model's own.
  SymbolRanges dims;            // Narrower ranges for named dimensions.
  // Inputs with a default value that stay inputs; the others are compiled in.
  std::vector<std::string> kept_inputs;
  // Archives to put in place of a .pt2's submodules, by the modules' paths.
  std::map<std::string, std::filesystem::path> replacements;
  LoweringOptions lowering;
  bool check_weights = false;  // Whether an .mxc's weights are compared with their checksums.
};

// How it is run.
struct EngineOptions {
  int threads = 0;                     // With 0, as many as the process may use.
  bool interpret = false;              // On the reference interpreter, in place of the back end.
  std::shared_ptr<const Backend> gpu;  // In place of the CPU's; `open_target` sets it.
};

}  // namespace mxc
