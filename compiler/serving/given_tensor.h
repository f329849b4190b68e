// A caller's tensor, in any layout and memory.
#pragma once

#include <optional>

#include "runtime/backend.h"
#include "runtime/buffers.h"

namespace mxc {

struct GivenTensor {
  bool is_dense() const;

  DType dtype = DType::kF32;
  Extents shape;
  Extents strides;  // In elements, of any sign. It may be empty if the tensor is dense.
  const void* data = nullptr;
  Memory memory = Memory::kHost;
};

// A dense copy on the host. Device memory is read behind the work that is in `queue`.
Tensor copy_to_host(const GivenTensor& given, const Backend& backend, std::optional<void*> queue);

}  // namespace mxc
