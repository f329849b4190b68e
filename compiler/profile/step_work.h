// What one launch had to do, at the sizes with which it ran.
#pragma once

#include "runtime/session.h"

namespace mxc {

struct StepWork {
  StepWork& operator+=(const StepWork& other) {
    flops += other.flops;
    executed_flops += other.executed_flops;
    bytes += other.bytes;
    return *this;
  }

  // Two for each multiply-add of a product, convolution or attention, by the op's definition.
  double flops = 0;
  // Those that the kernel's algorithm does in their place. Winograd's transforms are not counted.
  double executed_flops = 0;
  double bytes = 0;  // Of the operands and the results, each once.
};

StepWork work_of(const StepProfile& step);
double bytes_written(const StepProfile& step);
// Whether the runtime makes an operand dense in this step.
bool is_copy(const StepProfile& step);

}  // namespace mxc
