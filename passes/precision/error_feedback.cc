#include "passes/precision/error_feedback.h"

#include <Eigen/Cholesky>
#include <Eigen/Core>
#include <algorithm>
#include <cmath>
#include <numeric>
#include <ranges>
#include <span>

#include "passes/precision/quantized_weight.h"

namespace mxc {
namespace {

using Eigen::MatrixXd;
using Eigen::MatrixXf;
using Eigen::VectorXf;

// What is added to H's diagonal, as shares of each element and of their mean. That keeps H positive
// definite, and keeps errors out of channels that the samples left dead.
constexpr double kOwnDamping = 0.01;
constexpr double kSharedDamping = 0.001;
// The outputs that are rounded together; their errors for one tap take 64 KiB.
constexpr std::int64_t kTileOutputs = 64;
// A larger window passes no error between its taps.
constexpr std::int64_t kMostTaps = 1024;

// Column k holds Lⱼₖ / Lₖₖ. It is the identity, which rounds to nearest, if there is no L.
MatrixXf feedback_of(const MatrixXd& products) {
  const Eigen::LLT<MatrixXd> cholesky(products);
  const MatrixXd lower = cholesky.matrixL();
  const MatrixXf feedback =
      (lower.array().rowwise() / lower.diagonal().transpose().array()).matrix().cast<float>();
  const bool exists = cholesky.info() == Eigen::Success && feedback.allFinite();
  return exists ? feedback : MatrixXf::Identity(products.rows(), products.cols());
}

// What column k should make up for, of the errors in the columns after it.
VectorXf carried(const MatrixXf& errors, const MatrixXf& feedback, std::int64_t k) {
  const std::int64_t done = std::max<std::int64_t>(feedback.rows() - k - 1, 0);
  return done > 0 ? VectorXf(errors.rightCols(done) * feedback.col(k).tail(done))
                  : VectorXf::Zero(errors.rows());
}

// The products of different taps are not observed, but taken to be the channels' own times a
// correlation: (1 - 1 / extent)^distance along each axis. On ResNet-50 that does as well as the
// observed ones.
MatrixXf tap_feedback(std::span<const std::int64_t> window, std::int64_t taps) {
  if (taps > kMostTaps) {
    return {};
  }
  const auto correlation = [&](std::int64_t a, std::int64_t b) {
    double product = 1;
    for (const std::int64_t extent : window | std::views::reverse) {
      const std::int64_t distance = std::abs((a % extent) - (b % extent));
      product *= std::pow(1 - (1 / static_cast<double>(extent)), distance);
      a /= extent;
      b /= extent;
    }
    return product;
  };
  return feedback_of(MatrixXd::NullaryExpr(taps, taps, correlation));
}

// Input channels of one group and one block.
struct Channels {
  std::vector<std::int64_t> order;  // The largest is last, so that all others make up for it.
  MatrixXf feedback;
};

Channels channels_between(std::int64_t first, std::int64_t last, const std::vector<float>& factors,
                          const ObservedRange& input) {
  const auto product = [&](std::int64_t i, std::int64_t j) {
    return input.products->mean(i, j) / factors[i] / factors[j];
  };
  const std::int64_t count = last - first;
  std::vector<std::int64_t> order(count);
  std::iota(order.begin(), order.end(), first);
  std::ranges::stable_sort(order, {}, [&](std::int64_t i) { return product(i, i); });
  MatrixXd products = MatrixXd::NullaryExpr(
      count, count, [&](std::int64_t a, std::int64_t b) { return product(order[a], order[b]); });

  // Few rows show correlations that are not there, so they are trusted less.
  const double doubt = static_cast<double>(count) / static_cast<double>(input.products->rows);
  const double shared = kSharedDamping * products.diagonal().mean();
  for (std::int64_t k = 0; k < count; ++k) {
    const double variance = input.variance(order[k]) / std::pow(factors[order[k]], 2);
    products(k, k) += (kOwnDamping * products(k, k)) + (doubt * variance) + shared;
  }
  return {.order = order, .feedback = feedback_of(products)};
}

// Each row is one output's weights, in steps.
MatrixXf round_rows(const MatrixXf& wanted, const MatrixXf& feedback) {
  MatrixXf rounded(wanted.rows(), wanted.cols());
  MatrixXf errors(wanted.rows(), wanted.cols());
  for (std::int64_t k = wanted.cols() - 1; k >= 0; --k) {
    rounded.col(k) = (wanted.col(k) + carried(errors, feedback, k)).unaryExpr([](float steps) {
      return round_to_even(std::clamp(steps, -kLargestWeightInteger, kLargestWeightInteger));
    });
    errors.col(k) = wanted.col(k) - rounded.col(k);
  }
  return rounded;
}

}  // namespace

Tensor round_with_feedback(const Tensor& weight, const WeightLayout& layout,
                           const std::vector<float>& factors, const std::vector<float>& scales,
                           const ObservedRange& input) {
  Tensor integers(DType::kI8, weight.shape());
  auto* const stored = reinterpret_cast<std::int8_t*>(integers.mutable_data());
  const std::span<const float> reals = floats(weight);
  const MatrixXf between_taps = tap_feedback(std::span(weight.shape()).subspan(2), layout.taps);

  // H is the Kronecker product of the taps' and the channels', so each tap is rounded as a whole,
  // after it has taken on the errors of the taps before it.
  const auto round_tile = [&](const Channels& channels, std::int64_t first, std::int64_t outputs) {
    MatrixXf exact(outputs, std::ssize(channels.order));
    MatrixXf errors(exact.size(), layout.taps);
    for (std::int64_t tap = layout.taps - 1; tap >= 0; --tap) {
      const auto for_each = [&](const auto& visit) {
        for (std::int64_t k = 0; k < exact.cols(); ++k) {
          for (std::int64_t row = 0; row < outputs; ++row) {
            visit(row, k, layout.offset(first + row, channels.order[k], tap));
          }
        }
      };
      for_each([&](std::int64_t row, std::int64_t k, std::int64_t offset) {
        exact(row, k) = reals[offset] * factors[channels.order[k]] / scales[first + row];
      });
      const VectorXf owed = carried(errors, between_taps, tap);
      const MatrixXf rounded =
          round_rows(exact + owed.reshaped(outputs, exact.cols()), channels.feedback);
      errors.col(tap) = (exact - rounded).reshaped();
      for_each([&](std::int64_t row, std::int64_t k, std::int64_t offset) {
        stored[offset] = static_cast<std::int8_t>(rounded(row, k));
      });
    }
  };

  for (std::int64_t first = 0, last = 0; first < layout.channels; first = last) {
    const std::int64_t group = first / layout.group_channels();
    const std::int64_t block = first / ChannelProducts::kBlock;
    last = std::min((group + 1) * layout.group_channels(), (block + 1) * ChannelProducts::kBlock);
    const Channels channels = channels_between(first, last, factors, input);
    for (std::int64_t done = 0; done < layout.group_outputs(); done += kTileOutputs) {
      round_tile(channels, (group * layout.group_outputs()) + done,
                 std::min(kTileOutputs, layout.group_outputs() - done));
    }
  }
  weight.release_pages();
  return integers;
}

}  // namespace mxc
