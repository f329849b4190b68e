#include "compiler/serving/given_tensor.h"

#include <algorithm>

#include "runtime/device_access.h"

namespace mxc {
namespace {

Tensor download(DType dtype, const std::byte* from, std::int64_t count, const Backend& backend,
                std::optional<void*> queue) {
  const std::unique_ptr<Stream> stream = backend.open_stream(1);
  DeviceAccess* device = stream->device();
  require(device != nullptr && device->reaches(from), "it is in memory that {} cannot read",
          backend.name());
  Tensor copy(dtype, {count});
  device->use_queue(queue);
  stream->copy(copy.mutable_data(), from, copy.byte_size());
  stream->synchronize();
  return copy;
}

}  // namespace

bool GivenTensor::is_dense() const {
  std::int64_t expected = 1;
  for (std::size_t axis = strides.size(); axis-- > 0;) {
    if (shape[axis] != 1 && strides[axis] != expected) {
      return false;
    }
    expected = checked_multiply(expected, shape[axis]);
  }
  return true;
}

Tensor copy_to_host(const GivenTensor& given, const Backend& backend, std::optional<void*> queue) {
  if (element_count(given.shape) == 0) {
    return {given.dtype, given.shape};
  }
  const Extents strides = given.strides.empty() ? dense_strides(given.shape) : given.strides;
  Interval reach;  // The offsets of the lowest and the highest element.
  for (std::size_t axis = 0; axis < strides.size(); ++axis) {
    const std::int64_t last = checked_multiply(given.shape[axis] - 1, strides[axis]);
    (last < 0 ? reach.low : reach.high) += last;
  }
  // A caller's bool may be any byte.
  const DType stored = given.dtype == DType::kBool ? DType::kU8 : given.dtype;
  const auto* lowest = static_cast<const std::byte*>(given.data) + (reach.low * byte_width(stored));
  const std::int64_t count = reach.high - reach.low + 1;
  const Tensor elements = given.memory == Memory::kHost
                              ? Tensor::borrow(stored, {count}, lowest)
                              : download(stored, lowest, count, backend, queue);
  return elements.strided_copy(given.shape, strides, -reach.low).cast(given.dtype);
}

}  // namespace mxc
