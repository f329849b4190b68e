// What reductions and scans combine: floats as double, and integers and bools as std::int64_t.
//
// Those are the interpreter's types, so no total overflows or cancels where its own would not.
#pragma once

#include <cstdint>
#include <type_traits>

#include "kernels/cuda/elementwise/wide.cuh"
#include "kernels/cuda/reduction/arguments.h"
#include "kernels/cuda/reduction/team.cuh"

namespace mxc::cuda {

// Calls `visitor(T{})`, where T stores a `dtype`, whose totals are of the type Total.
template <typename Total, typename Visitor>
MXC_DEVICE void visit_element_of(DType dtype, const Visitor& visitor) {
  visit_element(dtype, [&]<typename T>(T element) {
    if constexpr ((kIsHalf<T> || std::is_floating_point_v<T>) == std::is_floating_point_v<Total>) {
      visitor(element);
    }
  });
}

template <typename Total>
MXC_DEVICE Total load_total(const TypedInput& from, std::int64_t index) {
  Total total = 0;
  visit_element_of<Total>(from.dtype, [&]<typename T>(T) {
    total = to_number<Total>(load(reinterpret_cast<const T*>(from.address) + index));
  });
  return total;
}

template <typename Total, int kWidth>
MXC_DEVICE void store_totals(const TypedOutput& to, std::int64_t index,
                             const Vector<Total, kWidth>& totals) {
  visit_element_of<Total>(to.dtype, [&]<typename T>(T) {
    Vector<T, kWidth> elements;
#pragma unroll
    for (int i = 0; i < kWidth; ++i) {
      elements[i] = convert_to<T>(totals[i]);
    }
    store_vector(reinterpret_cast<T*>(to.address) + index, elements);
  });
}

// A Reduction as a function of two totals. A mean is a sum here.
template <typename Total>
class Combiner {
 public:
  // `dtype` is that of the elements.
  Combiner(Reduction kind, DType dtype) : kind_(kind), identity_(identity_of(kind, dtype)) {}

  constexpr Total identity() const { return identity_; }

  MXC_DEVICE Total operator()(Total a, Total b) const {
    using Wrapping = std::conditional_t<std::is_integral_v<Total>, std::uint64_t, Total>;
    if (kind_ == Reduction::kSum || kind_ == Reduction::kMean) {
      return static_cast<Total>(static_cast<Wrapping>(a) + static_cast<Wrapping>(b));
    }
    if (kind_ == Reduction::kProduct) {
      return static_cast<Total>(static_cast<Wrapping>(a) * static_cast<Wrapping>(b));
    }
    return kind_ == Reduction::kMin ? Min{}(a, b) : Max{}(a, b);
  }

 private:
  static Total identity_of(Reduction kind, DType dtype) {
    if (kind != Reduction::kMin && kind != Reduction::kMax) {
      return kind == Reduction::kProduct ? 1 : 0;
    }
    if constexpr (std::is_integral_v<Total>) {
      const bool is_signed = dtype >= DType::kI8 && dtype <= DType::kI64;
      const int bits = dtype == DType::kBool ? 1 : 8 * TypedInput{.dtype = dtype}.element_bytes();
      const auto highest =
          static_cast<Total>(~std::uint64_t{0} >> (64 - bits + (is_signed ? 1 : 0)));
      const Total lowest = is_signed ? ~highest : 0;
      return kind == Reduction::kMin ? highest : lowest;
    } else {
      return kind == Reduction::kMin ? kInfinity : -kInfinity;
    }
  }

  Reduction kind_;
  Total identity_;
};

// On the host: calls `visitor.operator()<Total>()`.
template <typename Visitor>
void visit_total(DType dtype, const Visitor& visitor) {
  if (holds_floats(dtype)) {
    visitor.template operator()<double>();
  } else {
    visitor.template operator()<std::int64_t>();
  }
}

// For a kernel that reads a line one element at a time, about `share` for each member.
inline RowTeam team_for_lines(const AxisLines& lines, int share, const DeviceLimits& limits) {
  return lines.inner.value() == 1 ? RowTeam::for_rows(lines.count, lines.length, share, limits)
                                  : RowTeam::for_columns(lines.count, lines.length, limits);
}

}  // namespace mxc::cuda
