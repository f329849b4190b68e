#include "compiler/check/self_check.h"

#include <algorithm>

#include "compiler/check/check_batch.h"
#include "compiler/check/plugin_kernels.h"
#include "compiler/engine.h"
#include "ir/interpreter.h"
#include "ir/ops/quantization.h"
#include "passes/trim/padding.h"
#include "passes/trim/unused_padding.h"

namespace mxc {
namespace {

constexpr double kBaseTolerance = 1e-3;
// How many roundings of the coarsest float type two right results may be apart.
constexpr double kRoundings = 16;
constexpr double kFlippedShare = 1e-3;
// The step of an 8-bit integer, against the range that it covers.
constexpr double kQuantizationStep = 1.0 / 255;
// TF32 has the significand of f16.
constexpr double kTf32Epsilon = 0x1p-10;

Tensors run_compiled(const Engine& engine, const Tensors& inputs) {
  try {
    return engine(inputs);
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::kInput) {
      throw;
    }
    fail(ErrorKind::kCheck, "the compiled model refuses inputs that its source accepts: {}",
         error.what());
  }
}

}  // namespace

Tolerance tolerance_for(const Module& module, double least) {
  double epsilon = 0;
  walk(*module.graph, [&](const Node& node) {
    if (node.is(ops::kQuantize) || node.is(ops::kQuantizeDynamic)) {
      epsilon = std::max(epsilon, kQuantizationStep);
    }
    for (const Value* operand : node.operands()) {
      if (operand != nullptr && is_float(operand->dtype())) {
        epsilon = std::max(epsilon, machine_epsilon(operand->dtype()));
      }
    }
  });
  return {.absolute = std::max(least, kRoundings * epsilon),
          .scaled = true,
          .flipped_share = epsilon > 0 ? kFlippedShare : 0};
}

Tolerance default_tolerance(const Source& source, const EngineOptions& engine) {
  const bool in_tf32 = source.target.tf32 && engine.gpu;
  return tolerance_for(source.module, in_tf32 ? kRoundings * kTf32Epsilon : kBaseTolerance);
}

SelfCheck check_against_source(const Source& source, const Module& compiled,
                               const SelfCheckOptions& options, const Observer& observer) {
  const Module& module = source.module;
  observer.stage("running the reference interpreter");
  const auto [batch, description, obstacle] = make_check_batch(
      module, options.inputs,
      [&](std::span<const Tensor> inputs) { return interpret(module, inputs); }, observer,
      skips_padding(compiled) ? Padding::kIrregular : Padding::kTrailing);
  if (!obstacle.empty()) {
    return {.unchecked = obstacle};
  }

  const Engine engine = make_engine(compiled, options.engine, observer);
  observer.stage("running the compiled model");
  const Tensors actual = run_compiled(
      [&](std::span<const Tensor> inputs) {
        check_plugin_kernels(compiled, inputs, options.engine, options.tolerance);
        return engine(inputs);
      },
      batch.inputs);

  const Tolerance tolerance = options.tolerance.value_or(default_tolerance(source, options.engine));
  Comparison comparison{
      .device = device_name(options.engine),
      .against = fmt::format("{} on the reference interpreter, with {}",
                             source.format == ModelFormat::kCompiled ? "the file's own graph"
                                                                     : "the unoptimised graph",
                             description)};
  for (std::size_t i = 0; i < actual.size(); ++i) {
    const std::string& name = module.output_names[i];
    const Tensor expected = with_zero_padding(compiled, batch.inputs, name, batch.expected[i]);
    comparison.outputs.push_back({.name = name,
                                  .type = actual[i].type(),
                                  .difference = compare(actual[i], expected, tolerance)});
  }
  return {.comparison = std::move(comparison)};
}

}  // namespace mxc
