#include "kernels/cuda/entry.h"

#include "kernels/cuda/device/gpu.h"
#include "kernels/cuda/interface_digest.h"

const mxc::cuda::Entry* mxc_cuda_entry() {
  static constexpr mxc::cuda::Entry kEntry{.digest = mxc::cuda::kInterfaceDigest,
                                           .open = mxc::cuda::open_gpu};
  return &kEntry;
}
