// The CUDA back end's entry to the kernel suite.
#include "kernels/cuda/backend.h"
#include "test/cuda/device_under_test.h"
#include "test/kernels/suite.h"

namespace mxc::testing {

std::vector<std::shared_ptr<const Backend>> backends_under_test() {
  return {cuda::make_backend(device_under_test())};
}

}  // namespace mxc::testing
