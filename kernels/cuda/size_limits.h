// Refusing, when compiling, a size that would be refused at every run.
#pragma once

#include <cstdint>
#include <initializer_list>
#include <string_view>
#include <utility>

#include "kernels/cuda/factory.h"
#include "kernels/cuda/reduction/sizes.h"

namespace mxc::cuda {

struct SizeLimit {
  SizeLimit(std::string_view name, Shape size_factors, std::int64_t limit = kLargestLoopCount)
      : what(name), factors(std::move(size_factors)), most(limit) {}

  std::string_view what;
  Shape factors;  // The size is their product.
  std::int64_t most;
};

// Names the first limit that is exceeded whenever the node has anything to compute. A size that
// depends on the run is checked then.
Refusal refuse_beyond(const Node& node, std::initializer_list<SizeLimit> limits);

// Without one axis.
Shape other_axes(Shape shape, std::int64_t axis);

}  // namespace mxc::cuda
