// Finds, once for all heads that share a bias and masks, which keys these rule out, and which they
// leave alone.
#pragma once

#include "kernels/cpu/attention/head.h"
#include "kernels/cpu/attention/tiles.h"

namespace mxc::cpu {

// An operand that broadcasts to the scores [batch, head, query, key]. It may be absent.
class ScoreOperand {
 public:
  ScoreOperand(const Signature& signature, std::size_t operand);

  bool present() const { return present_; }
  bool varies_along(std::size_t axis) const { return strides_[axis] != 0; }
  template <typename T>
  ScoreGrid<T> grid(const Launch& launch, std::int64_t batch, std::int64_t head) const {
    if (!present_) {
      return {};
    }
    return {.data = launch.operand<T>(operand_) + (batch * strides_[0]) + (head * strides_[1]),
            .query_stride = strides_[2],
            .key_stride = strides_[3]};
  }

 private:
  std::size_t operand_;
  bool present_;
  std::array<std::int64_t, 4> strides_{};
};

// The terms of a batch of sequences of one length.
class Survey {
 public:
  Survey(const Signature& signature, const HeadForm& form, ScratchPlan& scratch);

  // Its findings stay in the launch's scratch.
  void run(const Launch& launch, const TilePlan& tiles) const;
  // Gives a head its terms, its distance bias and the findings.
  void describe(const Launch& launch, std::int64_t batch, std::int64_t index, Head& head) const;

 private:
  bool varies_along(std::size_t axis) const;
  ScoreTerms terms(const Launch& launch, std::int64_t batch, std::int64_t head) const;
  KeySpan survey_panel(const ScoreTerms& terms, const float* reversed_bias, std::int64_t panel,
                       TermBuffers buffers) const;

  HeadForm form_;
  ScoreOperand bias_;
  ScoreOperand mask_;
  ScoreOperand query_mask_;
  std::int64_t distance_bias_stride_ = 0;  // From head to head.
  bool counts_distance_bias_ = false;
  bool by_query_ = false;
  // How many of each have terms of their own. There are no panels if a survey would not pay.
  std::int64_t batches_ = 1;
  std::int64_t heads_ = 1;
  std::int64_t panels_ = 0;
  ScratchArray<KeySpan> spans_;
  ScratchArray<float> reversed_bias_;
};

}  // namespace mxc::cpu
