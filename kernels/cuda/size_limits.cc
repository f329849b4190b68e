#include "kernels/cuda/size_limits.h"

#include <algorithm>
#include <limits>

namespace mxc::cuda {
namespace {

bool is_empty(const Shape& shape) {
  return std::ranges::any_of(shape, [](const Dim& dim) { return dim.bounds().high <= 0; });
}

// The least product other than 0, if there is one. It saturates.
std::int64_t least_product(const Shape& factors) {
  constexpr std::int64_t kLargest = std::numeric_limits<std::int64_t>::max();
  std::int64_t product = is_empty(factors) ? 0 : 1;
  for (const Dim& factor : factors) {
    const std::int64_t least = std::max<std::int64_t>(factor.bounds().low, 1);
    product = product > kLargest / least ? kLargest : product * least;
  }
  return product;
}

}  // namespace

Refusal refuse_beyond(const Node& node, std::initializer_list<SizeLimit> limits) {
  if (std::ranges::all_of(node.results(), is_empty, &Value::shape)) {
    return std::nullopt;
  }
  for (const auto& [what, factors, most] : limits) {
    if (const std::int64_t least = least_product(factors); least > most) {
      return fmt::format("{} is {}{}, and the kernel takes at most {}", what,
                         std::ranges::all_of(factors, &Dim::is_constant) ? "" : "at least ", least,
                         most);
    }
  }
  return std::nullopt;
}

Shape other_axes(Shape shape, std::int64_t axis) {
  shape.erase(shape.begin() + axis);
  return shape;
}

}  // namespace mxc::cuda
