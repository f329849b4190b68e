#include "ir/ops/window.h"

#include <algorithm>

#include "ir/ops/layout.h"

namespace mxc::ops {
namespace {

Axes channels_last_order(const Value* x) {
  require(x->rank() >= 2, "{} has no channels", x->type());
  Axes order = identity_permutation(x->rank());
  std::rotate(order.begin() + 1, order.begin() + 2, order.end());
  return order;
}

}  // namespace

Attributes Window::attributes() const {
  return {attr::kStrides(strides), attr::kDilations(dilations), attr::kPadsBefore(pads_before),
          attr::kPadsAfter(pads_after)};
}

void Window::check(std::int64_t spatial_rank) const {
  require(spatial_rank >= 1, "needs an image with a batch, spatial axes and channels");
  require(std::ssize(strides) == spatial_rank && std::ssize(dilations) == spatial_rank &&
              std::ssize(pads_before) == spatial_rank && std::ssize(pads_after) == spatial_rank,
          "needs a stride, a dilation and pads for each of {} spatial axes", spatial_rank);
  const auto is_valid = [](std::int64_t step) { return step >= 1 && step <= kAnySize.high; };
  require(std::ranges::all_of(strides, is_valid) && std::ranges::all_of(dilations, is_valid),
          "needs strides and dilations from 1 to {}", kAnySize.high);
  // Positions in a padded image are sums of these, which must not overflow.
  constexpr std::int64_t kLargestPad = std::int64_t{1} << 48U;
  const auto is_moderate = [](const Dim& pad) {
    return -kLargestPad <= pad.offset() && pad.offset() <= kLargestPad;
  };
  require(
      std::ranges::all_of(pads_before, is_moderate) && std::ranges::all_of(pads_after, is_moderate),
      "needs pads of at most {}", kLargestPad);
}

Value* to_channels_last(Builder& builder, Value* x) {
  return transpose(builder, x, channels_last_order(x));
}

Value* to_channels_first(Builder& builder, Value* x) {
  return transpose(builder, x, inverse_permutation(channels_last_order(x)));
}

}  // namespace mxc::ops
