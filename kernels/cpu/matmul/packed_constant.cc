#include "kernels/cpu/matmul/packed_constant.h"

#include "kernels/cpu/system/memory.h"
#include "kernels/cpu/system/parallel.h"

namespace mxc::cpu {
namespace {

constexpr std::int64_t kLargeWeightBytes = std::int64_t{256} << 10;

std::shared_ptr<const std::byte> pack(const Packing& packing, const Tensor& elements,
                                      Stream& stream) {
  const std::shared_ptr<std::byte> packed = allocate(checked_multiply(packing.size, sizeof(float)));
  if (packing.parts > 0) {
    parallel_for({.stream = stream}, packing.parts, packing.size / packing.parts,
                 [&](Range parts, int /*thread*/) {
                   packing.fill(elements.data(), parts, reinterpret_cast<float*>(packed.get()));
                 });
  }
  return packed;
}

}  // namespace

PackedConstant::PackedConstant(const KernelContext& context, const Constant& weight,
                               const Packing& packing)
    : weight_(context.weights.get_lazily(weight, packing.format, std::bind_front(pack, packing),
                                         packing.on_demand)) {}

// A constant that has a recipe would be computed twice.
std::optional<Tensor> PackedConstant::elements_at_first_use() const {
  const Constant& constant = weight_->constant();
  if (weight_->claim_first_use() && constant.steps() == 0 &&
      constant.byte_size() >= kLargeWeightBytes) {
    return constant.load();
  }
  return std::nullopt;
}

}  // namespace mxc::cpu
