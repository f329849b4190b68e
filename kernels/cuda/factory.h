// What each family of kernels gives the back end.
#pragma once

#include <cstddef>
#include <functional>
#include <memory>
#include <optional>
#include <string>

#include "ir/graph.h"
#include "kernels/cuda/backend.h"
#include "kernels/cuda/device.h"
#include "runtime/kernel.h"
#include "runtime/weight_cache.h"

namespace mxc::cuda {

using Refusal = std::optional<std::string>;
using DeviceBytes = std::shared_ptr<const std::byte>;

struct KernelContext {
  // The weight in a form of the kernel's own, which `arrange` makes on the host. It is uploaded
  // once a model for each `format`. Null, and nothing is read, if there is no device.
  DeviceBytes pack(const Constant& weight, const std::string& format,
                   const std::function<Tensor(const Tensor&)>& arrange) const;

  // Null when only the plan is wanted; kernels are then never prepared.
  std::shared_ptr<const Device> device;
  BackendOptions options;
  WeightCache& weights;
};

struct KernelFactory {
  Refusal (*refusal)(const Node& node);
  Kernel (*make)(const Node& node, const KernelContext& context);
};

inline DeviceStream& stream_of(const Launch& launch) {
  return static_cast<DeviceStream&>(launch.stream);
}

inline FaultSite fault_site(const Launch& launch) {
  return stream_of(launch).fault_site(launch.step);
}

// The common answers.
Refusal never_refuse(const Node& node);
// Unless the result is f16, bf16 or f32.
Refusal refuse_unless_float(const Node& node);

}  // namespace mxc::cuda
