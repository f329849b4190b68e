// Attention one query at a time, in f32, step by step as the op is defined. It packs nothing, so it
// suits a head with few queries; and it gives NaNs and infinities their exact effect.
#pragma once

#include "kernels/cpu/attention/head.h"
#include "kernels/cpu/support/scratch.h"

namespace mxc::cpu {

class SingleQueries {
 public:
  SingleQueries(const HeadForm& form, ScratchPlan& scratch);

  void attend(const Launch& launch, int thread, const Head& head, Range queries) const;

  // They have room for all keys, and are free between calls.
  TermBuffers term_buffers(const Launch& launch, int thread) const {
    return {.bias = bias_.in(launch, thread), .mask = mask_.in(launch, thread)};
  }

 private:
  void score(const Head& head, std::int64_t query, float* scores) const;

  HeadForm form_;
  ScratchArray<float> scores_;
  ScratchArray<float> bias_;
  ScratchArray<std::uint8_t> mask_;
};

}  // namespace mxc::cpu
