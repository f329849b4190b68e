// What the bias, the masks, the distances and the end of the keys do to the scores of one step.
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
  // `has_runs`: whether each run of keys is one aligned vector. Keys count from `first_key`.
  MXC_DEVICE TermRows(const AttentionArguments::Term& term, bool has_runs, int batch, int head,
                      const std::array<int, 2>& queries, int first_key)
      : term_(term), has_runs_(has_runs) {
#pragma unroll
    for (int row = 0; row < 2; ++row) {
      offsets_[row] = (batch * term.batch_stride) + (head * term.head_stride) +
                      (queries[row] * term.query_stride) + (first_key * term.key_stride);
    }
  }

  // The key of a lane's score i, in the step that starts at `first`.
  MXC_DEVICE static int key_of(int first, int i) {
    return first + (kKeyRun * index_in_quad()) + (i / kKeyRun * kKeyRun * kQuadSize) +
           (i % kKeyRun);
  }

  // Of a term that is the same for all keys.
  template <typename T>
  MXC_DEVICE T read_row(int row) const {
    return load(static_cast<const T*>(term_.data) + offsets_[row]);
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

  MXC_DEVICE void hide_keys(const TermRows& mask, int first, int keys) {
    mask.read<std::uint8_t>(first, keys, [&](int row, int i, std::uint8_t is_seen) {
      hidden_ |= is_seen == 0 ? bit(row, i) : 0;
    });
  }

  MXC_DEVICE void hide_queries(const TermRows& mask) {
#pragma unroll
    for (int row = 0; row < 2; ++row) {
      hidden_ |= mask.read_row<std::uint8_t>(row) == 0 ? bit(row + 1, 0) - bit(row, 0) : 0;
    }
  }

  // Once, after all masks.
  MXC_DEVICE void add_to_hidden(float masked_score) {
#pragma unroll
    for (int row = 0; row < 2; ++row) {
#pragma unroll
      for (int i = 0; i < Scores::kRowSize; ++i) {
        offsets_.at(row, i) += is_hidden(row, i) ? masked_score : 0.0f;
      }
    }
  }

  // Adds `term(query, key)` to the scores that are not hidden. The last key stands in for those
  // beyond it.
  template <typename Term>
  MXC_DEVICE void add_to_seen(const std::array<int, 2>& queries, int first, int keys,
                              const Term& term) {
#pragma unroll
    for (int row = 0; row < 2; ++row) {
#pragma unroll
      for (int i = 0; i < Scores::kRowSize; ++i) {
        const float addend = term(queries[row], std::min(TermRows::key_of(first, i), keys - 1));
        offsets_.at(row, i) += is_hidden(row, i) ? 0.0f : addend;
      }
    }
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
        score = is_hidden(row, i) ? offset : fmaf(score, scale, offset);
      }
    }
  }

 private:
  MXC_DEVICE static std::uint32_t bit(int row, int i) {
    return 1U << ((row * Scores::kRowSize) + i);
  }
  MXC_DEVICE bool is_hidden(int row, int i) const { return (hidden_ & bit(row, i)) != 0; }

  Scores offsets_;
  std::uint32_t hidden_ = 0;
};

}  // namespace mxc::cuda::attention
