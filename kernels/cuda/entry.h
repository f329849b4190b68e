// The one symbol that the device library exports.
#pragma once

#include <memory>

#include "kernels/cuda/device.h"

namespace mxc::cuda {

struct Entry {
  // The kInterfaceDigest of the library's build. It comes first in every version, since nothing
  // else may be touched if it differs.
  const char* digest;
  std::shared_ptr<const Device> (*open)();
};

}  // namespace mxc::cuda

extern "C" [[gnu::visibility("default")]] const mxc::cuda::Entry* mxc_cuda_entry();
