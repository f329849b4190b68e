// A session's stream on the GPU.
#pragma once

#include <cstdint>
#include <memory>

#include "kernels/cuda/device.h"
#include "kernels/cuda/device/queue.h"

namespace mxc::cuda {

// It needs a DeviceScope to be opened, and none to be used.
std::unique_ptr<DeviceStream> open_gpu_stream(const DeviceLimits& limits,
                                              std::int64_t workspace_bytes);

}  // namespace mxc::cuda
