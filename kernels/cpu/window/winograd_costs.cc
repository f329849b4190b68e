#include "kernels/cpu/window/winograd_costs.h"

#include <algorithm>
#include <cmath>

#include "ir/support/integers.h"

namespace mxc::cpu {
namespace {

// In cycles. They are fitted to 54 layers of 3 to 768 channels and 2 to 112 pixels a side, timed
// with AVX2 on two Zen 3 cores. Over those, the choice takes 5% longer than the best one.
constexpr double kVectorProduct = 0.59;
constexpr double kFetchedWeight = 0.87;
constexpr double kGatheredElement = 0.5;
constexpr double kGatheredPixel = 28;
constexpr double kSparseShare = 0.89;
constexpr double kInputVector = 11;   // Of one point of a tile.
constexpr double kOutputVector = 16;  // The same.
constexpr double kPoint = 9;

// Larger filters take memory, and time to pack, so they must gain this much.
constexpr double kSmallTileMargin = 1.05;
constexpr double kLargeTileMargin = 1.1;

class Costs {
 public:
  Costs(const ConvolutionSize& size, std::int64_t lanes) : size_(size), lanes_(lanes) {}

  double direct() const {
    const double share = size_.skips_zeros ? kSparseShare : 1;
    const double tap = (share * product()) + (kGatheredElement * channels());
    return with_weights(9, tiles(1) * ((9 * tap) + kGatheredPixel));
  }

  double winograd(std::int64_t tile) const {
    const auto points = static_cast<double>((tile + 2) * (tile + 2));
    const double transforms = (kInputVector * vectors(size_.channels)) +
                              (kOutputVector * vectors(size_.filters)) + kPoint;
    return with_weights(points, tiles(tile) * points * (product() + transforms));
  }

 private:
  double channels() const { return static_cast<double>(size_.channels); }
  double vectors(std::int64_t count) const { return static_cast<double>(ceil_div(count, lanes_)); }
  double tiles(std::int64_t side) const {
    return static_cast<double>(size_.images * ceil_div(size_.height, side) *
                               ceil_div(size_.width, side));
  }
  // Of one row and one matrix. A single vector of filters waits for its loads.
  double product() const {
    return kVectorProduct * channels() * std::max(vectors(size_.filters), 2.0);
  }
  // The matrices arrive behind the arithmetic, so the longer of the two counts most.
  double with_weights(double matrices, double arithmetic) const {
    const double weights =
        matrices * channels() * vectors(size_.filters) * static_cast<double>(lanes_);
    return std::hypot(arithmetic, kFetchedWeight * weights);
  }

  ConvolutionSize size_;
  std::int64_t lanes_;
};

}  // namespace

std::int64_t fastest_winograd_tile(const ConvolutionSize& size, std::int64_t lanes) {
  const Costs costs(size, lanes);
  const double small = kSmallTileMargin * costs.winograd(2);
  const double large = kLargeTileMargin * costs.winograd(4);
  if (size.channels == 0 || costs.direct() <= std::min(small, large)) {
    return 0;
  }
  return small <= large ? 2 : 4;
}

}  // namespace mxc::cpu
