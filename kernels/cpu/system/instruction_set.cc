#include "kernels/cpu/system/instruction_set.h"

#include <oneapi/dnnl/dnnl.h>

#include <algorithm>
#include <array>
#include <cstdlib>
#include <string>
#include <utility>

#include "ir/support/error.h"

namespace mxc::cpu {
namespace {

using Counterpart = std::pair<std::string_view, dnnl_cpu_isa_t>;

constexpr auto kOneDnnSets = std::to_array<Counterpart>({
    {"SSE2", dnnl_cpu_isa_sse41},  // Its lowest.
    {"AVX2", dnnl_cpu_isa_avx2},
    {"AVX2+VNNI", dnnl_cpu_isa_avx2_vnni},
    {"AVX3", dnnl_cpu_isa_avx512_core},
    {"AVX3+VNNI", dnnl_cpu_isa_avx512_core_vnni},
    {"AVX3+VNNI+BF16", dnnl_cpu_isa_avx512_core_bf16},
});

const std::string& requested_instruction_set() {
  static const std::string requested = [] {
    const char* value = std::getenv("MXC_CPU_ISA");  // NOLINT(concurrency-mt-unsafe)
    std::string name = value != nullptr ? value : "";
    const auto* found = std::ranges::find(kOneDnnSets, name, &Counterpart::first);
    if (found != kOneDnnSets.end()) {
      dnnl_set_max_cpu_isa(found->second);
    }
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
