#include "kernels/cuda/factory.h"

#include <span>

namespace mxc::cuda {

DeviceBytes KernelContext::pack(const Constant& weight, const std::string& format,
                                const std::function<Tensor(const Tensor&)>& arrange) const {
  if (!device) {
    return nullptr;
  }
  return weights.get(weight, format, [&](const Tensor& elements) {
    const Tensor arranged = arrange(elements);
    return device->upload(std::span(arranged.data(), arranged.byte_size()));
  });
}

Refusal never_refuse(const Node& /*node*/) { return std::nullopt; }

Refusal refuse_unless_float(const Node& node) {
  const DType dtype = node.results().front()->dtype();
  if (is_float(dtype) && dtype != DType::kF64) {
    return std::nullopt;
  }
  return fmt::format("it has no kernel for {}", dtype);
}

}  // namespace mxc::cuda
