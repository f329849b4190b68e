#include "kernels/cpu/backend.h"

#include <algorithm>
#include <array>
#include <utility>

#include "ir/ops/assembly.h"
#include "ir/ops/attention.h"
#include "ir/ops/control.h"
#include "ir/ops/convolution.h"
#include "ir/ops/gather.h"
#include "ir/ops/joined_convolution.h"
#include "ir/ops/matmul.h"
#include "ir/ops/normalization.h"
#include "ir/ops/packed_attention.h"
#include "ir/ops/pooling.h"
#include "ir/ops/quantization.h"
#include "ir/ops/reduction.h"
#include "ir/ops/relative_attention.h"
#include "ir/ops/resize.h"
#include "ir/ops/scatter.h"
#include "ir/ops/sort.h"
#include "ir/ops/source.h"
#include "kernels/cpu/adapt/byte_pools.h"
#include "kernels/cpu/adapt/expansions.h"
#include "kernels/cpu/adapt/narrow_in_producers.h"
#include "kernels/cpu/adapt/widen.h"
#include "kernels/cpu/attention/attention.h"
#include "kernels/cpu/attention/bfloat_attention.h"
#include "kernels/cpu/elementwise/elementwise.h"
#include "kernels/cpu/matmul/matmul.h"
#include "kernels/cpu/movement/assembly.h"
#include "kernels/cpu/movement/indexed.h"
#include "kernels/cpu/movement/resize.h"
#include "kernels/cpu/movement/source.h"
#include "kernels/cpu/narrow/bfloat_product.h"
#include "kernels/cpu/narrow/narrow_rows.h"
#include "kernels/cpu/narrow/narrowing_ops.h"
#include "kernels/cpu/narrow/quantize_dynamic.h"
#include "kernels/cpu/narrow/quantized_product.h"
#include "kernels/cpu/reduction/reduce.h"
#include "kernels/cpu/reduction/rowwise.h"
#include "kernels/cpu/reduction/sort.h"
#include "kernels/cpu/system/instruction_set.h"
#include "kernels/cpu/system/memory.h"
#include "kernels/cpu/system/stream.h"
#include "kernels/cpu/system/thread_limit.h"
#include "kernels/cpu/window/convolution.h"
#include "kernels/cpu/window/pool.h"
#include "runtime/dequantize_products.h"

namespace mxc::cpu {
namespace {

using Entry = std::pair<const Op*, const KernelFactory*>;

// Elementwise ops need no entry.
constexpr auto kFactories = std::to_array<Entry>({
    {&ops::kArgReduce, &kArgReduceKernel},
    {&ops::kArgSort, &kArgSortKernel},
    {&ops::kAttention, &kAttentionKernel},
    {&kBFloatAttention, &kAttentionKernel},
    {&kBFloatPackedAttention, &kPackedAttentionKernel},
    {&kBFloatRelativeAttention, &kAttentionKernel},
    {&kBFloatConv, &kBFloatProductKernel},
    {&kBFloatLinear, &kBFloatProductKernel},
    {&ops::kConcat, &kConcatKernel},
    {&ops::kConv, &kConvolutionKernel},
    {&ops::kConvolve, &kConvolutionKernel},
    {&ops::kDims, &kDimsKernel},
    {&ops::kFused, &kElementwiseKernel},
    {&ops::kGather, &kGatherKernel},
    {&ops::kGatherElements, &kGatherElementsKernel},
    {&ops::kIota, &kIotaKernel},
    {&ops::kJoinedConv, &kConvolutionKernel},
    {&ops::kLayerNorm, &kNormKernel},
    {&ops::kLinear, &kMatmulKernel},
    {&ops::kMatmul, &kMatmulKernel},
    {&kNarrow, &kNarrowRowsKernel},
    {&kNarrowingLayerNorm, &kNarrowRowsKernel},
    {&kNarrowingQuantizedConv, &kNarrowingQuantizedProductKernel},
    {&kNarrowingQuantizedLinear, &kNarrowingQuantizedProductKernel},
    {&kNarrowingRmsNorm, &kNarrowRowsKernel},
    {&kNarrowingSiluGate, &kNarrowRowsKernel},
    {&ops::kPackedAttention, &kPackedAttentionKernel},
    {&ops::kPad, &kPadKernel},
    {&ops::kPool, &kPoolKernel},
    {&ops::kQuantizeDynamic, &kQuantizeDynamicKernel},
    {&ops::kQuantizedConv, &kQuantizedProductKernel},
    {&ops::kQuantizedLinear, &kQuantizedProductKernel},
    {&ops::kReduce, &kReduceKernel},
    {&ops::kRelativeAttention, &kAttentionKernel},
    {&ops::kResize, &kResizeKernel},
    {&ops::kRmsNorm, &kNormKernel},
    {&ops::kRope, &kRopeKernel},
    {&ops::kScan, &kScanKernel},
    {&ops::kScatter, &kScatterKernel},
    {&ops::kSoftmax, &kSoftmaxKernel},
});

const KernelFactory* factory_for(const Op& op) {
  const auto* entry = std::ranges::find(kFactories, &op, &Entry::first);
  if (entry != kFactories.end()) {
    return entry->second;
  }
  return op.traits.elementwise ? &kElementwiseKernel : nullptr;
}

class CpuBackend final : public Backend {
 public:
  CpuBackend(const Simd& simd, BackendOptions options)
      : simd_(&simd), options_(std::move(options)) {}

  std::string name() const override { return fmt::format("cpu ({})", simd_->name); }

  Module adapt(const Module& module) const override {
    Module adapted = widen(module, *simd_);
    widen_byte_pools(*adapted.graph);
    dequantize_refused_products(*adapted.graph, kQuantizedProductKernel.refusal);
    defer_expansions(*adapted.graph, *simd_);
    narrow_in_producers(*adapted.graph);
    return adapted;
  }

  Refusal refusal(const Node& node) const override {
    const KernelFactory* factory = factory_for(node.op());
    return factory != nullptr ? factory->refusal(node) : "the op has no kernel";
  }

  bool allows_fallback() const override { return true; }

  Kernel make_kernel(const Node& node, WeightCache& weights) const override {
    const KernelFactory* factory = factory_for(node.op());
    invariant(factory != nullptr, "{} has no kernel", node.op().name);
    return factory->make(node, {.simd = *simd_, .options = options_, .weights = weights});
  }

  Kernel make_copy_kernel() const override { return cpu::make_copy_kernel(*simd_); }

  std::shared_ptr<std::byte> allocate(std::int64_t bytes) const override {
    return cpu::allocate(bytes);
  }

  // A mapped constant stays mapped, so only the pages that kernels read become resident.
  std::shared_ptr<const std::byte> upload(const Tensor& tensor) const override {
    return {std::make_shared<const Tensor>(tensor), tensor.data()};
  }

  std::unique_ptr<Stream> open_stream(int threads) const override {
    return std::make_unique<CpuStream>(threads > 0 ? threads : available_threads());
  }

 private:
  const Simd* simd_;
  BackendOptions options_;
};

}  // namespace

std::vector<std::string> instruction_sets() {
  std::vector<std::string> names;
  for (const Simd& simd : supported_simd()) {
    names.push_back(simd.name);
  }
  return names;
}

std::shared_ptr<const Backend> make_backend(const BackendOptions& options) {
  return std::make_shared<const CpuBackend>(select_simd(options.instruction_set), options);
}

}  // namespace mxc::cpu
