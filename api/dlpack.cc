// Tensors from and to DLPack.
#include <dlpack/dlpack.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <cstdint>
#include <string>
#include <utility>

#include "api/dtypes.h"
#include "api/handles.h"
#include "api/status.h"
#include "api/tensor.h"

namespace mxc::capi {
namespace {

// By their numbers in dlpack.h.
constexpr auto kTypeNames = std::to_array<std::string_view>(
    {"int", "uint", "float", "handle", "bfloat", "complex", "bool"});
constexpr auto kDeviceNames = std::to_array<std::string_view>(
    {"", "CPU", "CUDA", "CUDAHost", "OpenCL", "", "", "Vulkan", "Metal", "VPI", "ROCM", "ROCMHost",
     "ExtDev", "CUDAManaged", "OneAPI", "WebGPU", "Hexagon"});

std::string name_in(std::span<const std::string_view> names, std::int64_t number) {
  return number >= 0 && number < std::ssize(names) && !names[number].empty()
             ? std::string(names[number])
             : fmt::format("of type {}", number);
}

DType dtype_of(DLDataType type) {
  const auto* found = std::ranges::find_if(kDTypes, [&](const DTypeSpellings& known) {
    return known.dlpack == type.code && 8 * byte_width(known.own) == type.bits;
  });
  if (found == kDTypes.end() || type.lanes != 1) {
    fail("its elements are {} with bits = {} and lanes = {}, which mxc has no type for",
         name_in(kTypeNames, type.code), type.bits, type.lanes);
  }
  return found->own;
}

mxc_memory memory_of(DLDevice device) {
  if (device.device_type == kDLCPU || device.device_type == kDLCUDAHost) {
    return MXC_HOST_MEMORY;
  }
  if (device.device_type != kDLCUDA || device.device_id != 0) {
    fail("its device is {}, number {}, but mxc takes only host memory and CUDA number 0",
         name_in(kDeviceNames, device.device_type), device.device_id);
  }
  return MXC_CUDA_MEMORY;
}

// The stride of an axis of size 1 means nothing.
void require_dense(std::span<const std::int64_t> shape, std::span<const std::int64_t> strides) {
  std::int64_t dense = 1;
  for (std::size_t axis = shape.size(); axis-- > 0; dense *= shape[axis]) {
    if (shape[axis] != 1 && strides[axis] != dense) {
      fail("its strides are {}, but mxc takes the shape {} only with {}; make a contiguous copy",
           strides, shape, dense_strides(shape));
    }
  }
}

mxc_tensor view_of(const DLTensor& source) {
  require(source.ndim >= 0 && source.ndim <= MXC_MAX_RANK,
          "its rank is {}, but must be from 0 to {}", source.ndim, MXC_MAX_RANK);
  require(source.shape != nullptr || source.ndim == 0, "its shape is NULL");
  const std::span<const std::int64_t> shape(source.shape, source.ndim);
  mxc_tensor tensor = describe_tensor(dtype_of(source.dtype), shape);
  tensor.memory = memory_of(source.device);
  if (element_count(shape) == 0) {
    return tensor;
  }
  // Before DLPack 1.2, no strides meant dense ones.
  if (source.strides != nullptr) {
    require_dense(shape, {source.strides, shape.size()});
  }
  require(source.data != nullptr, "its data is NULL");
  require(source.byte_offset <= PTRDIFF_MAX, "its byte_offset is {}, which is beyond any buffer",
          source.byte_offset);
  tensor.data = static_cast<std::byte*>(source.data) + source.byte_offset;
  return tensor;
}

mxc_tensor import_tensor(const DLTensor& source) {
  return with_context([] { return "the DLPack tensor"; }, [&] { return view_of(source); });
}

// It owns itself, until the deleter is called.
class Exported {
 public:
  explicit Exported(mxc_results::Output output)
      : output_(std::move(output)), strides_(dense_strides(shape_of(output_.tensor))) {
    mxc_tensor& tensor = output_.tensor;
    const DType dtype = own_dtype(tensor.dtype);
    managed_ = {.version = {.major = DLPACK_MAJOR_VERSION, .minor = DLPACK_MINOR_VERSION},
                .manager_ctx = this,
                .deleter =
                    [](DLManagedTensorVersioned* self) {
                      delete static_cast<Exported*>(self->manager_ctx);
                    },
                .dl_tensor = {
                    .data = tensor.data,
                    .device = {.device_type = tensor.memory == MXC_HOST_MEMORY ? kDLCPU : kDLCUDA},
                    .ndim = tensor.rank,
                    .dtype = {.code = static_cast<std::uint8_t>(spellings_of(dtype).dlpack),
                              .bits = static_cast<std::uint8_t>(8 * byte_width(dtype)),
                              .lanes = 1},
                    .shape = tensor.shape,
                    .strides = strides_.data()}};
  }
  Exported(const Exported&) = delete;
  Exported& operator=(const Exported&) = delete;

  DLManagedTensorVersioned* managed() { return &managed_; }

 private:
  mxc_results::Output output_;
  Extents strides_;
  DLManagedTensorVersioned managed_;
};

}  // namespace
}  // namespace mxc::capi

using namespace mxc::capi;

mxc_status mxc_tensor_from_dlpack(const DLManagedTensorVersioned* source, mxc_tensor* tensor) {
  return guarded([&] {
    const DLPackVersion version = required(source, "source").version;
    mxc::require(version.major == DLPACK_MAJOR_VERSION,
                 "the DLPack tensor has version {}.{}, but this mxc reads only {}.x", version.major,
                 version.minor, DLPACK_MAJOR_VERSION);
    required(tensor, "tensor") = import_tensor(source->dl_tensor);
    if ((source->flags & DLPACK_FLAG_BITMASK_READ_ONLY) != 0) {
      tensor->flags = MXC_READ_ONLY;
    }
  });
}

mxc_status mxc_tensor_from_legacy_dlpack(const DLManagedTensor* source, mxc_tensor* tensor) {
  return guarded(
      [&] { required(tensor, "tensor") = import_tensor(required(source, "source").dl_tensor); });
}

mxc_status mxc_results_to_dlpack(const mxc_results* results, size_t index,
                                 DLManagedTensorVersioned** tensor) {
  return guarded([&] {
    DLManagedTensorVersioned*& exported = cleared(tensor, "tensor");
    exported = (new Exported(required(results, "results").at(index)))->managed();
  });
}
