// Lowers the precision of an optimised module.
#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <unordered_map>
#include <vector>

#include "ir/module.h"
#include "passes/precision/observation.h"

namespace mxc {

// A node that stays in f32 although the precision asked for is lower.
struct KeptNode {
  std::string node;  // As `describe` gives it.
  std::string reason;
};

struct Lowered {
  Module module;
  std::vector<KeptNode> kept;
};

// The nodes whose precision a caller can choose, in order: f32 linears, convolutions and
// attentions, and gathers from large f32 tables. Those in regions are included.
std::vector<const Node*> layers_of(const Module& module);
bool is_layer(const Node& node);
// Of a linear, convolution, matmul or attention, quantised or not; 0 for any other node.
Dim multiply_adds_of(const Node& node);
// The same at these sizes, over all iterations of the loops around the node.
std::int64_t multiply_adds(const Node& node, const Bindings& bindings);

// In the options below, nodes and values are those of the module given, which is not changed. New
// weights are deferred constants: none is converted until it is loaded, unless it is fitted to
// observed products.

struct HalfOptions {
  DType dtype = DType::kF16;  // Or bf16.
  // These compute in f32, on weights that stay f32. Each has the reason to report.
  std::unordered_map<const Node*, std::string> kept;
  // Optional, for any f32 values. One that came near the type's limit stays f32.
  Observations observations;
};

// Inputs and outputs keep their types. docs/precision.md says what else stays in f32.
Lowered lower_to_half(const Module& module, const HalfOptions& options);

enum class ActivationScales : std::uint8_t {
  kPerToken,  // Found while running.
  kStatic,    // One for the tensor, from observations.
};

// True of a linear, and of a convolution that is a linear on each pixel. Any other is static.
bool takes_token_scales(const Node& layer);

// Fitting a model's weights to observations takes seconds, and a search lowers it many times.
struct FittedWeights;
std::shared_ptr<FittedWeights> make_fitted_weights();

struct Int8Options {
  ActivationScales scales = ActivationScales::kPerToken;
  std::unordered_map<const Node*, ActivationScales> scales_by_layer;  // Exceptions to that.
  // Static activations are i8 with no zero point, as TensorRT needs, rather than u8 with one.
  bool symmetric = false;
  bool embeddings = false;  // Whether tables are quantised too, with a scale for each row.
  std::unordered_map<const Node*, std::string> kept;  // These stay f32, for this reason.
  // Of the layers' first operands. With them, channels are equalised, the weights' rounding errors
  // offset each other and the biases make up for the rest, and convolutions are quantised.
  Observations observations;
  // Copies of the options share it, and must then be for the same module and observations.
  std::shared_ptr<FittedWeights> fitted = make_fitted_weights();
};

Lowered lower_to_int8(const Module& module, const Int8Options& options);

}  // namespace mxc
