// Compares outputs with what they should be.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "ir/tensor.h"

namespace mxc {

// A float passes if |actual - expected| <= absolute + relative · |expected|, and an integer or bool
// if that holds without the relative part. NaNs and infinities must be in the same places.
struct Tolerance {
  double absolute = 0;
  double relative = 0;
  // For floats, multiplies `absolute` by the output's magnitude where that is above 1. Elements
  // that match exactly do not count towards it, so that a mask's -1e30 does not excuse the others.
  bool scaled = false;
  // The share of an integer or bool output that may differ all the same: rounding decides a near
  // tie of an argmax or a threshold either way.
  double flipped_share = 0;
};

struct Difference {
  bool passed() const { return failure.empty(); }
  double mean_abs() const {
    return elements == 0 ? sum_abs : sum_abs / static_cast<double>(elements);
  }

  std::int64_t elements = 0;
  double max_abs = 0;  // Infinite where a shape, a NaN or an infinity is not matched.
  double sum_abs = 0;
  double allowed = 0;  // The absolute tolerance, after scaling.
  std::string failure;
};

// Compares by value, whatever the element types.
Difference compare(const Tensor& actual, const Tensor& expected, const Tolerance& tolerance);

// The outputs of one model, on one set of inputs or several.
struct Comparison {
  struct Output {
    std::string case_name;
    std::string name;
    TensorType type;
    Difference difference;
  };

  // Never true of a comparison without outputs.
  bool passed() const;
  double max_abs_diff() const;
  double mean_abs_diff() const;

  std::string device;   // What gave the actual values.
  std::string against;  // What gave the expected values, in words.
  std::vector<Output> outputs;
};

}  // namespace mxc
