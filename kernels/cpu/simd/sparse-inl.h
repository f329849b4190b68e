// A product that skips the zeros of its left operand, of which a relu leaves about half.
//
// It reads the panels of the dense product, a stripe of 8 vectors at a time. The depth is cut into
// runs, so that a stripe's weights for one run stay in the L1 cache while all rows pass them. A row
// has a bit for each element of a run that is not zero, and adds the weights of those alone. Each
// multiplication loads its weight, where the dense tile shares one load among six.
#if defined(MXC_SIMD_SPARSE_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef MXC_SIMD_SPARSE_INL_H
#undef MXC_SIMD_SPARSE_INL_H
#else
#define MXC_SIMD_SPARSE_INL_H
#endif

#include <algorithm>
#include <array>
#include <bit>
#include <type_traits>

#include "kernels/cpu/simd/convolutions.h"
#include "kernels/cpu/simd/panel-inl.h"

HWY_BEFORE_NAMESPACE();
namespace mxc::cpu::HWY_NAMESPACE {

inline constexpr int kStripeVectors = 8;
inline constexpr std::int64_t kStripeWidth = kStripeVectors * kLanes;
inline constexpr std::int64_t kStripePanels = kStripeWidth / kPanelWidth;

// A run of a stripe has at most 16 KiB of weights.
using Marks = std::conditional_t<(kLanes > 8), std::uint32_t, std::uint64_t>;
inline constexpr std::int64_t kRunLength = 8 * sizeof(Marks);
inline constexpr std::int64_t kRunFloats = kRunLength * kPanelWidth;  // In one panel.
inline constexpr std::int64_t kMostSparseRows = 128;
inline constexpr std::int64_t kMostSparseDepth = 1024;
// With fewer rows, fetching the weights takes all the time.
inline constexpr std::int64_t kLeastSparseRows = 12;
// With AVX2 on Zen 3 the two products break even at 0.68. Shorter runs have more overhead.
inline constexpr double kMostDensity = kLanes > 8 ? 0.45 : 0.64;

// A NaN is not zero.
HWY_INLINE Marks mark_nonzeros(const float* run, std::int64_t length) {
  Marks marks = 0;
  const auto mark = [&](auto step) HWY_ATTR {
    const auto zeros = hn::Eq(step.load(run), splat(0));
    marks |= static_cast<Marks>(hn::BitsFromMask(kFloats, hn::Not(zeros))) << step.first;
  };
  if (length >= kRunLength) {
#pragma GCC unroll 16
    for (std::int64_t first = 0; first < kRunLength; first += kLanes) {
      mark(Step<true>{.first = first, .count = kLanes});
    }
  } else {
    for_each_step(length, mark);
  }
  return marks;
}

// It goes by a few rows. A wrong guess only costs time.
HWY_INLINE bool is_sparse(const SparseProduct& product) {
  constexpr std::int64_t kSamples = 5;
  std::int64_t nonzeros = 0;
  for (std::int64_t sample = 0; sample < kSamples; ++sample) {
    const float* row = product.a.row(((2 * sample) + 1) * product.rows / (2 * kSamples));
    for (std::int64_t first = 0; first < product.depth; first += kRunLength) {
      nonzeros += std::popcount(mark_nonzeros(row + first, product.depth - first));
    }
  }
  return static_cast<double>(nonzeros) <
         kMostDensity * static_cast<double>(kSamples * product.depth);
}

// One run of one stripe, for some rows.
struct SparseRun {
  Rows<const float> a;
  const Marks* marks;
  Rows<const float> panels;
  const float* upcoming;  // The panels of the next run.
  float* sums;            // [rows, kStripeWidth], from one run to the next.
  Rows<float> c;
  Epilogue epilogue;  // Of it, the last run applies the sums and a relu.
  std::int64_t rows;
  bool is_first;
  bool is_last;
};

// Each row fetches `fetch_step` floats of each upcoming panel, and what the next rows need.
HWY_INLINE void prefetch_ahead(const SparseRun& run, std::int64_t row, std::int64_t fetch_step) {
  for (std::int64_t at = row * fetch_step; at < std::min((row + 1) * fetch_step, kRunFloats);
       at += kLineFloats) {
    for (std::int64_t panel = 0; panel < kStripePanels; ++panel) {
      __builtin_prefetch(run.upcoming + (panel * run.panels.stride) + at, 0, 2);
    }
  }
#pragma GCC unroll 4
  for (std::int64_t at = 0; at < kRunLength; at += kLineFloats) {
    hwy::Prefetch(run.a.row(row + 1) + at);
  }
  if (run.is_last) {
#pragma GCC unroll 8
    for (std::int64_t at = 0; at < kStripeWidth; at += kLineFloats) {
      prefetch_for_writing(run.c.row(row + 2) + at);
      if (run.epilogue.residual.data != nullptr) {
        hwy::Prefetch(run.epilogue.residual.row(row + 2) + at);
      }
    }
  }
}

HWY_NOINLINE HWY_FLATTEN inline void multiply_run(const SparseRun& arguments) {
  const SparseRun run = arguments;  // A copy that the stores cannot alias.
  const std::int64_t fetch_step = round_up(ceil_div(kRunFloats, run.rows), kLineFloats);
  std::array<Vector, kStripeVectors> sums;
  const auto each = [&](const auto& visit) HWY_ATTR {
#pragma GCC unroll 8
    for (int vector = 0; vector < kStripeVectors; ++vector) {
      visit(sums[vector], vector * kLanes);
    }
  };
  for (std::int64_t row = 0; row < run.rows; ++row) {
    prefetch_ahead(run, row, fetch_step);
    float* kept = run.sums + (row * kStripeWidth);
    if (run.is_first) {
      each([](Vector& sum, std::int64_t /*at*/) HWY_ATTR { sum = splat(0); });
    } else {
      each([&](Vector& sum, std::int64_t at) HWY_ATTR { sum = hn::Load(kFloats, kept + at); });
    }
    for (Marks marks = run.marks[row]; marks != 0; marks &= marks - 1) {
      const std::int64_t step = std::countr_zero(marks);
      const Vector element = splat(run.a.row(row)[step]);
      const Rows<const float> weights{.data = run.panels.data + (step * kPanelWidth),
                                      .stride = run.panels.stride};
      each([&](Vector& sum, std::int64_t at) HWY_ATTR {
        const float* weight = weights.row(at / kPanelWidth) + (at % kPanelWidth);
        sum = hn::MulAdd(element, hn::Load(kFloats, weight), sum);
      });
    }
    if (!run.is_last) {
      each([&](Vector& sum, std::int64_t at) HWY_ATTR { hn::Store(sum, kFloats, kept + at); });
      continue;
    }

    const auto add_row = [&](const float* addend) HWY_ATTR {
      if (addend != nullptr) {
        each([&](Vector& sum, std::int64_t at)
                 HWY_ATTR { sum += hn::LoadU(kFloats, addend + at); });
      }
    };
    add_row(run.epilogue.bias);
    add_row(run.epilogue.residual.from(row, 0).data);
    if (run.epilogue.activation == Activation::kRelu) {
      each([](Vector& sum, std::int64_t /*at*/) HWY_ATTR { sum = relu(sum); });
    }
    each([&](Vector& sum, std::int64_t at)
             HWY_ATTR { hn::StoreU(sum, kFloats, run.c.row(row) + at); });
  }
}

HWY_FLATTEN inline void multiply_sparse_rows(const SparseProduct& product, Range rows) {
  std::array<std::array<Marks, kMostSparseRows>, kMostSparseDepth / kRunLength> marks;
  HWY_ALIGN std::array<float, kMostSparseRows * kStripeWidth> sums;
  const std::int64_t runs = ceil_div(product.depth, kRunLength);
  for (std::int64_t row = 0; row < rows.size(); ++row) {
    for (std::int64_t run = 0; run < runs; ++run) {
      marks[run][row] = mark_nonzeros(product.a.row(rows.begin + row) + (run * kRunLength),
                                      product.depth - (run * kRunLength));
    }
  }
  const auto panels_at = [&](std::int64_t column, std::int64_t run) {
    return product.panels + (column / kPanelWidth * product.panel_stride) +
           (run * kRunLength * kPanelWidth);
  };
  const float* afterwards = rows.end < product.rows ? product.panels : product.upcoming;
  for (std::int64_t column = 0; column < product.columns; column += kStripeWidth) {
    const float* next_stripe =
        column + kStripeWidth < product.columns ? panels_at(column + kStripeWidth, 0) : afterwards;
    for (std::int64_t run = 0; run < runs; ++run) {
      multiply_run({.a = product.a.from(rows.begin, run * kRunLength),
                    .marks = marks[run].data(),
                    .panels = {.data = panels_at(column, run), .stride = product.panel_stride},
                    .upcoming = run + 1 < runs ? panels_at(column, run + 1) : next_stripe,
                    .sums = sums.data(),
                    .c = product.c.from(rows.begin, column),
                    .epilogue = product.epilogue.from(rows.begin, column),
                    .rows = rows.size(),
                    .is_first = run == 0,
                    .is_last = run + 1 == runs});
    }
  }
}

inline bool multiply_sparse(const SparseProduct& product) {
  if (product.rows < kLeastSparseRows || product.depth > kMostSparseDepth || !is_sparse(product)) {
    return false;
  }
  const std::int64_t blocks = ceil_div(product.rows, kMostSparseRows);
  for (std::int64_t block = 0; block < blocks; ++block) {
    multiply_sparse_rows(product, split(product.rows, blocks, block));
  }
  if (const Activation activation = product.epilogue.activation;
      activation != Activation::kNone && activation != Activation::kRelu) {
    finish(product.c, product.c, product.rows, product.columns, {.activation = activation});
  }
  return true;
}

}  // namespace mxc::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
