// Where the elements of a strided tensor lie. It is built on the host, and read by kernels.
#pragma once

#include <array>
#include <cstdint>
#include <limits>

#include "kernels/cuda/simt/divisor.h"

namespace mxc::cuda {

// Maps a row-major position to an offset, both in elements. Strides may be zero or negative. Axes
// that step through memory as one are merged, so a dense tensor costs no division, and the
// arithmetic has 32 bits where the positions and offsets fit.
//
// A kernel must use it in place, in its parameter: a copy would go to local memory.
template <int kAxes>
class BasicStridedIndex {
 public:
  struct Axis {
    std::int64_t length = 1;
    std::int64_t stride = 0;
  };

  static constexpr int kCapacity = kAxes;

  // Adds an axis outside those so far; its length is not 0. False if there is no room for it.
  [[nodiscard]] constexpr bool add_outer_axis(std::int64_t length, std::int64_t stride) {
    if (length == 1) {
      return true;
    }
    Axis& outermost = axes_[rank_ - 1];
    if (size_ == 1) {
      outermost = {.length = length, .stride = stride};
    } else if (stride == outermost.stride * outermost.length) {
      outermost.length *= length;
    } else if (rank_ < kAxes) {
      divisors_[rank_ - 1] = Divisor(is_narrow() ? static_cast<int>(outermost.length) : 1);
      axes_[rank_++] = {.length = length, .stride = stride};
    } else {
      return false;
    }
    size_ *= length;
    reach_ += (length - 1) * (stride < 0 ? -stride : stride);
    narrow_ = size_ <= kMostNarrow && reach_ <= kMostNarrow;
    return true;
  }

  constexpr std::int64_t size() const { return size_; }
  constexpr bool is_narrow() const { return narrow_; }
  // The merged axes, of which there is at least one. Number 0 is the innermost.
  constexpr int rank() const { return rank_; }
  constexpr const Axis& axis(int number) const { return axes_[number]; }

  // Whether each whole group of `width` positions, counted from 0, lies within the innermost axis.
  constexpr bool keeps_groups(int width) const {
    return rank_ == 1 || axes_[0].length % width == 0;
  }
  // Whether each such group is also contiguous, at an offset that is a multiple of `width`.
  constexpr bool has_vectors(int width) const {
    bool aligned = axes_[0].stride == 1 && keeps_groups(width);
    for (int i = 1; i < rank_; ++i) {
      aligned = aligned && axes_[i].stride % width == 0;
    }
    return aligned || width == 1;
  }

  // For 0 ≤ position < size().
  constexpr std::int64_t offset(std::int64_t position) const {
    return narrow_ ? offset_in<int>(position) : offset_in<std::int64_t>(position);
  }

 private:
  static constexpr std::int64_t kMostNarrow = std::numeric_limits<int>::max();

  constexpr int quotient(int rest, int i) const { return divisors_[i].divide(rest).quotient; }
  constexpr std::int64_t quotient(std::int64_t rest, int i) const { return rest / axes_[i].length; }

  template <typename Integer>
  constexpr Integer offset_in(std::int64_t position) const {
    auto rest = static_cast<Integer>(position);
    Integer sum = 0;
#ifdef __CUDA_ARCH__
#pragma unroll 1
#endif
    for (int i = 0; i < rank_ - 1; ++i) {
      const Integer outer = quotient(rest, i);
      const Integer coordinate = rest - (outer * static_cast<Integer>(axes_[i].length));
      sum += coordinate * static_cast<Integer>(axes_[i].stride);
      rest = outer;
    }
    return sum + (rest * static_cast<Integer>(axes_[rank_ - 1].stride));
  }

  std::int64_t size_ = 1;
  std::int64_t reach_ = 0;  // No offset is further from 0.
  int rank_ = 1;
  bool narrow_ = true;
  std::array<Axis, kAxes> axes_ = {};
  std::array<Divisor, kAxes - 1> divisors_ = {};  // The outermost axis needs none.
};

using StridedIndex = BasicStridedIndex<8>;

}  // namespace mxc::cuda
