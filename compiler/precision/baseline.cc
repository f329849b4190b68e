#include "compiler/precision/baseline.h"

#include <algorithm>
#include <cmath>
#include <functional>
#include <iterator>
#include <limits>
#include <memory>
#include <utility>

#include "compiler/check/inner_values.h"
#include "ir/ops/layout.h"
#include "ir/ops/matmul.h"
#include "ir/ops/reduction.h"
#include "ir/ops/source.h"
#include "passes/precision/weights.h"

namespace mxc {
namespace {

constexpr float kInfinity = std::numeric_limits<float>::infinity();

constexpr std::int64_t kBlock = ChannelProducts::kBlock;

// 0 if their number is not fixed.
std::int64_t channels_of(const Value* value) {
  return value->rank() > 0 && value->dim(-1).is_constant() ? value->dim(-1).value() : 0;
}

Values extremes_of(Builder& builder, Value* value) {
  const Axes axes = identity_permutation(value->rank() - (channels_of(value) > 0 ? 1 : 0));
  if (axes.empty()) {
    return {value, value};
  }
  return {ops::reduce(builder, value, Reduction::kMin, axes),
          ops::reduce(builder, value, Reduction::kMax, axes)};
}

// The number of rows, each channel's sum, and the products of each block.
Values moments_of(Builder& builder, Value* value) {
  const std::int64_t channels = channels_of(value);
  const Dim rows = element_count(std::span(value->shape()).first(value->rank() - 1));
  Value* matrix = ops::reshape(builder, value, {rows, channels});
  Values moments{ops::dims(builder, {rows}, {}),
                 ops::reduce(builder, matrix, Reduction::kSum, {0})};
  for (std::int64_t first = 0; first < channels; first += kBlock) {
    Value* block = ops::slice(builder, matrix, 1, first, std::min(kBlock, channels - first));
    moments.push_back(ops::matmul(builder, ops::transpose_matrices(builder, block), block));
  }
  return moments;
}

std::size_t count_moments(const Value* value) {
  return 2 + ((channels_of(value) + kBlock - 1) / kBlock);
}

void widen(ObservedRange& range, const Tensor& low, const Tensor& high) {
  const std::vector<double> lows = low.values<double>();
  const std::vector<double> highs = high.values<double>();
  range.low.resize(lows.size(), kInfinity);
  range.high.resize(highs.size(), -kInfinity);
  for (std::size_t i = 0; i < lows.size(); ++i) {
    range.low[i] = std::fmin(range.low[i], static_cast<float>(lows[i]));
    range.high[i] = std::fmax(range.high[i], static_cast<float>(highs[i]));
  }
}

// Each product is at most the larger of two squares, so it is finite if they are.
bool stay_finite(const ChannelProducts& products, std::span<const Tensor> blocks) {
  std::size_t channel = 0;
  for (const Tensor& block : blocks) {
    const std::int64_t width = block.shape().back();
    for (std::int64_t i = 0; i < width; ++i, ++channel) {
      const float before = products.rows > 0 ? products.sums[channel][i] : 0;
      if (!std::isfinite(2 * (before + floats(block)[(i * width) + i]))) {
        return false;
      }
    }
  }
  return true;
}

void accumulate(ObservedRange& range, ChannelProducts& products, std::span<const Tensor> moments) {
  const std::int64_t rows = moments[0].values<std::int64_t>().front();
  const std::vector<double> sums = moments[1].values<double>();
  const std::span<const Tensor> blocks = moments.subspan(2);
  if (rows == 0 || !stay_finite(products, blocks)) {
    return;
  }
  products.rows += rows;
  range.mean.resize(sums.size());
  for (std::size_t i = 0; i < sums.size(); ++i) {
    const double excess = sums[i] - (static_cast<double>(rows) * range.mean[i]);
    range.mean[i] += static_cast<float>(excess / static_cast<double>(products.rows));
  }
  products.sums.resize(sums.size());
  for (std::size_t i = 0; i < sums.size(); ++i) {
    const Tensor& block = blocks[i / kBlock];
    const std::int64_t width = block.shape().back();
    std::vector<float>& row = products.sums[i];
    row.resize(width);
    std::ranges::transform(row, floats(block).subspan(i % kBlock * width, width), row.begin(),
                           std::plus<>());
  }
}

}  // namespace

Baseline::Baseline(const Module& module, Values watched, const BaselineOptions& options)
    : watched_(std::move(watched)),
      moments_(options.moments),
      output_count_(module.output_names.size()),
      ranges_(watched_.size()),
      products_(watched_.size()) {
  const auto statistics_of = [&](Builder& builder, Value* value) {
    Values statistics = extremes_of(builder, value);
    if (moments_ && channels_of(value) > 0) {
      std::ranges::copy(moments_of(builder, value), std::back_inserter(statistics));
    }
    return statistics;
  };
  engine_ =
      make_engine(with_outputs(module, watched_, statistics_of), {.threads = options.threads}, {});
}

Tensors Baseline::run(std::span<const Tensor> inputs) const {
  Tensors outputs = engine_(inputs);
  outputs.resize(output_count_);
  return outputs;
}

Tensors Baseline::run_and_observe(std::span<const Tensor> inputs) {
  Tensors outputs = engine_(inputs);
  std::span<const Tensor> statistics = std::span(outputs).subspan(output_count_);
  for (std::size_t i = 0; i < watched_.size(); ++i) {
    widen(ranges_[i], statistics[0], statistics[1]);
    statistics = statistics.subspan(2);
    if (moments_ && channels_of(watched_[i]) > 0) {
      accumulate(ranges_[i], products_[i], statistics.first(count_moments(watched_[i])));
      statistics = statistics.subspan(count_moments(watched_[i]));
    }
  }
  outputs.resize(output_count_);
  return outputs;
}

Observations Baseline::observations() && {
  Observations seen;
  for (std::size_t i = 0; i < watched_.size(); ++i) {
    ObservedRange& range = ranges_[i];
    if (products_[i].rows > 0) {
      range.products = std::make_shared<const ChannelProducts>(std::move(products_[i]));
    }
    if (!range.low.empty() && std::ranges::equal(range.low, range.high, std::less_equal())) {
      seen.emplace(watched_[i], std::move(range));
    }
  }
  return seen;
}

}  // namespace mxc
