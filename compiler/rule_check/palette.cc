#include "compiler/rule_check/palette.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>
#include <utility>

#include "compiler/rule_check/values.h"

namespace mxc::rule_check {
namespace {

constexpr std::int64_t kLongestAxis = 1 << 16;

template <typename T>
T draw(Random& random, std::initializer_list<T> items) {
  return std::data(items)[random.integer(0, std::ssize(items) - 1)];
}

}  // namespace

Palette::Palette(Choices& choices, DType theme, std::span<const double> notable,
                 std::int64_t element_limit)
    : choices_(&choices),
      theme_(theme),
      notable_(notable),
      element_limit_(element_limit),
      style_(draw(choices.random(),
                  {Style::kMixed, Style::kMixed, Style::kCube, Style::kCube, Style::kDistinct,
                   Style::kDistinct, Style::kUnit, Style::kLong, Style::kNotable})),
      next_size_(choices.random().integer(2, 4)),
      empty_share_(draw(choices.random(), {0.0, 0.0, 0.0, 0.0, 0.0, 0.3})),
      symbol_share_(draw(choices.random(), {0.0, 0.0, 0.0, 0.5})),
      constant_share_(draw(choices.random(), {0.0, 0.0, 0.3, 0.5, 1.0})),
      symbol_range_(choices.chance(0.3) ? Interval{.low = 1, .high = 64} : kAnySize) {}

DType Palette::dtype() {
  return choices_->chance(0.5)
             ? static_cast<DType>(choices_->below(static_cast<std::int64_t>(DType::kF64) + 1))
             : theme_;
}

DType Palette::float_dtype() { return is_float(theme_) ? theme_ : DType::kF32; }

DType Palette::byte_dtype() { return choices_->among({DType::kI8, DType::kU8}); }

std::int64_t Palette::draw_size() {
  Random& random = choices_->random();
  const bool stands_out = random.integer(0, 1) == 0;
  if (style_ == Style::kCube) {
    return next_size_;
  }
  if (style_ == Style::kDistinct) {
    next_size_ = 2 + (next_size_ % 5);
    return next_size_;
  }
  if (style_ == Style::kUnit && stands_out) {
    return 1;
  }
  if (style_ == Style::kLong && stands_out) {  // Around the widths of vectors and tiles.
    return draw<std::int64_t>(random, {7, 8, 9, 16, 17, 33, 64, 67, 130, 300});
  }
  if (style_ == Style::kNotable && stands_out && !notable_.empty()) {
    const double number = notable_[random.integer(0, std::ssize(notable_) - 1)];
    const double size = number + draw(random, {0.0, 0.0, 0.0, -1.0, 1.0, number});
    if (size >= 1 && size <= kLongestAxis) {
      return std::llround(size);
    }
  }
  return draw<std::int64_t>(random, {1, 2, 2, 3, 3, 4, 4, 5, 6});
}

std::int64_t Palette::fixed_size() { return 1 + choices_->decide(draw_size() - 1, kLongestAxis); }

// It always makes the same decisions, so that a change to one size does not shift the later ones.
Dim Palette::size() {
  constexpr std::array kNames{"k", "n", "m"};
  const bool is_empty = choices_->chance(empty_share_);
  const bool is_symbolic = choices_->chance(symbol_share_);
  const std::int64_t fixed = fixed_size();
  if (is_empty) {
    return 0;
  }
  return is_symbolic ? Dim(Symbol{.name = kNames.at(fixed % kNames.size()), .range = symbol_range_})
                     : Dim(fixed);
}

Shape Palette::shape() {
  const auto drawn =
      draw<std::int64_t>(choices_->random(), {0, 1, 1, 2, 2, 2, 2, 3, 3, 3, 4, 4, 5});
  return ranked({}, choices_->decide(drawn, 6));
}

Shape Palette::ranked(Shape shape, std::int64_t least, std::int64_t most) {
  while (std::ssize(shape) < least) {
    shape.insert(shape.begin(), size());
  }
  shape.erase(shape.begin(), shape.end() - std::min(most, std::ssize(shape)));
  return shape;
}

Shape Palette::narrowed(const Shape& shape) {
  if (shape.empty() || !choices_->chance(0.55)) {
    return shape;
  }
  if (choices_->chance(0.3)) {
    return {shape.back()};
  }
  const std::int64_t dropped = choices_->chance(0.5) ? 1 + choices_->below(std::ssize(shape)) : 0;
  Shape narrow(shape.begin() + dropped, shape.end());
  for (Dim& dim : narrow) {
    dim = choices_->chance(0.45) ? 1 : dim;
  }
  return narrow;
}

void Palette::merge_axes(Shape& shape) {
  const auto first = shape.begin() + choices_->below(std::ssize(shape) - 1);
  *first = *first * *(first + 1);
  shape.erase(first + 1);
}

void Palette::split_axis(Shape& shape) {
  const auto place = shape.begin() + choices_->below(std::ssize(shape));
  Extents divisors;
  for (std::int64_t divisor = 2; divisor <= 64; ++divisor) {
    if (*place != divisor && *place != 0 && divide_exactly(*place, divisor)) {
      divisors.push_back(divisor);
    }
  }
  const std::int64_t outer = divisors.empty() ? 1 : divisors[choices_->below(std::ssize(divisors))];
  *place = floor_div(*place, outer);
  shape.insert(place, outer);
}

Shape Palette::regrouped(Shape shape) {
  for (auto steps = choices_->among({0, 1, 1, 1, 1, 1, 2, 2, 3}); steps > 0; --steps) {
    const std::int64_t kind = choices_->below(6);
    if (kind < 2 && shape.size() >= 2) {
      merge_axes(shape);
    } else if (kind < 4 && !shape.empty()) {
      split_axis(shape);
    } else if (kind == 4 && shape.size() >= 2) {
      const std::int64_t first = choices_->below(std::ssize(shape) - 1);
      std::swap(shape[first], shape[first + 1]);
    } else {
      shape.insert(shape.begin() + choices_->below(std::ssize(shape) + 1), 1);
    }
  }
  return shape;
}

Shape Palette::regrouped(Shape shape, std::int64_t rank) {
  shape = with_rank(shape, std::max<std::int64_t>(std::ssize(shape), 1));
  while (std::ssize(shape) > std::max<std::int64_t>(rank, 1)) {
    merge_axes(shape);
  }
  while (std::ssize(shape) < rank) {
    split_axis(shape);
  }
  return shape;
}

std::int64_t Palette::axis(std::int64_t rank) {
  const bool is_known = last_axes_.size() == 1 && last_axes_.front() < rank;
  if (!is_known || !choices_->chance(0.5)) {
    last_axes_ = {choices_->chance(0.3) && rank > 0 ? rank - 1 : choices_->below(rank)};
  }
  return last_axes_.front();
}

Axes Palette::axes(std::int64_t rank) {
  if (rank > 0 && !choices_->chance(0.25)) {
    return {axis(rank)};
  }
  if (last_axes_.size() < 2 || last_axes_.back() >= rank || !choices_->chance(0.5)) {
    last_axes_ = identity_permutation(rank);
    std::erase_if(last_axes_, [&](std::int64_t) { return choices_->chance(0.4); });
  }
  return last_axes_;
}

Axes Palette::permutation(std::int64_t rank) {
  if (std::ssize(last_permutation_) == rank && choices_->chance(0.4)) {
    return choices_->chance(0.5) ? inverse_permutation(last_permutation_) : last_permutation_;
  }
  Axes order = identity_permutation(rank);
  if (rank >= 2 && !choices_->chance(0.7)) {
    std::swap(order[rank - 2], order[rank - 1]);
  } else {
    for (std::int64_t last = rank - 1; last > 0; --last) {
      std::swap(order[last], order[choices_->below(last + 1)]);
    }
  }
  last_permutation_ = order;
  return order;
}

void Palette::check_size(std::int64_t elements) const {
  require(elements <= element_limit_, "a value would have more than {} elements", element_limit_);
}

double Palette::number() {
  if (!notable_.empty() && choices_->chance(0.4)) {
    const double number = notable_[choices_->below(std::ssize(notable_))];
    return choices_->among({number, number, number, number + 1, number - 1, number * 1.01,
                            number * 0.99, number / 2, -number});
  }
  if (choices_->chance(0.1)) {
    constexpr double kInfinity = std::numeric_limits<double>::infinity();
    return choices_->among({1e4, -1e4, 1e-12, 1e-30, 1e30, -1e30, kInfinity, -kInfinity,
                            std::numeric_limits<double>::quiet_NaN()});
  }
  return choices_->among({2.0, 1.0, 0.0, 3.0, -1.0, 0.5, 0.25, 0.1, 1e-5, -0.3, -2.0, 1.7, 7.0});
}

Tensor Palette::constant(const TensorType& type) {
  require(is_static(type.shape), "a constant cannot have symbolic sizes");
  if (type.shape.empty()) {
    return Tensor::from(type.dtype, {}, std::vector{number()});
  }
  check_size(element_count(evaluate(type.shape)));
  const auto filling = static_cast<Filling>(choices_->chance(0.5) ? choices_->below(kFillings) : 0);
  Random random(choices_->below(1000));
  return make_tensor(type.dtype, evaluate(type.shape), filling, notable_, random);
}

bool Palette::prefers_constant() { return choices_->chance(constant_share_); }

Attribute Palette::attribute(const AttributeInfo& key) {
  Attribute value = key.zero();
  if (std::holds_alternative<bool>(value)) {
    value = choices_->chance(0.35);
  } else if (std::holds_alternative<Choice>(value)) {
    const std::int64_t word = choices_->chance(0.6) ? choices_->below(std::ssize(key.words)) : 0;
    value = Choice{static_cast<std::size_t>(word)};
  } else if (std::holds_alternative<double>(value)) {
    value = number();
  } else if (std::holds_alternative<std::int64_t>(value)) {
    value = choices_->below(4);
  } else if (std::holds_alternative<Dim>(value)) {
    value = size();
  } else if (std::holds_alternative<DType>(value)) {
    value = dtype();
  }
  return value;
}

Shape joined(Shape wanted, const Shape& given) {
  wanted = with_rank(wanted, std::max(std::ssize(wanted), std::ssize(given)));
  const std::span<Dim> shared = std::span(wanted).last(given.size());
  for (std::size_t axis = 0; axis < given.size(); ++axis) {
    shared[axis] = given[axis] != 1 ? given[axis] : shared[axis];
  }
  return wanted;
}

}  // namespace mxc::rule_check
