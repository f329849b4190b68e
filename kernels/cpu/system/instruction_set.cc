#include "kernels/cpu/system/instruction_set.h"

#include <cstdlib>
#include <string>

#include "ir/support/error.h"
#include "kernels/cpu/onednn/onednn.h"

namespace mxc::cpu {
namespace {

const std::string& requested_instruction_set() {
  static const std::string requested = [] {
    const char* value = std::getenv("MXC_CPU_ISA");  // NOLINT(concurrency-mt-unsafe)
    std::string name = value != nullptr ? value : "";
    limit_onednn(name);
    return name;
  }();
  return requested;
}

}  // namespace

const Simd& select_simd(std::string_view name) {
  const std::string_view wanted = name.empty() ? requested_instruction_set() : name;
  std::string names;
  for (const Simd& simd : supported_simd()) {
    if (wanted.empty() || wanted == simd.name) {
      return simd;
    }
    names += (names.empty() ? "" : ", ") + simd.name;
  }
  fail(ErrorKind::kResource, "this CPU cannot run the instruction set {}{}; it has {}",
       quote(wanted), name.empty() ? " of MXC_CPU_ISA" : "", names);
}

}  // namespace mxc::cpu
