// The built-in passes, and the order in which the levels run them.
#include <algorithm>
#include <array>
#include <string>

#include "ir/ops/layout.h"
#include "ir/ops/normalization.h"
#include "ir/ops/quantization.h"
#include "passes/convolution/rules.h"
#include "passes/fuse/rules.h"
#include "passes/pipeline.h"
#include "passes/precision/precision.h"
#include "passes/rewrite/driver.h"
#include "passes/simplify/rules.h"
#include "passes/simplify/simplify.h"
#include "passes/trim/padding.h"
#include "passes/trim/rows.h"
#include "passes/trim/unused_padding.h"

namespace mxc {
namespace {

template <Rules (*... kSets)()>
Rules sets() {
  return join({kSets()...});
}

// A pass that only applies its rules.
Pass rewriting(Pass pass) {
  pass.run = [rules = pass.rules](Module& module, RewriteLog& log) {
    apply_rules(*module.graph, rules(), log);
  };
  return pass;
}

// Other rules build with ordinary ops, and leave it to the simplifications to tidy up as they go.
Pass simplifying(Pass pass) {
  pass.run = [rules = pass.rules](Module& module, RewriteLog& log) {
    simplify(*module.graph, rules(), log);
  };
  return pass;
}

void simplify_only(Module& module, RewriteLog& log) { simplify(*module.graph, {}, log); }

template <auto kFunction>
void on_graph(Module& module, RewriteLog& /*log*/) {
  kFunction(*module.graph);
}

void inline_branches(Module& module, RewriteLog& log) {
  inline_decided_branches(*module.graph, log);
}

void merge_equal_nodes(Module& module, RewriteLog& log) {
  eliminate_common_subexpressions(*module.graph, log);
}

void decompose_all(Graph& graph) {
  decompose(graph, [](const Node&) { return true; });
}

void fold_batch_norms(Module& module, RewriteLog& log) {
  decompose(*module.graph, [](const Node& node) { return node.is(ops::kBatchNorm); });
  simplify(*module.graph, channel_affine_rules(), log);
}

// Transposes cannot pass a quantize_dynamic, so that of a convolution's image is taken apart.
bool quantizes_image(const Node& node) {
  return node.is(ops::kQuantizeDynamic) &&
         std::ranges::any_of(node.results().front()->uses(),
                             [](const Use& use) { return use.user->is(ops::kTranspose); });
}

void fuse_quantized(Module& module, RewriteLog& log) {
  decompose(*module.graph, quantizes_image);
  simplify(*module.graph, quantized_rules(), log);
}

void trim(Module& module, RewriteLog& log) { trim_rows(*module.graph, log); }

void pack(Module& module, RewriteLog& log) {
  pack_linears(*module.graph, log);
  simplify(*module.graph, {}, log);
}

void fuse_elementwise(Module& module, RewriteLog& log) {
  fuse_elementwise_chains(*module.graph, log);
}

void adopt(Module& module, Lowered lowered, std::string_view pass, RewriteLog& log) {
  module = std::move(lowered.module);
  for (const KeptNode& kept : lowered.kept) {
    log.refusals.insert({.rule = std::string(pass), .node = kept.node, .reason = kept.reason});
  }
}

template <DType kDType>
void to_half(Module& module, RewriteLog& log) {
  adopt(module, lower_to_half(module, {.dtype = kDType}), format_as(kDType), log);
}

void to_int8(Module& module, RewriteLog& log) {
  adopt(module, lower_to_int8(module, {}), "int8", log);
}

std::vector<Pass> definitions() {
  return {
      {.name = "decompose",
       .summary = "Replace every composite op with primitives",
       .run = on_graph<decompose_all>},
      rewriting({.name = "fold-shapes",
                 .summary = "Compute with sizes and small constants",
                 .rules = shape_folding_rules}),
      rewriting({.name = "fold-constants",
                 .summary = "Compute with constants, where the model does not grow",
                 .rules = constant_folding_rules}),
      rewriting({.name = "canonicalize",
                 .summary = "Give arithmetic, reshapes, broadcasts and positions one spelling",
                 .rules = sets<arithmetic_rules, layout_rules, broadcast_rules, position_rules>}),
      rewriting({.name = "sink-transposes",
                 .summary = "Move transposes towards the outputs until they cancel",
                 .rules = transpose_rules}),
      {.name = "inline-branches",
       .summary = "Replace an if on a constant with its branch",
       .run = inline_branches},
      {.name = "cse", .summary = "Merge equal nodes", .run = merge_equal_nodes},
      {.name = "dce", .summary = "Erase unused nodes", .run = on_graph<erase_dead_nodes>},
      {.name = "simplify",
       .summary = "Repeat the passes from fold-shapes to dce until nothing changes",
       .run = simplify_only},
      {.name = "fold-batch-norms",
       .summary = "Move batch norms, and other factors for each channel, into weights",
       .run = fold_batch_norms,
       .rules = channel_affine_rules},
      {.name = "fuse-quantized",
       .summary = "Find the integer products of a model that arrives quantised",
       .run = fuse_quantized,
       .rules = quantized_rules},
      simplifying({.name = "fuse-activations",
                   .summary = "Find GELU, SiLU and SiLU gating",
                   .rules = activation_rules}),
      simplifying({.name = "fuse-norms",
                   .summary = "Find layer norms, RMS norms and softmax",
                   .rules = norm_rules}),
      simplifying(
          {.name = "fuse-rope", .summary = "Find rotary position embeddings", .rules = rope_rules}),
      simplifying({.name = "fuse-attention",
                   .summary = "Find attention, with its scale, mask, bias and grouped keys",
                   .rules = attention_rules}),
      simplifying(
          {.name = "fuse-relative",
           .summary =
               "Compute attention's positional terms by distance, not for each query and key",
           .rules = relative_attention_rules,
           .suits_onnx = false}),
      simplifying({.name = "factor-masks",
                   .summary = "Give attention the two factors of a mask that is an outer product",
                   .rules = mask_rules,
                   .suits_onnx = false}),
      simplifying({.name = "fuse-epilogues",
                   .summary = "Give linears and convolutions their bias, residual and activation",
                   .rules = epilogue_rules}),
      {.name = "trim-rows",
       .summary = "Compute only the rows that a slice or a gather keeps",
       .run = trim},
      simplifying(
          {.name = "trim-pixels",
           .summary = "Convolve only the pixels that a stride keeps, and before they are repeated",
           .rules = pixel_trimming_rules}),
      rewriting({.name = "allow-winograd",
                 .summary = "Let 3x3 convolutions use Winograd's algorithm where it is faster",
                 .rules = winograd_rules}),
      rewriting({.name = "merge-conv-inputs",
                 .summary = "Let convolutions read concatenated and upsampled images in place",
                 .rules = convolution_input_rules,
                 .suits_onnx = false,
                 .late = true}),
      {.name = "pack-linears",
       .summary = "Join the linears that read one value, such as Q, K and V",
       .run = pack},
      rewriting({.name = "drop-unit-transposes",
                 .summary = "Turn transposes that move no data into reshapes",
                 .rules = sets<unit_transpose_rules, layout_rules>}),
      {.name = "fuse-elementwise",
       .summary = "Join chains of elementwise ops",
       .run = fuse_elementwise},
      {.name = "zero-padding",
       .summary = "Set the padded positions of outputs to zero, as --unused-padding allows",
       .run = zero_padding,
       .suits_onnx = false,
       .late = true},
      {.name = "skip-padding",
       .summary = "Compute only the tokens that a mask lets reach an output",
       .run = skip_padding,
       .suits_onnx = false,
       .late = true},
      {.name = "to-fp16",
       .summary = "Compute in f16 where that is safe",
       .run = to_half<DType::kF16>},
      {.name = "to-bf16",
       .summary = "Compute in bf16 where that is safe",
       .run = to_half<DType::kBF16>},
      {.name = "to-int8",
       .summary = "Quantise linears, with scales for each token",
       .run = to_int8},
  };
}

// The pipeline, with the lowest level at which each pass runs. Activations and norms are found
// before anything that could take a part of their formulas into a weight or an epilogue.
struct Stage {
  std::string_view pass;
  int level = 0;
};
constexpr auto kStages = std::to_array<Stage>({
    {.pass = "simplify", .level = 1},
    {.pass = "fuse-quantized", .level = 1},
    {.pass = "fuse-activations", .level = 2},
    {.pass = "fuse-norms", .level = 2},
    {.pass = "fuse-rope", .level = 2},
    {.pass = "fuse-attention", .level = 2},
    {.pass = "fuse-relative", .level = 3},
    {.pass = "factor-masks", .level = 3},
    {.pass = "fold-batch-norms", .level = 1},
    {.pass = "fuse-epilogues", .level = 2},
    {.pass = "trim-rows", .level = 3},
    {.pass = "trim-pixels", .level = 3},
    {.pass = "allow-winograd", .level = 3},
    {.pass = "pack-linears", .level = 2},
    {.pass = "drop-unit-transposes", .level = 1},
    {.pass = "fuse-elementwise", .level = 2},
    {.pass = "merge-conv-inputs", .level = 3},
    {.pass = "skip-padding", .level = 3},
});

PassSet make_builtin_passes() {
  PassSet set;
  for (Pass& pass : definitions()) {
    set.define(std::move(pass));
  }
  for (const Stage& stage : kStages) {
    set.append(stage.pass, stage.level);
  }
  return set;
}

}  // namespace

const PassSet& builtin_passes() {
  static const PassSet passes = make_builtin_passes();
  return passes;
}

}  // namespace mxc
