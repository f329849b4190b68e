#include "passes/simplify/ramp.h"

#include <algorithm>
#include <ranges>

#include "ir/folding.h"
#include "ir/ops/elementwise.h"
#include "ir/ops/layout.h"
#include "ir/ops/source.h"
#include "passes/simplify/regrouping.h"

namespace mxc {
namespace {

// Together these keep a query's work small.
constexpr int kMaxNodes = 32;
constexpr std::int64_t kMaxConstantSize = std::int64_t{1} << 16U;

bool is_uniform(const Ramp& ramp) {
  return std::ranges::all_of(ramp.strides, [](const Dim& stride) { return stride == 0; });
}

Ramp times(Ramp ramp, const Dim& factor) {
  ramp.offset = ramp.offset * factor;
  for (Dim& stride : ramp.strides) {
    stride = stride * factor;
  }
  return ramp;
}

Ramp plus(Ramp a, const Ramp& b) {
  a.offset = a.offset + b.offset;
  std::ranges::transform(a.strides, b.strides, a.strides.begin(), std::plus<>());
  return a;
}

std::optional<Ramp> read_constant(const Constant& constant) {
  if (constant.size() == 0 || constant.size() > kMaxConstantSize) {
    return std::nullopt;
  }
  const Extents values = constant.load().values<std::int64_t>();
  const Extents& shape = constant.shape();
  const auto is_modest = [](std::int64_t x) { return x >= -kAnySize.high && x <= kAnySize.high; };
  if (!std::ranges::all_of(values, is_modest)) {
    return std::nullopt;
  }
  Extents strides = broadcast_strides(shape, shape.size());
  for (std::int64_t& stride : strides) {
    stride = values[stride] - values[0];
  }
  Extents index(shape.size());
  for (const std::int64_t value : values) {
    if (value != values[0] + offset_of(index, strides)) {
      return std::nullopt;
    }
    next_index(index, shape);
  }
  return Ramp{.offset = values[0], .strides = to_shape(strides)};
}

std::optional<Ramp> reshaped(const Ramp& ramp, const Shape& from, const Shape& to) {
  Ramp result{.offset = ramp.offset, .strides = Shape(to.size())};
  for (const AxisGroup& group : regrouping(from, to)) {
    const Dim unit = group.from.empty() ? Dim(0) : ramp.strides[group.from.back()];
    Dim stride = unit;
    for (const std::int64_t axis : std::views::reverse(group.from)) {
      if (ramp.strides[axis] != stride) {
        return std::nullopt;
      }
      stride = stride * from[axis];
    }
    stride = unit;
    for (const std::int64_t axis : std::views::reverse(group.to)) {
      result.strides[axis] = stride;
      stride = stride * to[axis];
    }
  }
  return result;
}

class RampReader {
 public:
  // The ramp of `value` once it is broadcast to `shape`.
  std::optional<Ramp> read(const Value* value, const Shape& shape) {
    const Node* node = value->producer();
    if (node == nullptr || value->dtype() != DType::kI64 || --nodes_left_ < 0 ||
        !broadcasts_to(value->shape(), shape)) {
      return std::nullopt;
    }
    std::optional<Ramp> ramp = read(*node);
    if (!ramp || !is_bounded(*ramp, value->shape())) {
      return std::nullopt;
    }
    for (std::int64_t axis = 0; axis < value->rank(); ++axis) {
      ramp->strides[axis] = value->dim(axis) == 1 ? 0 : ramp->strides[axis];
    }
    ramp->strides.insert(ramp->strides.begin(), shape.size() - ramp->strides.size(), 0);
    return ramp;
  }

 private:
  std::optional<Ramp> read(const Node& node) {
    if (node.is(ops::kIota)) {
      return Ramp{.strides = {1}};
    }
    if (node.is(ops::kConstant)) {
      return read_constant(node.get(attr::kValue));
    }
    if (node.is(ops::kDims) && node.get(attr::kElements).size() == 1) {
      return Ramp{.offset = node.get(attr::kElements).front(),
                  .strides = Shape(node.result()->rank())};
    }
    if (node.is(ops::kBroadcast)) {
      return read(node.operand(0), node.result()->shape());
    }
    if (node.is(ops::kReshape) || node.is(ops::kSlice)) {
      return read_view(node);
    }
    if (node.is(ops::kAdd) || node.is(ops::kSub) || node.is(ops::kMul)) {
      return read_arithmetic(node);
    }
    return std::nullopt;
  }

  std::optional<Ramp> read_view(const Node& node) {
    const Shape& from = node.operand(0)->shape();
    std::optional<Ramp> ramp = read(node.operand(0), from);
    if (!ramp || node.is(ops::kReshape)) {
      return ramp ? reshaped(*ramp, from, node.result()->shape()) : ramp;
    }
    Dim& stride = ramp->strides[node.get(attr::kAxis)];
    ramp->offset = ramp->offset + (stride * node.get(attr::kStart));
    stride = stride * node.get(attr::kStep);
    return ramp;
  }

  std::optional<Ramp> read_arithmetic(const Node& node) {
    const std::optional<Ramp> a = read(node.operand(0), node.result()->shape());
    const std::optional<Ramp> b = read(node.operand(1), node.result()->shape());
    if (!a || !b) {
      return std::nullopt;
    }
    if (!node.is(ops::kMul)) {
      return plus(*a, times(*b, node.is(ops::kSub) ? -1 : 1));
    }
    if (is_uniform(*a)) {
      return times(*b, a->offset);
    }
    return is_uniform(*b) ? std::optional(times(*a, b->offset)) : std::nullopt;
  }

  int nodes_left_ = kMaxNodes;
};

}  // namespace

std::optional<Ramp> ramp_of(const Value* value) { return RampReader().read(value, value->shape()); }

std::optional<Ramp> ramp_of_difference(const Value* a, const Value* b, const Shape& shape) {
  const std::optional<Ramp> left = RampReader().read(a, shape);
  const std::optional<Ramp> right = left ? RampReader().read(b, shape) : std::nullopt;
  return left && right ? std::optional(plus(*left, times(*right, -1))) : std::nullopt;
}

std::optional<Extremes> extremes(const Ramp& ramp, const Shape& shape) {
  Extremes range{.least = ramp.offset, .greatest = ramp.offset};
  for (std::size_t axis = 0; axis < shape.size(); ++axis) {
    const Dim& stride = ramp.strides[axis];
    const bool rises = proved(at_least(stride, 0));
    if (!rises && !proved(at_most(stride, 0))) {
      return std::nullopt;
    }
    Dim& end = rises ? range.greatest : range.least;
    end = end + (stride * (shape[axis] - 1));
  }
  return range;
}

bool is_bounded(const Ramp& ramp, const Shape& shape) {
  const std::optional<Extremes> range = extremes(ramp, shape);
  return range && range->least.bounds().low > -Interval::kInfinity &&
         range->greatest.bounds().high < Interval::kInfinity;
}

bool is_consecutive(const Ramp& ramp, const Shape& shape) {
  const Dim count = element_count(shape);
  const std::optional<Ramp> flat = reshaped(ramp, shape, {count});
  return flat && (count == 1 || flat->strides.front() == 1);
}

}  // namespace mxc
