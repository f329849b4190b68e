// A kernel's three stages: made once for a model, prepared for each shape, launched for each run.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "ir/tensor.h"

namespace mxc {

class Stream;

// Where a tensor's elements lie: the one at `index` is index · strides elements from the first.
struct Layout {
  static Layout dense(DType dtype, const Extents& shape) {
    return {.dtype = dtype, .shape = shape, .strides = dense_strides(shape)};
  }

  std::int64_t rank() const { return std::ssize(shape); }
  std::int64_t size() const { return element_count(shape); }
  bool describes(const Tensor& tensor) const {
    return tensor.defined() && tensor.dtype() == dtype && tensor.shape() == shape;
  }

  DType dtype = DType::kF32;
  Extents shape;
  Extents strides;
};

// What a kernel is prepared for. The results are dense, and at least one of them has elements.
struct Signature {
  bool has(std::size_t index) const { return index < operands.size() && operands[index]; }
  const Layout& operand(std::size_t index) const { return operands.at(index).value(); }
  const Layout& result() const { return results.front(); }

  std::vector<std::optional<Layout>> operands;
  std::vector<Layout> results;
  const Bindings& bindings;  // They outlive the prepared kernel.
  int threads = 1;
};

// The addresses for one launch, in the back end's memory. Results and scratch start out dirty, and
// overlap neither each other nor an operand.
struct Launch {
  // Null for an absent or packed operand.
  template <typename T = std::byte>
  const T* operand(std::size_t index) const {
    return index < operands.size() ? reinterpret_cast<const T*>(operands[index]) : nullptr;
  }
  template <typename T = std::byte>
  T* result(std::size_t index = 0) const {
    return reinterpret_cast<T*>(results[index]);
  }

  std::span<const std::byte* const> operands;
  std::span<std::byte* const> results;
  std::byte* scratch = nullptr;
  Stream& stream;
  std::size_t step = 0;  // Its number in the plan.
};

// It belongs to one session, and may refer to the Kernel that prepared it.
struct PreparedKernel {
  std::int64_t scratch_bytes = 0;
  std::function<void(const Launch&)> launch;
};

// What a kernel asks of an operand. The runtime copies a view that offers less.
enum class Access : std::uint8_t {
  kDense,    // Row-major, without gaps.
  kRows,     // The last axis is contiguous.
  kStrided,  // Any strides, zero and negative ones too.
  kPacked,   // A constant that the kernel keeps in a form of its own; it gets no address.
};

// Immutable, and shared by all sessions of a model. It may refer to the node that it was made for.
struct Kernel {
  Access access_to(std::size_t operand) const {
    return operand < access.size() ? access[operand] : Access::kDense;
  }

  std::string name;
  bool batchable = true;       // Whether it may be launched inside Stream::batch.
  std::vector<Access> access;  // Operands beyond its end are dense.
  std::function<PreparedKernel(const Signature&)> prepare;
};

}  // namespace mxc
