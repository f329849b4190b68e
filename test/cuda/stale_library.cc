// A device library of some other build.
#include "kernels/cuda/entry.h"

const mxc::cuda::Entry* mxc_cuda_entry() {
  static constexpr mxc::cuda::Entry kEntry{.digest = "another", .open = nullptr};
  return &kEntry;
}
