#include "compiler/precision/lowering.h"

#include <fnmatch.h>

#include <algorithm>
#include <cmath>
#include <unordered_set>
#include <utility>

#include "compiler/check/inner_values.h"
#include "ir/ops/relative_attention.h"
#include "ir/ops/source.h"

namespace mxc {
namespace {

using KeptNodes = std::unordered_map<const Node*, std::string>;

// A name may itself hold a glob's brackets.
bool matches(const Node& node, const std::string& pattern) {
  return !node.is(ops::kConstant) &&
         std::ranges::any_of(node.origin().names(), [&](const std::string& name) {
           return name == pattern || ::fnmatch(pattern.c_str(), name.c_str(), 0) == 0;
         });
}

Layers nodes_in_f32(const Module& module) {
  Layers nodes;
  walk(*module.graph, [&](const Node& node) {
    if (std::ranges::find(node.results(), DType::kF32, &Value::dtype) != node.results().end()) {
      nodes.push_back(&node);
    }
  });
  return nodes;
}

KeptNodes kept_by_user(const Layers& nodes, const LoweringOptions& options) {
  KeptNodes kept;
  for (const Node* node : nodes) {
    if (std::ranges::any_of(options.kept_nodes,
                            [&](const std::string& pattern) { return matches(*node, pattern); })) {
      kept.emplace(node, "--keep-float names it");
    }
  }
  return kept;
}

Values f32_activations(const Module& module) {
  Values values = unconditional_activations_of(module);
  std::erase_if(values, [](const Value* value) { return value->dtype() != DType::kF32; });
  return values;
}

Values inputs_of_layers(const Module& module) {
  std::unordered_set<const Value*> inputs;
  for (const Node* layer : layers_of(module)) {
    if (!ops::is_attention(*layer)) {
      inputs.insert(layer->operand(0));
    }
  }
  Values values = f32_activations(module);
  std::erase_if(values, [&](const Value* value) { return !inputs.contains(value); });
  return values;
}

bool is_finite(const ObservedRange& range) {
  const auto finite = [](float value) { return std::isfinite(value); };
  return std::ranges::all_of(range.low, finite) && std::ranges::all_of(range.high, finite);
}

}  // namespace

void require_known_nodes(const Module& source, const LoweringOptions& options) {
  for (const std::string& pattern : options.kept_nodes) {
    bool found = false;
    walk(*source.graph, [&](const Node& node) { found = found || matches(node, pattern); });
    require(found,
            "--keep-float {}: the model has no such node; `mxc verify --per-node` lists the names, "
            "and * stands for any text",
            quote(pattern));
  }
}

Lowering::Lowering(const Module& module, const CompileOptions& options, bool for_onnx)
    : module_(&module) {
  const LoweringOptions& lowering = options.lowering;
  if (options.precision != "int8") {
    const DType dtype = options.precision == "bf16" ? DType::kBF16 : DType::kF16;
    options_ = HalfOptions{.dtype = dtype, .kept = kept_by_user(nodes_in_f32(module), lowering)};
    if (dtype == DType::kF16) {  // bf16 has the range of f32.
      watched_ = f32_activations(module);
    }
    return;
  }
  const bool calibrated = !lowering.calibration.empty();
  options_ = Int8Options{.scales = lowering.scales.value_or(
                             calibrated ? ActivationScales::kStatic : ActivationScales::kPerToken),
                         .symmetric = for_onnx,
                         .embeddings = lowering.embeddings,
                         .kept = kept_by_user(layers_of(module), lowering)};
  if (calibrated) {
    watched_ = inputs_of_layers(module);
    may_change_scales_ = !lowering.scales && !for_onnx;
  }
}

void Lowering::set_observations(Observations observations) {
  if (is_int8()) {  // No scale covers an infinity.
    std::erase_if(observations, [](const auto& entry) { return !is_finite(entry.second); });
    std::get<Int8Options>(options_).fitted = make_fitted_weights();
  }
  std::visit([&](auto& options) { options.observations = std::move(observations); }, options_);
}

Lowered Lowering::lower(const Exceptions& exceptions) const {
  const auto with_floats = [&](auto options) {
    for (const Node* layer : exceptions.in_float) {
      options.kept.emplace(layer, "the error budget needs it");
    }
    return options;
  };
  if (!is_int8()) {
    return lower_to_half(*module_, with_floats(std::get<HalfOptions>(options_)));
  }
  Int8Options options = with_floats(std::get<Int8Options>(options_));
  for (const Node* layer : exceptions.per_token) {
    options.scales_by_layer.emplace(layer, ActivationScales::kPerToken);
  }
  return lower_to_int8(*module_, options);
}

}  // namespace mxc
