#include "kernels/cuda/window/pool.h"

#include <functional>

#include "ir/ops/pooling.h"
#include "kernels/cuda/window/sliding_window.h"

namespace mxc::cuda {
namespace {

Refusal refusal(const Node& node) {
  const DType dtype = node.result()->dtype();
  if (dtype != DType::kI8 && dtype != DType::kU8 && dtype != DType::kI32) {
    if (Refusal reason = refuse_unless_float(node)) {
      return reason;
    }
  }
  return refuse_large_image(node);
}

PreparedKernel prepare(const Node& node, const Signature& signature) {
  const PoolArguments prepared{.dtype = signature.result().dtype,
                               .window = sliding_window(node, node.get(attr::kTaps), signature),
                               .kind = node.get(attr::kPooling)};
  return {.launch = [prepared](const Launch& launch) {
    PoolArguments arguments = prepared;
    arguments.x = launch.operand(0);
    arguments.result = launch.result();
    stream_of(launch).launch(arguments);
  }};
}

Kernel make(const Node& node, const KernelContext& /*context*/) {
  return {.name = "pixels", .prepare = std::bind_front(prepare, std::cref(node))};
}

}  // namespace

const KernelFactory kPoolKernel{.refusal = refusal, .make = make};

}  // namespace mxc::cuda
