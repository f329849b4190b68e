// The tests that need no emulator are linked into two programs, each with its own device.
#pragma once

#include <memory>

#include "kernels/cuda/device.h"

namespace mxc::testing {

std::shared_ptr<const cuda::Device> device_under_test();

}  // namespace mxc::testing
