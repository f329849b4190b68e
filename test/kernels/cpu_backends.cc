// On the CPU, the kernel suite runs each instruction set that the machine has.
#include "kernels/cpu/backend.h"
#include "test/kernels/suite.h"

namespace mxc::testing {

std::vector<std::shared_ptr<const Backend>> backends_under_test() {
  std::vector<std::shared_ptr<const Backend>> backends;
  for (const std::string& name : cpu::instruction_sets()) {
    backends.push_back(cpu::make_backend({.instruction_set = name}));
  }
  return backends;
}

}  // namespace mxc::testing
