#include "ir/support/error.h"
#include "kernels/cpu/onednn/onednn.h"

namespace mxc::cpu {

void limit_onednn(std::string_view /*instruction_set*/) {}

Refusal onednn_refusal(const Node& /*node*/) { return "mxc was built without oneDNN"; }

Kernel make_onednn_convolution(const Node& /*node*/, const KernelContext& /*context*/) {
  fail(ErrorKind::kInternal, "a convolution was given to oneDNN, which refuses it");
}

}  // namespace mxc::cpu
