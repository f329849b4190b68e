// Describing an operand's layout to a kernel.
#pragma once

#include <algorithm>
#include <cstdint>
#include <span>

#include "kernels/cuda/factory.h"
#include "kernels/cuda/simt/strided_index.h"

namespace mxc::cuda {

// A shape without elements gives an index that must not be used.
template <typename Index = StridedIndex>
Index strided_index(std::span<const std::int64_t> shape, std::span<const std::int64_t> strides) {
  Index index;
  if (element_count(shape) == 0) {
    return index;
  }
  for (std::int64_t axis = std::ssize(shape) - 1; axis >= 0; --axis) {
    require(index.add_outer_axis(shape[axis], strides[axis]),
            "its kernel takes at most {} axes that do not merge", Index::kCapacity);
  }
  return index;
}

// Over the positions of `shape`, to which the layout broadcasts.
inline StridedIndex broadcast_index(const Layout& layout, const Extents& shape) {
  Extents strides(shape.size(), 0);
  const std::int64_t added = std::ssize(shape) - layout.rank();
  for (std::int64_t axis = 0; axis < layout.rank(); ++axis) {
    strides[added + axis] = layout.shape[axis] == 1 ? 0 : layout.strides[axis];
  }
  return strided_index(shape, strides);
}

// Whether the index has room for a tensor of this shape, whatever its strides.
template <typename Index = StridedIndex>
bool has_room_for(const Shape& shape) {
  return std::ranges::count_if(shape, [](const Dim& dim) { return dim != 1; }) <= Index::kCapacity;
}

// Strided where there is room. The axes of a dense operand merge.
template <typename Index = StridedIndex>
Access access_for(const Shape& shape) {
  return has_room_for<Index>(shape) ? Access::kStrided : Access::kDense;
}

inline Refusal refuse_unless_room_for(const Shape& shape) {
  if (has_room_for(shape)) {
    return std::nullopt;
  }
  return fmt::format("it has more than {} axes longer than 1", StridedIndex::kCapacity);
}

}  // namespace mxc::cuda
