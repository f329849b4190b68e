// What the runtime asks of a device.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>

#include "ir/module.h"
#include "runtime/kernel.h"
#include "runtime/stream.h"

namespace mxc {

class WeightCache;

// Immutable, and shared between threads.
class Backend {
 public:
  virtual ~Backend() = default;

  // For reports: "cpu (AVX2)".
  virtual std::string name() const = 0;

  // A copy of the module that means the same, in the types and ops that the kernels prefer.
  virtual Module adapt(const Module& module) const = 0;

  // Why there is no kernel for the node, or nothing if there is one. The runtime never asks about
  // constants, control flow or the ops of ir/ops/layout.h.
  virtual std::optional<std::string> refusal(const Node& node) const = 0;
  // Whether a refused primitive may run on its reference evaluator. If not, lowering it is an
  // error.
  virtual bool allows_fallback() const = 0;
  // For a node that is not refused. Weights are packed here, through `weights`.
  virtual Kernel make_kernel(const Node& node, WeightCache& weights) const = 0;
  // Copies its one operand, of any type and strides, to its result.
  virtual Kernel make_copy_kernel() const = 0;

  // Dirty memory, aligned to kBufferAlignment. Raises an Error of kind kResource if there is none.
  virtual std::shared_ptr<std::byte> allocate(std::int64_t bytes) const = 0;
  // The tensor's elements where kernels can read them, which may be where they already are.
  virtual std::shared_ptr<const std::byte> upload(const Tensor& tensor) const = 0;

  // With 0 threads, the back end takes as many as the process may use.
  virtual std::unique_ptr<Stream> open_stream(int threads) const = 0;
};

}  // namespace mxc
