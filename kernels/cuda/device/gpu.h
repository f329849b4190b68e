// The Device on the CUDA runtime.
#pragma once

#include <memory>

#include "kernels/cuda/device.h"

namespace mxc::cuda {

// What `open_device` does once the library is loaded.
std::shared_ptr<const Device> open_gpu();

}  // namespace mxc::cuda
