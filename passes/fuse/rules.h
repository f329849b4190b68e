// The fusions. They expect a simplified graph.
#pragma once

#include "passes/rewrite/log.h"
#include "passes/rules/rule_file.h"

namespace mxc {

// GELU, SiLU and SiLU gating.
inline Rules activation_rules() { return builtin_rules("activations.mxrules"); }
// Layer and RMS norms, with their scale, shift and residual; and softmax.
Rules norm_rules();
inline Rules rope_rules() { return builtin_rules("rope.mxrules"); }
Rules attention_rules();
// The terms of an attention's bias that depend on the distance between query and key.
Rules relative_attention_rules();
// An attention's mask that is an outer product becomes its two factors. This may add an `assert`.
Rules mask_rules();
// Products of a model that arrives quantised become quantised linears and convolutions.
Rules quantized_rules();
// A constant factor or addend for each channel goes into the weight and bias of a linear or a
// convolution. This is what folds a batch norm.
Rules channel_affine_rules();
// Products become linears, and linears and convolutions take in what surrounds them.
Rules epilogue_rules();

// Linears with constant weights that read one value become a single linear, and slices of it.
void pack_linears(Graph& graph, RewriteLog& log);
// Connected elementwise ops of one shape become a `fused` node.
void fuse_elementwise_chains(Graph& graph, RewriteLog& log);

}  // namespace mxc
