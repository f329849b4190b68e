// What the bias, the mask and the end of the keys do to the scores of one step.
#pragma once

#include <array>
#include <cmath>
#include <cstdint>

#include "kernels/cuda/attention/attention_arguments.h"
#include "kernels/cuda/attention/layout.cuh"

namespace mxc::cuda::attention {

// A lane's two rows of a bias or a mask.
class TermRows {
 public:
  // `has_runs`: whether each run of keys is one aligned vector.
  MXC_DEVICE TermRows(const AttentionArguments::Term& term, bool has_runs, int batch, int head,
                      const std::array<int, 2>& queries)
      : term_(term), has_runs_(has_runs) {
#pragma unroll
    for (int row = 0; row < 2; ++row) {
      offsets_[row] = (batch * term.batch_stride) + (head * term.head_stride) +
                      (queries[row] * term.query_stride);
    }
  }

  MXC_DEVICE bool exists() const { return term_.data != nullptr; }

  // The key of a lane's score i, in the step that starts at `first`.
  MXC_DEVICE static int key_of(int first, int i) {
    return first + (kKeyRun * index_in_quad()) + (i / kKeyRun * kKeyRun * kQuadSize) +
           (i % kKeyRun);
  }

  // Calls `use(row, i, element)` for each score. The last key stands in for those beyond it.
  template <typename T, typename Use>
  MXC_DEVICE void read(int first, int keys, const Use& use) const {
    const T* data = static_cast<const T*>(term_.data);
    if (has_runs_ && first + kWarpKeys <= keys) {
#pragma unroll
      for (int row = 0; row < 2; ++row) {
#pragma unroll
        for (int run = 0; run < Scores::kRowSize; run += kKeyRun) {
          const auto elements = load_vector<kKeyRun>(data + offsets_[row] + key_of(first, run));
#pragma unroll
          for (int i = 0; i < kKeyRun; ++i) {
            use(row, run + i, elements[i]);
          }
        }
      }
      return;
    }
#pragma unroll
    for (int i = 0; i < Scores::kRowSize; ++i) {
      const T* column = data + (std::min(key_of(first, i), keys - 1) * term_.key_stride);
      use(0, i, load(column + offsets_[0]));
      use(1, i, load(column + offsets_[1]));
    }
  }

 private:
  const AttentionArguments::Term& term_;
  bool has_runs_;
  std::array<std::int64_t, 2> offsets_;
};

// score = hidden ? offset : scale · product + offset
class ScoreTerms {
 public:
  template <typename T>
  MXC_DEVICE void add_bias(const TermRows& bias, int first, int keys) {
    bias.read<T>(first, keys, [&](int row, int i, T x) { offsets_.at(row, i) = to_float(x); });
  }

  MXC_DEVICE void add_mask(const TermRows& mask, int first, int keys, float masked_score) {
    mask.read<std::uint8_t>(first, keys, [&](int row, int i, std::uint8_t is_seen) {
      if (is_seen == 0) {
        hidden_ |= bit(row, i);
        offsets_.at(row, i) += masked_score;
      }
    });
  }

  // Keys that do not exist get no weight, even in a row whose other keys are all masked.
  MXC_DEVICE void end_at(int first, int keys) {
#pragma unroll
    for (int i = 0; i < Scores::kRowSize; ++i) {
      if (TermRows::key_of(first, i) >= keys) {
        hidden_ |= bit(0, i) | bit(1, i);
        offsets_.at(0, i) = -kInfinity;
        offsets_.at(1, i) = -kInfinity;
      }
    }
  }

  // One of this lane's offsets in each row.
  MXC_DEVICE std::array<float, 2> samples() const { return {offsets_.at(0, 0), offsets_.at(1, 0)}; }

  // This lane's highest offset in each row, or NaN if there is one.
  MXC_DEVICE std::array<float, 2> peaks() const {
    std::array<float, 2> peaks = samples();
#pragma unroll
    for (int i = 1; i < Scores::kRowSize; ++i) {
      peaks = {Max()(peaks[0], offsets_.at(0, i)), Max()(peaks[1], offsets_.at(1, i))};
    }
    return peaks;
  }

  MXC_DEVICE void apply(float scale, Scores& products) const {
#pragma unroll
    for (int row = 0; row < 2; ++row) {
#pragma unroll
      for (int i = 0; i < Scores::kRowSize; ++i) {
        const float offset = offsets_.at(row, i);
        float& score = products.at(row, i);
        score = (hidden_ & bit(row, i)) != 0 ? offset : fmaf(score, scale, offset);
      }
    }
  }

 private:
  MXC_DEVICE static std::uint32_t bit(int row, int i) {
    return 1U << ((row * Scores::kRowSize) + i);
  }

  Scores offsets_;
  std::uint32_t hidden_ = 0;
};

}  // namespace mxc::cuda::attention
