// Reporting a wrong input from inside a kernel, which then goes on without it.
#pragma once

#include <cstdint>

#include "kernels/cuda/fault.h"
#include "kernels/cuda/simt/instructions.cuh"

namespace mxc::cuda {

MXC_DEVICE void report(const FaultSite& site, FaultKind kind, std::int64_t index = 0,
                       std::int64_t length = 0) {
  if (atomic_compare_exchange(&site.record->kind, 0U, static_cast<std::uint32_t>(kind)) == 0) {
    store(&site.record->step, site.step);
    store(&site.record->index, index);
    store(&site.record->length, length);
    store(&site.record->operand, site.operand);
  }
}

// The position that an index of ir/ops/gather.h names, or -1, with a report, if there is none.
MXC_DEVICE std::int64_t checked_position(std::int64_t index, std::int64_t length,
                                         const FaultSite& site) {
  if (index < -length || index >= length) {
    report(site, FaultKind::kIndexOutOfRange, index, length);
    return -1;
  }
  return index < 0 ? index + length : index;
}

}  // namespace mxc::cuda
