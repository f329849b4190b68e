#include "passes/pipeline.h"

#include <algorithm>
#include <array>
#include <string>

#include "ir/ops/layout.h"
#include "ir/ops/normalization.h"
#include "ir/ops/quantization.h"
#include "ir/verifier.h"
#include "passes/convolution/rules.h"
#include "passes/fuse/rules.h"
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
void rewrite(Module& module, RewriteLog& log) {
  apply_rules(*module.graph, join({kSets()...}), log);
}

// Other rules build with ordinary ops, and leave it to the simplifications to tidy up as they go.
template <Rules (*... kSets)()>
void simplify_with(Module& module, RewriteLog& log) {
  simplify(*module.graph, join({kSets()...}), log);
}

template <auto kFunction>
void on_graph(Module& module, RewriteLog& /*log*/) {
  kFunction(*module.graph);
}

void decompose_all(Graph& graph) {
  decompose(graph, [](const Node&) { return true; });
}

void fold_batch_norms(Module& module, RewriteLog& log) {
  decompose(*module.graph, [](const Node& node) { return node.is(ops::kBatchNorm); });
  simplify_with<channel_affine_rules>(module, log);
}

// Transposes cannot pass a quantize_dynamic, so that of a convolution's image is taken apart.
bool quantizes_image(const Node& node) {
  return node.is(ops::kQuantizeDynamic) &&
         std::ranges::any_of(node.results().front()->uses(),
                             [](const Use& use) { return use.user->is(ops::kTranspose); });
}

void fuse_quantized(Module& module, RewriteLog& log) {
  decompose(*module.graph, quantizes_image);
  simplify_with<quantized_rules>(module, log);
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

constexpr auto kPasses = std::to_array<Pass>({
    {.name = "decompose",
     .summary = "Replace every composite op with primitives",
     .run = on_graph<decompose_all>},
    {.name = "fold-shapes",
     .summary = "Compute with sizes and small constants",
     .run = rewrite<shape_folding_rules>},
    {.name = "fold-constants",
     .summary = "Compute with constants, where the model does not grow",
     .run = rewrite<constant_folding_rules>},
    {.name = "canonicalize",
     .summary = "Give arithmetic, reshapes, broadcasts and positions one spelling",
     .run = rewrite<arithmetic_rules, layout_rules, broadcast_rules, position_rules>},
    {.name = "sink-transposes",
     .summary = "Move transposes towards the outputs until they cancel",
     .run = rewrite<transpose_rules>},
    {.name = "inline-branches",
     .summary = "Replace an if on a constant with its branch",
     .run = on_graph<inline_decided_branches>},
    {.name = "cse",
     .summary = "Merge equal nodes",
     .run = on_graph<eliminate_common_subexpressions>},
    {.name = "dce", .summary = "Erase unused nodes", .run = on_graph<erase_dead_nodes>},
    {.name = "simplify",
     .summary = "Repeat the passes from fold-shapes to dce until nothing changes",
     .run = simplify_with<>},
    {.name = "fold-batch-norms",
     .summary = "Move batch norms, and other factors for each channel, into weights",
     .run = fold_batch_norms},
    {.name = "fuse-quantized",
     .summary = "Find the integer products of a model that arrives quantised",
     .run = fuse_quantized},
    {.name = "fuse-activations",
     .summary = "Find GELU, SiLU and SiLU gating",
     .run = simplify_with<activation_rules>},
    {.name = "fuse-norms",
     .summary = "Find layer norms, RMS norms and softmax",
     .run = simplify_with<norm_rules>},
    {.name = "fuse-rope",
     .summary = "Find rotary position embeddings",
     .run = simplify_with<rope_rules>},
    {.name = "fuse-attention",
     .summary = "Find attention, with its scale, mask, bias and grouped keys",
     .run = simplify_with<attention_rules>},
    {.name = "fuse-relative",
     .summary = "Compute attention's positional terms by distance, not for each query and key",
     .run = simplify_with<relative_attention_rules>,
     .suits_onnx = false},
    {.name = "factor-masks",
     .summary = "Give attention the two factors of a mask that is an outer product",
     .run = simplify_with<mask_rules>,
     .suits_onnx = false},
    {.name = "fuse-epilogues",
     .summary = "Give linears and convolutions their bias, residual and activation",
     .run = simplify_with<epilogue_rules>},
    {.name = "trim-rows",
     .summary = "Compute only the rows that a slice or a gather keeps",
     .run = trim},
    {.name = "trim-pixels",
     .summary = "Convolve only the pixels that a stride keeps, and before they are repeated",
     .run = simplify_with<pixel_trimming_rules>},
    {.name = "allow-winograd",
     .summary = "Let 3x3 convolutions use Winograd's algorithm where it is faster",
     .run = rewrite<winograd_rules>},
    {.name = "merge-conv-inputs",
     .summary = "Let convolutions read concatenated and upsampled images in place",
     .run = rewrite<convolution_input_rules>,
     .suits_onnx = false,
     .late = true},
    {.name = "pack-linears",
     .summary = "Join the linears that read one value, such as Q, K and V",
     .run = pack},
    {.name = "drop-unit-transposes",
     .summary = "Turn transposes that move no data into reshapes",
     .run = rewrite<unit_transpose_rules, layout_rules>},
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
    {.name = "to-int8", .summary = "Quantise linears, with scales for each token", .run = to_int8},
});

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

// The input was valid, so whatever goes wrong from here on is mxc's fault.
void verify_after(const Module& module, std::string_view what) {
  try {
    verify(module);
  } catch (const Error& error) {
    fail(ErrorKind::kInternal, "the graph is invalid after {}: {}", what, error.what());
  }
}

}  // namespace

std::span<const Pass> all_passes() { return kPasses; }

const Pass& find_pass(std::string_view name) {
  const auto* found = std::ranges::find(kPasses, name, &Pass::name);
  if (found == kPasses.end()) {
    std::string names;
    for (const Pass& pass : kPasses) {
      names += fmt::format("{}{}", names.empty() ? "" : ", ", pass.name);
    }
    fail("there is no pass {}; the passes are {}", quote(name), names);
  }
  return *found;
}

std::vector<const Pass*> pipeline(int level) {
  require(level >= 0 && level <= kMaxOptimizationLevel, "there is no level -O{}", level);
  std::vector<const Pass*> passes;
  for (const Stage& stage : kStages) {
    if (stage.level <= level) {
      passes.push_back(&find_pass(stage.pass));
    }
  }
  return passes;
}

std::vector<const Pass*> without(std::vector<const Pass*> passes,
                                 std::span<const std::string> names) {
  std::erase_if(passes, [&](const Pass* pass) {
    return std::ranges::find(names, pass->name) != names.end();
  });
  return passes;
}

RewriteLog run_passes(Module& module, std::span<const Pass* const> passes,
                      const PassOptions& options) {
  RewriteLog log;
  for (const Pass* pass : passes) {
    pass->run(module, log);
    if (options.verify_each) {
      verify_after(module, pass->name);
    }
    if (options.after_each) {
      options.after_each(*pass, module);
    }
  }
  verify_after(module, "the passes");
  return log;
}

}  // namespace mxc
