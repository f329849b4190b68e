#include <oneapi/dnnl/dnnl.h>

#include <algorithm>
#include <array>
#include <utility>

#include "kernels/cpu/onednn/onednn.h"

namespace mxc::cpu {
namespace {

using Counterpart = std::pair<std::string_view, dnnl_cpu_isa_t>;

constexpr auto kCounterparts = std::to_array<Counterpart>({
    {"SSE2", dnnl_cpu_isa_sse41},  // Its lowest.
    {"AVX2", dnnl_cpu_isa_avx2},
    {"AVX2+VNNI", dnnl_cpu_isa_avx2_vnni},
    {"AVX3", dnnl_cpu_isa_avx512_core},
    {"AVX3+VNNI", dnnl_cpu_isa_avx512_core_vnni},
    {"AVX3+VNNI+BF16", dnnl_cpu_isa_avx512_core_bf16},
});

}  // namespace

void limit_onednn(std::string_view instruction_set) {
  const auto* found = std::ranges::find(kCounterparts, instruction_set, &Counterpart::first);
  if (found != kCounterparts.end()) {
    dnnl_set_max_cpu_isa(found->second);
  }
}

}  // namespace mxc::cpu
