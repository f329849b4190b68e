// The CPU back end.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "runtime/backend.h"

namespace mxc::cpu {

struct BackendOptions {
  // One of instruction_sets(), or empty for that in MXC_CPU_ISA, or else the best.
  std::string instruction_set;
};

// Those that the vector kernels were built for and this CPU has, best first: "AVX3+VNNI", "AVX3",
// "AVX2", ... The last emulates the dot products for bytes and bf16, which is slow but shows what a
// CPU that has them computes.
std::vector<std::string> instruction_sets();

std::shared_ptr<const Backend> make_backend(const BackendOptions& options = {});

}  // namespace mxc::cpu
