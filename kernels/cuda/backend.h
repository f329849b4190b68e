// The back end for NVIDIA GPUs, from sm_80 on.
#pragma once

#include <memory>

#include "runtime/backend.h"

namespace mxc::cuda {

class Device;

struct BackendOptions {
  // Whether f32 products may round their operands to TF32, to use the tensor cores.
  bool tf32 = false;
};

// Loads the device library, and opens the first visible GPU. Raises an Error of kind kResource that
// says what is missing: the library, a driver, or a GPU that is new enough.
std::shared_ptr<const Device> open_device();

// Without a device, the back end still says what it supports and lowers a model to its plan, but
// reads no weight and opens no stream.
std::shared_ptr<const Backend> make_backend(std::shared_ptr<const Device> device,
                                            const BackendOptions& options = {});

}  // namespace mxc::cuda
