// The sizes, axes, types and numbers from which one instance is built. They lean towards those that
// the instance has used already, since that is what conditions ask for.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "compiler/rule_check/choices.h"
#include "ir/attribute.h"

namespace mxc::rule_check {

class Palette {
 public:
  // `notable` are the numbers that the rule mentions.
  Palette(Choices& choices, DType theme, std::span<const double> notable,
          std::int64_t element_limit);

  Choices& choices() const { return *choices_; }

  // The element type that this instance is meant to try.
  DType theme() const { return theme_; }
  DType dtype();
  DType float_dtype();
  DType byte_dtype();

  Dim size();
  std::int64_t fixed_size();
  Shape shape();
  // `shape` with leading axes added or dropped, so that its rank is in this range.
  Shape ranked(Shape shape, std::int64_t least, std::int64_t most = kMaxRank);
  // A shape that broadcasts to this one.
  Shape narrowed(const Shape& shape);
  // A shape with as many elements; the second has this rank, if it can.
  Shape regrouped(Shape shape);
  Shape regrouped(Shape shape, std::int64_t rank);

  std::int64_t axis(std::int64_t rank);
  Axes axes(std::int64_t rank);
  Axes permutation(std::int64_t rank);

  // Raises an Error if a value may not have so many elements.
  void check_size(std::int64_t elements) const;

  double number();
  Tensor constant(const TensorType& type);
  bool prefers_constant();
  // Any value of the key's kind; for a list, the empty one.
  Attribute attribute(const AttributeInfo& key);

 private:
  // What most of the instance's sizes are like.
  enum class Style : std::uint8_t { kMixed, kCube, kDistinct, kUnit, kLong, kNotable };

  std::int64_t draw_size();
  void merge_axes(Shape& shape);
  void split_axis(Shape& shape);

  Choices* choices_;
  DType theme_;
  std::span<const double> notable_;
  std::int64_t element_limit_;
  Style style_;
  std::int64_t next_size_;
  double empty_share_;
  double symbol_share_;
  double constant_share_;
  Interval symbol_range_;
  Axes last_axes_;
  Axes last_permutation_;
};

// The shape to which both broadcast; where they conflict, `given` wins.
Shape joined(Shape wanted, const Shape& given);

}  // namespace mxc::rule_check
