// Where a kernel that may narrow its result finds its results; see narrowing_ops.h.
#pragma once

#include "kernels/cpu/narrow/narrowing_ops.h"
#include "kernels/cpu/simd/simd.h"
#include "runtime/kernel.h"

namespace mxc::cpu {

class NarrowResults {
 public:
  // The node need not be of a narrowing op.
  NarrowResults(const Node& node, const Signature& signature);

  NarrowForm form() const { return form_; }
  // Each is absent if the node has no such result.
  Rows<float> floats(const Launch& launch) const;
  Narrowing narrowing(const Launch& launch) const;

 private:
  NarrowForm form_ = NarrowForm::kNone;
  bool has_floats_ = true;
  std::int64_t columns_;
  Narrowing narrowing_;  // Without its addresses.
};

}  // namespace mxc::cpu
