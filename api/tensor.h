// Between mxc_tensor and the runtime's buffers.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <memory_resource>
#include <span>
#include <vector>

#include "api/include/mxc/mxc.h"
#include "ir/module.h"
#include "runtime/buffers.h"

namespace mxc::capi {

Memory own_memory(mxc_memory memory);

// Raises an Error if the rank is out of range.
std::span<const std::int64_t> shape_of(const mxc_tensor& tensor);

// In host memory, with no data.
mxc_tensor describe_tensor(DType dtype, std::span<const std::int64_t> shape);

// Dirty, and aligned as DLPack asks.
std::shared_ptr<std::byte> allocate_on_host(std::size_t bytes);

// Raises an Error unless `tensors` can hold one for each name. `role` is "input" or "output".
void require_one_each(std::string_view role, const std::vector<std::string>& names,
                      const mxc_tensor* tensors, std::size_t count);

// The tensors of one call, as the runtime takes them. The shapes stay in the caller's structs.
class CallBuffers {
 public:
  explicit CallBuffers(const Module& module) : module_(&module) {}

  std::span<const InputBuffer> inputs(const mxc_tensor* tensors, std::size_t count);
  std::span<const OutputBuffer> outputs(const mxc_tensor* tensors, std::size_t count);

  // Of those so far.
  bool any_on_device() const;

 private:
  // A call with no more tensors than this allocates nothing.
  static constexpr std::size_t kUsualTensors = 256;

  const Module* module_;
  alignas(InputBuffer) std::array<std::byte, kUsualTensors * sizeof(InputBuffer)> room_;
  std::pmr::monotonic_buffer_resource memory_{room_.data(), room_.size(),
                                              std::pmr::new_delete_resource()};
  std::pmr::vector<InputBuffer> inputs_{&memory_};
  std::pmr::vector<OutputBuffer> outputs_{&memory_};
};

}  // namespace mxc::capi
