#include "frontends/common/slice.h"

#include <algorithm>

#include "ir/ops/layout.h"

namespace mxc::decompose {
namespace {

// Exporters spell "to the end" as a number near an extreme of int64. No axis is this long.
constexpr std::int64_t kBeyondAnyAxis = std::int64_t{1} << 62U;

// Counts a position from the front, without clamping it.
Dim from_front(Builder& builder, const Dim& position, const Dim& length) {
  if (position.is_constant() && position.value() >= kBeyondAnyAxis) {
    return length;
  }
  if (position.is_constant() && position.value() <= -kBeyondAnyAxis) {
    return -1;
  }
  if (proved(at_least(position, 0))) {
    return position;
  }
  // As in x[-n:] and x[:n-1]: the sign is plain unless a tensor is empty, which a guard rules out.
  if (proved(at_most(position, 0))) {
    builder.assume(at_most(position, -1), "a position that counts from the end");
    return position + length;
  }
  if (proved(at_least(position, -1))) {
    builder.assume(at_least(position, 0), "a position that counts from the front");
    return position;
  }
  const Dim is_negative = min(max(-position, 0), 1);
  return position + (is_negative * length);
}

}  // namespace

Value* slice_axis(Builder& builder, Value* x, std::int64_t axis, const Dim& start, const Dim& end,
                  std::int64_t step) {
  require(step != 0, "a step is 0");
  const Dim length = x->dim(axis);
  Dim first = max(from_front(builder, start, length), 0);
  const Dim stop = from_front(builder, end, length);
  // A step longer than any axis takes one element, and would only overflow the arithmetic.
  const std::int64_t longest = std::clamp<std::int64_t>(length.bounds().high, 1, kBeyondAnyAxis);
  step = std::clamp(step, -longest, longest);
  if (step > 0) {
    const Dim size = max(ceil_div(min(stop, length) - first, step), 0);
    return ops::slice(builder, x, axis, min(first, length), size, step);
  }
  first = min(first, length - 1);
  const Dim size = max(ceil_div(first - max(stop, -1), -step), 0);
  return ops::slice(builder, x, axis, max(first, 0), size, step);
}

Values split_into(Builder& builder, Value* x, std::int64_t axis, const std::vector<Dim>& sizes) {
  Values parts;
  Dim start;
  for (const Dim& size : sizes) {
    parts.push_back(ops::slice(builder, x, axis, start, size));
    start = start + size;
  }
  builder.assume(equal(start, x->dim(axis)), "parts that add up to the axis");
  return parts;
}

std::vector<Dim> chunk_sizes(const Dim& length, const Dim& size, std::int64_t count) {
  std::vector<Dim> sizes(count, size);
  if (count > 0) {
    sizes.back() = length - (size * (count - 1));
  }
  return sizes;
}

}  // namespace mxc::decompose
