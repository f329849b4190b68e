// What the implicit GEMM makes of a node whose weight is a constant, before any size is known.
#pragma once

#include <array>
#include <cstdint>
#include <functional>
#include <numeric>

#include "ir/graph.h"
#include "ir/support/integers.h"
#include "kernels/cuda/gemm/arguments.h"

namespace mxc::cuda::gemm {

// Transposed, tap t of input p goes to p · stride + t · dilation - pad. So it belongs to the phase
// t · dilation mod stride, and the taps of a phase are `period` apart.
struct WindowAxis {
  std::int64_t phases() const { return transposed ? stride : 1; }
  std::int64_t phase_of(std::int64_t tap) const { return tap * dilation % phases(); }
  std::int64_t period() const { return phases() / std::gcd(phases(), dilation); }
  // In the phase that has the most.
  std::int64_t taps_in_phase() const { return ceil_div(taps, period()); }

  bool transposed = false;
  std::int64_t taps = 1;
  std::int64_t stride = 1;
  std::int64_t dilation = 1;
};

// What is done first to an input whose pixels are not whole chunks.
enum class Unfolding : std::uint8_t {
  kNone,
  kPadding,   // Each pixel is padded.
  kLastAxis,  // The taps along the last axis are joined, and then padded.
};

// For `conv`, `convolve`, `quantized_conv` and `quantized_linear`, with at most kAxes spatial axes.
struct ProductLayout {
  explicit ProductLayout(const Node& node);

  bool is_quantized() const { return !is_float(dtype); }
  std::int64_t taps() const { return product_of(&WindowAxis::taps); }
  std::int64_t phases() const { return product_of(&WindowAxis::phases); }
  std::int64_t taps_in_phase() const { return product_of(&WindowAxis::taps_in_phase); }

  // The depth is runs of whole chunks, each with `taps_in_run` taps of `tap_bytes`.
  std::int64_t tap_bytes() const { return channels * byte_width(dtype); }
  std::int64_t taps_in_run() const {
    return unfolding == Unfolding::kLastAxis ? axes.back().taps : 1;
  }
  std::int64_t run_bytes() const { return round_up(taps_in_run() * tap_bytes(), kChunkBytes); }
  std::int64_t steps() const {
    return ceil_div(taps_in_phase() / taps_in_run() * run_bytes(), kStepBytes);
  }

  template <typename Member>
  std::int64_t product_of(Member member) const {
    std::int64_t product = 1;
    for (const WindowAxis& axis : axes) {
      product *= std::invoke(member, axis);
    }
    return product;
  }

  DType dtype;  // Of the weight.
  bool is_linear;
  // Whether the weight is [groups, channels, columns, taps...], or has its columns first.
  bool channels_first;
  std::int64_t groups;
  std::int64_t channels = 0;  // Of one group, as are the columns.
  std::int64_t columns = 0;
  std::array<WindowAxis, kAxes> axes;
  Unfolding unfolding = Unfolding::kNone;
};

}  // namespace mxc::cuda::gemm
