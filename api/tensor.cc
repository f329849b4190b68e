#include "api/tensor.h"

#include <algorithm>
#include <new>

#include "api/dtypes.h"
#include "api/status.h"
#include "runtime/stream.h"

namespace mxc::capi {
namespace {

static_assert(kMaxRank <= MXC_MAX_RANK);

template <typename Buffer>
Buffer buffer_of(const mxc_tensor& tensor) {
  require(tensor.flags <= MXC_READ_ONLY, "its flags are {:#x}, which this mxc does not know",
          tensor.flags);
  require(std::same_as<Buffer, InputBuffer> || tensor.flags != MXC_READ_ONLY, "it is read-only");
  return {.dtype = own_dtype(tensor.dtype),
          .shape = shape_of(tensor),
          .data = tensor.data,
          .memory = own_memory(tensor.memory)};
}

template <typename Buffer>
void convert(std::string_view role, const std::vector<std::string>& names,
             const mxc_tensor* tensors, std::size_t count, std::pmr::vector<Buffer>& buffers) {
  require_one_each(role, names, tensors, count);
  buffers.reserve(count);
  for (std::size_t i = 0; i < count; ++i) {
    with_context([&] { return fmt::format("{} {}", role, quote(names[i])); },
                 [&] { buffers.push_back(buffer_of<Buffer>(tensors[i])); });
  }
}

std::size_t byte_size(const mxc_tensor& tensor) {
  const std::span<const std::int64_t> shape = shape_of(tensor);
  require(std::ranges::count(shape, MXC_UNKNOWN_SIZE) == 0,
          "its shape is not known before a run; use mxc_session_run_allocating");
  return checked_multiply(element_count(shape), byte_width(own_dtype(tensor.dtype)));
}

}  // namespace

Memory own_memory(mxc_memory memory) {
  require(memory == MXC_HOST_MEMORY || memory == MXC_CUDA_MEMORY,
          "the memory is {}, which is no mxc_memory", memory);
  return memory == MXC_HOST_MEMORY ? Memory::kHost : Memory::kDevice;
}

std::span<const std::int64_t> shape_of(const mxc_tensor& tensor) {
  require(tensor.rank >= 0 && tensor.rank <= MXC_MAX_RANK,
          "its rank is {}, but must be from 0 to {}", tensor.rank, MXC_MAX_RANK);
  return std::span(tensor.shape).first(tensor.rank);
}

mxc_tensor describe_tensor(DType dtype, std::span<const std::int64_t> shape) {
  invariant(shape.size() <= MXC_MAX_RANK, "a tensor has rank {}", shape.size());
  mxc_tensor tensor{.dtype = spellings_of(dtype).api, .rank = static_cast<int32_t>(shape.size())};
  std::ranges::copy(shape, tensor.shape);
  return tensor;
}

std::shared_ptr<std::byte> allocate_on_host(std::size_t bytes) {
  constexpr std::align_val_t kAlignment{kBufferAlignment};
  return {static_cast<std::byte*>(::operator new(bytes, kAlignment)),
          [](std::byte* data) { ::operator delete(data, kAlignment); }};
}

void require_one_each(std::string_view role, const std::vector<std::string>& names,
                      const mxc_tensor* tensors, std::size_t count) {
  require(count == names.size(), "`{}_count` is {}, but the model has {}", role, count,
          names.size());
  require(tensors != nullptr || count == 0, "the argument `{}s` is NULL", role);
}

std::span<const InputBuffer> CallBuffers::inputs(const mxc_tensor* tensors, std::size_t count) {
  convert("input", module_->input_names, tensors, count, inputs_);
  return inputs_;
}

std::span<const OutputBuffer> CallBuffers::outputs(const mxc_tensor* tensors, std::size_t count) {
  convert("output", module_->output_names, tensors, count, outputs_);
  return outputs_;
}

bool CallBuffers::any_on_device() const {
  const auto is_on_device = [](const auto& buffer) { return buffer.memory == Memory::kDevice; };
  return std::ranges::any_of(inputs_, is_on_device) || std::ranges::any_of(outputs_, is_on_device);
}

}  // namespace mxc::capi

using namespace mxc::capi;

mxc_status mxc_tensor_byte_size(const mxc_tensor* tensor, size_t* size) {
  return guarded([&] {
    const mxc_tensor& given = required(tensor, "tensor");
    required(size, "size") =
        mxc::with_context([] { return "the tensor"; }, [&] { return byte_size(given); });
  });
}
