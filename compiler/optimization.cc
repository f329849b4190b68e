#include "compiler/optimization.h"

#include <algorithm>
#include <utility>

#include "passes/pipeline.h"

namespace mxc {
namespace {

std::vector<const Pass*> passes_for(const Source& source, const CompileOptions& options) {
  std::vector<const Pass*> passes = pipeline(options.level_or_default());
  // It makes the linears that the precision passes work on.
  const Pass* epilogues = &find_pass("fuse-epilogues");
  if (lowers_precision(source, options) && std::ranges::find(passes, epilogues) == passes.end()) {
    passes.push_back(epilogues);
  }
  return passes;
}

}  // namespace

PassEffect effect_of(std::string pass, const Census& before, const Census& after) {
  Histogram changes = after.ops;
  for (const auto& [op, count] : before.ops) {
    changes[op] -= count;
  }
  std::erase_if(changes, [](const auto& entry) { return entry.second == 0; });
  return {.pass = std::move(pass), .changes = std::move(changes)};
}

Optimization optimize_source(const Source& source, const CompileOptions& options,
                             const Observer& observer) {
  observer.stage("optimising");
  Optimization result{.module = clone(source.module)};
  Census census = take_census(result.module);
  const auto record = [&](const Pass& pass, const Module& module) {
    const Census before = std::exchange(census, take_census(module));
    result.effects.push_back(effect_of(std::string(pass.name), before, census));
  };
  result.rewrites = run_passes(result.module, passes_for(source, options), {.after_each = record});
  return result;
}

Module in_own_precision(const Source& source, CompileOptions options, const Observer& observer) {
  if (source.format == ModelFormat::kCompiled) {
    if (options.level) {
      observer.warn(fmt::format("-O{} has no effect on a compiled model", *options.level));
    }
    if (!lowers_precision(source, options)) {
      return clone(source.module);
    }
    options.level = 0;
  }
  return optimize_source(source, options, observer).module;
}

Module runnable_module(const Source& source, const CompileOptions& options,
                       const EngineOptions& engine, const Observer& observer) {
  if (!lowers_precision(source, options)) {
    return in_own_precision(source, options, observer);
  }
  Batches calibration = prepare_conversion(source.module, options.lowering, observer);
  Conversion result =
      convert_precision(in_own_precision(source, options, observer), std::move(calibration),
                        options, {.engine = engine, .for_gpu = source.target.is_gpu()}, observer);
  if (const std::string failure = result.report.failure(); !failure.empty()) {
    fail(ErrorKind::kCheck, "{}", failure);
  }
  return std::move(result.module);
}

}  // namespace mxc
