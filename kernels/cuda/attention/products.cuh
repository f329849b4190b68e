// The two products of one step of a warp, in each kind of arithmetic:
//   score:  query · keyᵀ, for its 16 queries and 32 keys
//   mix:    sums += weights · value
// A lane's sums lie in runs of kColumnRun neighbouring columns, beside those of its quad.
#pragma once

#include <array>
#include <bit>
#include <cmath>
#include <type_traits>

#include "kernels/cuda/attention/layout.cuh"

namespace mxc::cuda::attention {

// Operand is Half, BFloat or Tf32. One instruction takes two chunks of the features, in each case.
template <typename Operand, int kFeatures>
class TensorProducts {
 public:
  static constexpr bool kIsTf32 = std::is_same_v<Operand, Tf32>;
  static constexpr int kWidth = kFeatures;
  static constexpr int kColumnRun = 2;
  using Element = std::conditional_t<kIsTf32, float, Operand>;
  using Operands = Tile<Element, kWidth>;
  using Sums = WarpMatrix<kWidth>;

  MXC_DEVICE TensorProducts(const Operands& queries, int /*features*/) : tile_(queries) {}

  // Once, when the queries have arrived.
  MXC_DEVICE void begin() {
    if constexpr (kKeepsQueries) {
#pragma unroll
      for (int step = 0; step < kSteps; ++step) {
        queries_[step] = load_query(step);
      }
    }
  }

  MXC_DEVICE Scores score(const Operands& keys) const {
    Scores scores;
#pragma unroll kUnrolledPairs
    for (int step = 0; step < kSteps; step += 2) {
      const Fragment<4> low = kKeepsQueries ? queries_[step] : load_query(step);
      const Fragment<4> high = kKeepsQueries ? queries_[step + 1] : load_query(step + 1);
#pragma unroll
      for (int j = 0; j < kWarpKeys / 8; ++j) {
        const Fragment<4> key = rounded(load_matrices<4>(
            keys.from(8 * j).chunk(lane_index() & 7, (2 * step) + (lane_index() >> 3))));
        multiply_accumulate<Operand>(scores.blocks[j], low, {key[0], key[1]});
        multiply_accumulate<Operand>(scores.blocks[j], high, {key[2], key[3]});
      }
    }
    return scores;
  }

  // Two blocks of weights, as the first product left them, are one left operand of the second.
  MXC_DEVICE static void mix(const Scores& weights, const Operands& values, Sums& sums)
    requires(!kIsTf32)
  {
#pragma unroll
    for (int block = 0; block < kWarpKeys / 8; block += 2) {
      const Accumulator<float>& low = weights.blocks[block];
      const Accumulator<float>& high = weights.blocks[block + 1];
      const Fragment<4> left{pack_pair<Operand>(low[0], low[1]), pack_pair<Operand>(low[2], low[3]),
                             pack_pair<Operand>(high[0], high[1]),
                             pack_pair<Operand>(high[2], high[3])};
#pragma unroll
      for (int j = 0; j < kWidth / 8; j += 2) {
        const Fragment<4> value = load_matrices<4, true>(
            values.from(8 * block).chunk(lane_index() & 15, j + (lane_index() >> 4)));
        multiply_accumulate<Operand>(sums.blocks[j], left, {value[0], value[1]});
        multiply_accumulate<Operand>(sums.blocks[j + 1], left, {value[2], value[3]});
      }
    }
  }

  // The instruction wants the terms c and c + 4 of each sum from lane c of a quad, which holds the
  // weights 2c and 2c + 1. The order of the terms is free, so it reads the values to match.
  MXC_DEVICE static void mix(const Scores& weights, const Operands& values, Sums& sums)
    requires kIsTf32
  {
#pragma unroll
    for (int step = 0; step < kWarpKeys / 8; ++step) {
      const Accumulator<float>& block = weights.blocks[step];
      const Fragment<4> left{to_tf32(block[0]), to_tf32(block[2]), to_tf32(block[1]),
                             to_tf32(block[3])};
#pragma unroll
      for (int j = 0; j < kWidth / 8; ++j) {
        Fragment<2> value;
#pragma unroll
        for (int i = 0; i < 2; ++i) {
          const float* chunk =
              values.from(8 * step).chunk((2 * index_in_quad()) + i, (2 * j) + (quad_index() >> 2));
          value[i] = to_tf32(load(chunk + (quad_index() & 3)));
        }
        multiply_accumulate<Operand>(sums.blocks[j], left, value);
      }
    }
  }

