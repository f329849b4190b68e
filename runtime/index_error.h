// An index out of range, found by a kernel after its launch had returned.
#pragma once

#include <cstddef>

#include "runtime/stream.h"

namespace mxc {

class IndexError : public StepError {
 public:
  IndexError(const Error& error, std::size_t step, std::size_t operand)
      : StepError(error, step), operand_(operand) {}

  // Which operand of the step's node held the index.
  std::size_t operand() const { return operand_; }

 private:
  std::size_t operand_;
};

}  // namespace mxc
