#include "kernels/cuda/backend.h"

#include <algorithm>
#include <initializer_list>
#include <span>
#include <utility>

#include "ir/ops/assembly.h"
#include "ir/ops/attention.h"
#include "ir/ops/control.h"
#include "ir/ops/convolution.h"
#include "ir/ops/gather.h"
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
#include "kernels/cuda/adapt/activations.h"
#include "kernels/cuda/adapt/expansions.h"
#include "kernels/cuda/adapt/norms.h"
#include "kernels/cuda/adapt/quantize_chains.h"
#include "kernels/cuda/adapt/unpacking.h"
#include "kernels/cuda/attention/attention.h"
#include "kernels/cuda/elementwise/elementwise.h"
#include "kernels/cuda/factory.h"
#include "kernels/cuda/gemm/product.h"
#include "kernels/cuda/gemm/quantization.h"
#include "kernels/cuda/matmul/matmul.h"
#include "kernels/cuda/movement/movement.h"
#include "kernels/cuda/reduction/norm.h"
#include "kernels/cuda/reduction/reduction.h"
#include "kernels/cuda/window/pool.h"
#include "kernels/cuda/window/resize.h"
#include "runtime/dequantize_products.h"

namespace mxc::cuda {
namespace {

using Entry = std::pair<const Op*, const KernelFactory*>;

// Elementwise ops need no entry.
const std::initializer_list<Entry> kFactories{
    {&kSumLayerNorm, &kNormKernel},
    {&kSumRmsNorm, &kNormKernel},
    {&ops::kArgReduce, &kArgReduceKernel},
    {&ops::kArgSort, &kArgSortKernel},
    {&ops::kAttention, &kAttentionKernel},
    {&ops::kConcat, &kConcatKernel},
    {&ops::kConv, &kConvolutionKernel},
    {&ops::kConvolve, &kConvolutionKernel},
    {&ops::kDims, &kDimsKernel},
    {&ops::kFused, &kElementwiseKernel},
    {&ops::kGather, &kGatherKernel},
    {&ops::kGatherElements, &kGatherElementsKernel},
    {&ops::kIota, &kIotaKernel},
    {&ops::kLayerNorm, &kNormKernel},
    {&ops::kLinear, &kProductKernel},
    {&ops::kMatmul, &kProductKernel},
    {&ops::kPackedAttention, &kAttentionKernel},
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
};

const KernelFactory* factory_for(const Op& op) {
  const auto* entry = std::ranges::find(kFactories, &op, &Entry::first);
  if (entry != kFactories.end()) {
    return entry->second;
  }
  return op.traits.elementwise ? &kElementwiseKernel : nullptr;
}

class CudaBackend final : public Backend {
 public:
  CudaBackend(std::shared_ptr<const Device> device, const BackendOptions& options)
      : device_(std::move(device)), options_(options) {}

  std::string name() const override {
    return device_ ? fmt::format("cuda ({})", device_->name()) : "cuda";
  }

  Module adapt(const Module& module) const override {
    Module adapted = clone(module);
    dequantize_refused_products(*adapted.graph, kQuantizedProductKernel.refusal);
    unpack_refused_attention(*adapted.graph);
    split_linear_activations(*adapted.graph);
    defer_expansions(*adapted.graph);
    fuse_norm_neighbours(*adapted.graph);
    fuse_quantize_chains(*adapted.graph);
    return adapted;
  }

  Refusal refusal(const Node& node) const override {
    const KernelFactory* factory = factory_for(node.op());
    return factory != nullptr ? factory->refusal(node) : "the op has no kernel";
  }

  bool allows_fallback() const override { return false; }

  Kernel make_kernel(const Node& node, WeightCache& weights) const override {
    const KernelFactory* factory = factory_for(node.op());
    invariant(factory != nullptr, "{} has no kernel", node.op().name);
    return factory->make(node, {.device = device_, .options = options_, .weights = weights});
  }

  Kernel make_copy_kernel() const override { return cuda::make_copy_kernel(); }

  std::shared_ptr<std::byte> allocate(std::int64_t bytes) const override {
    return device().allocate(bytes);
  }

  std::shared_ptr<const std::byte> upload(const Tensor& tensor) const override {
    return device_ ? device_->upload(std::span(tensor.data(), tensor.byte_size())) : nullptr;
  }

  std::unique_ptr<Stream> open_stream(int /*threads*/) const override {
    return device().open_stream();
  }

 private:
  const Device& device() const {
    invariant(device_ != nullptr, "a CUDA model that was lowered without a device cannot run");
    return *device_;
  }

  std::shared_ptr<const Device> device_;
  BackendOptions options_;
};

}  // namespace

std::shared_ptr<const Backend> make_backend(std::shared_ptr<const Device> device,
                                            const BackendOptions& options) {
  return std::make_shared<const CudaBackend>(std::move(device), options);
}

}  // namespace mxc::cuda