 private:
  static constexpr int kSteps = Operands::kChunks / 2;
  // In registers, if they take at most 32, or 16 beside the many addresses of TF32's values.
  static constexpr bool kKeepsQueries = kSteps <= (kIsTf32 ? 4 : 8);
  static constexpr int kUnrolledPairs = kKeepsQueries ? kSteps / 2 : 2;

  MXC_DEVICE Fragment<4> load_query(int step) const {
    return rounded(
        load_matrices<4>(tile_.chunk(lane_index() & 15, (2 * step) + (lane_index() >> 4))));
  }

  MXC_DEVICE static Fragment<4> rounded(Fragment<4> fragment) {
    if constexpr (kIsTf32) {
#pragma unroll
      for (int i = 0; i < 4; ++i) {
        fragment[i] = to_tf32(std::bit_cast<float>(fragment[i]));
      }
    }
    return fragment;
  }

  Operands tile_;
  std::array<Fragment<4>, kSteps> queries_ = {};
};

// True f32 arithmetic. A lane keeps 2 × 8 scores and 2 × kWidth / 4 sums in registers; its loads
// are vectors, which the eight quads share.
template <int kFeatures>
class FloatProducts {
 public:
  static constexpr int kWidth = kFeatures;
  static constexpr int kColumnRun = 4;
  using Element = float;
  using Operands = Tile<float, kWidth>;
  using Sums = WarpMatrix<kWidth>;

  MXC_DEVICE FloatProducts(const Operands& queries, int features)
      : queries_(queries), chunks_((features + 3) / 4) {}

  MXC_DEVICE void begin() {}

  MXC_DEVICE Scores score(const Operands& keys) const {
    Scores scores;
#pragma unroll 2
    for (int chunk = 0; chunk < chunks_; ++chunk) {
      const std::array query{load_vector<4>(queries_.chunk(quad_index(), chunk)),
                             load_vector<4>(queries_.from(8).chunk(quad_index(), chunk))};
#pragma unroll
      for (int i = 0; i < Scores::kRowSize; ++i) {
        const auto key =
            load_vector<4>(keys.from(8 * (i / 2)).chunk((2 * index_in_quad()) + (i % 2), chunk));
#pragma unroll
        for (int feature = 0; feature < 4; ++feature) {
          scores.at(0, i) = fmaf(query[0][feature], key[feature], scores.at(0, i));
          scores.at(1, i) = fmaf(query[1][feature], key[feature], scores.at(1, i));
        }
      }
    }
    return scores;
  }

  // The lanes of a quad take turns to hand their weights round.
  MXC_DEVICE static void mix(const Scores& weights, const Operands& values, Sums& sums) {
#pragma unroll 1
    for (int owner = 0; owner < kQuadSize; ++owner) {
      const int lane = (quad_index() * kQuadSize) + owner;
#pragma unroll
      for (int i = 0; i < Scores::kRowSize; ++i) {
        add_value({shuffle(weights.at(0, i), lane), shuffle(weights.at(1, i), lane)},
                  values.from(8 * (i / 2)), (2 * owner) + (i % 2), sums);
      }
    }
  }

 private:
  MXC_DEVICE static void add_value(const std::array<float, 2>& weights, const Operands& values,
                                   int slot, Sums& sums) {
#pragma unroll
    for (int run = 0; run < Sums::kRowSize; run += 4) {
      const auto value = load_vector<4>(values.chunk(slot, run + index_in_quad()));
#pragma unroll
      for (int i = 0; i < 4; ++i) {
        sums.at(0, run + i) = fmaf(weights[0], value[i], sums.at(0, run + i));
        sums.at(1, run + i) = fmaf(weights[1], value[i], sums.at(1, run + i));
      }
    }
  }

  Operands queries_;
  int chunks_;
};

}  // namespace mxc::cuda::attention
