// The softmax of a row that arrives in pieces (Milakov and Gimelshein, 2018).
//
// A row that holds a NaN or +inf, or only -inf, has no weights. Its total is then NaN or 0, but the
// weights that go into the product are finite. So its sums are finite exactly where the values
// are, and multiplying them by 0 gives what `nan_to_zero` asks for.
#pragma once

#include <array>
#include <cmath>

#include "kernels/cuda/attention/layout.cuh"

namespace mxc::cuda::attention {

// total = Σ exp(score - largest), over the keys so far.
struct alignas(8) RowState {
  float largest = -kInfinity;  // Never NaN.
  float total = 0;
};

// What is subtracted from the scores. While all are -inf, their weights must be 0 and not NaN.
MXC_DEVICE float origin_of(float largest) { return largest == -kInfinity ? 0.0f : largest; }

// The difference comes first: the lowest f32 times log₂ e would overflow.
MXC_DEVICE float weight_of(float score, float origin) {
  return fast_exp2((score - origin) * kLog2E);
}

MXC_DEVICE float without_nan(float weight) { return fmaxf(weight, 0.0f); }

// The factor that takes weights from one largest score to a later one.
MXC_DEVICE float decay(float from, float to) { return without_nan(weight_of(from, origin_of(to))); }

MXC_DEVICE RowState merge(const RowState& a, const RowState& b) {
  const float largest = fmaxf(a.largest, b.largest);
  return {.largest = largest,
          .total = (a.total * decay(a.largest, largest)) + (b.total * decay(b.largest, largest))};
}

// A lane's two rows. The quad agrees on the largest scores, but each lane has totals of its own.
class OnlineSoftmax {
 public:
  // Turns scores into weights, and scales the earlier sums to match them. The totals count a weight
  // of `unit` as 1.
  template <typename Sums>
  MXC_DEVICE void weigh(Scores& scores, Sums& sums, float unit) {
#pragma unroll
    for (int row = 0; row < 2; ++row) {
      float largest = rows_[row].largest;
#pragma unroll
      for (int i = 0; i < Scores::kRowSize; ++i) {
        largest = fmaxf(largest, scores.at(row, i));
      }
      largest = reduce_lanes<kQuadSize>(largest, [](float a, float b) { return fmaxf(a, b); });

      const float factor = decay(rows_[row].largest, largest);
      float total = rows_[row].total * factor;
#pragma unroll
      for (int i = 0; i < Scores::kRowSize; ++i) {
        const float weight = weight_of(scores.at(row, i), origin_of(largest));
        total += weight;
        scores.at(row, i) = without_nan(weight) * unit;
      }
#pragma unroll
      for (int i = 0; i < Sums::kRowSize; ++i) {
        sums.at(row, i) *= factor;
      }
      rows_[row] = {.largest = largest, .total = total};
    }
  }

  // Whether, in the whole warp, scores of at most peak + reach would all get a weight of exactly 0
  // and leave the state as it is. It is false if either is NaN.
  MXC_DEVICE bool ignores(const std::array<float, 2>& peaks, float reach) const {
    // exp(-104) is below half of the least f32.
    constexpr float kUnderflow = -104.0f;
    bool counts = false;
#pragma unroll
    for (int row = 0; row < 2; ++row) {
      const float highest = peaks[row] + reach;
      const bool vanishes = highest == -kInfinity || highest - rows_[row].largest < kUnderflow;
      counts = counts || !vanishes;
    }
    return ballot(counts) == 0;
  }

  // With the total of the whole quad.
  MXC_DEVICE RowState state(int row) const {
    return {.largest = rows_[row].largest,
            .total = reduce_lanes<kQuadSize>(rows_[row].total, Sum())};
  }

 private:
  std::array<RowState, 2> rows_ = {};
};

}  // namespace mxc::cuda::attention
