// A constant operand in the form that a kernel reads, made when the kernel first asks for it.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>

#include "kernels/cpu/factory.h"
#include "kernels/cpu/support/range.h"

namespace mxc::cpu {

struct Packing {
  std::string format;      // Names what `fill` does.
  std::int64_t size = 0;   // In floats.
  std::int64_t parts = 1;  // Pieces of about equal size, such as panels.
  // Writes these parts. It runs on several threads at once, long after the kernel was made, so it
  // owns what it captures. Both addresses are those of the whole.
  std::function<void(const void* elements, Range parts, float* packed)> fill;
  // For one of several forms, chosen by the shape: Session::pack_weights leaves it alone.
  bool on_demand = false;
};

// Copies share the packed form.
class PackedConstant {
 public:
  PackedConstant(const KernelContext& context, const Constant& weight, const Packing& packing);

  // The first call packs, on the launch's threads, so none may come from inside a parallel_for.
  const float* data(const Launch& launch) const {
    return reinterpret_cast<const float*>(weight_->packed(launch.stream));
  }

  // For a kernel that can also work from the elements as they are stored. It gets them at the first
  // use of a large weight, whose packed form costs more to fault in than to use, and releases their
  // pages afterwards.
  std::optional<Tensor> elements_at_first_use() const;

 private:
  std::shared_ptr<LazyWeight> weight_;
};

}  // namespace mxc::cpu
