#include "kernels/cuda/window/resize.h"

#include <algorithm>
#include <functional>
#include <memory>
#include <span>
#include <utility>
#include <vector>

#include "ir/ops/resize.h"
#include "ir/support/integers.h"
#include "kernels/cuda/reduction/sizes.h"
#include "kernels/cuda/window/arguments.h"
#include "kernels/cuda/window/sliding_window.h"

namespace mxc::cuda {
namespace {

bool is_nearest(const Node& node) {
  return node.get(attr::kInterpolation) == Interpolation::kNearest;
}

// A launch resamples two neighbouring axes, so an image needs one. Between two launches, blended
// values are f32.
class ResizePasses {
 public:
  ResizePasses(const Node& node, const Device& device, const Signature& signature)
      : nearest_(is_nearest(node)), dtype_(signature.result().dtype) {
    const Extents& target = signature.result().shape;
    Extents shape = signature.operand(0).shape;
    const auto taps_of = [&](std::int64_t axis) {
      return ops::resize_taps(node, axis, shape[axis], target[axis]);
    };
    const auto changes = [&](std::int64_t axis) {
      return axis < std::ssize(shape) && !taps_of(axis).is_identity(shape[axis]);
    };
    std::int64_t largest = 0;  // Of the tensors between two passes.
    for (std::int64_t axis = 0; axis < std::ssize(shape); ++axis) {
      if (!changes(axis)) {
        continue;
      }
      largest = passes_.empty() ? 0 : std::max(largest, element_count(shape));
      const auto resample = [&] {
        const ops::ResizeTaps taps = taps_of(axis);
        return add_axis(device, taps, std::exchange(shape[axis], target[axis]));
      };
      ResizeArguments pass{.outer = split_at(shape, axis).outer, .rows = resample()};
      if (changes(axis + 1)) {
        ++axis;
        pass.columns = resample();
      } else {
        pass.columns = add_unit_axis(device);
      }
      pass.inner = loop_count(split_at(shape, axis).inner, "the stride of a resized axis");
      passes_.push_back(pass);
    }
    if (passes_.empty()) {
      const ResizeAxis unit = add_unit_axis(device);
      passes_.push_back(
          {.rows = unit, .columns = unit, .inner = loop_count(element_count(shape), "the size")});
    }
    buffer_bytes_ = round_up(largest * byte_width(dtype_between()), kBufferAlignment);
  }

  std::int64_t scratch_bytes() const { return buffer_bytes_ * (passes_.size() > 2 ? 2 : 1); }

  void operator()(const Launch& launch) const {
    TypedInput from{.address = launch.operand(0), .dtype = dtype_};
    for (std::size_t i = 0; i < passes_.size(); ++i) {
      ResizeArguments arguments = passes_[i];
      arguments.x = from;
      arguments.result = {.address = launch.result(), .dtype = dtype_};
      if (i + 1 < passes_.size()) {
        arguments.result = {.address = launch.scratch + (i % 2 * buffer_bytes_),
                            .dtype = dtype_between()};
      }
      arguments.nearest = nearest_;
      stream_of(launch).launch(arguments);
      from = {.address = arguments.result.address, .dtype = arguments.result.dtype};
    }
  }

 private:
  DType dtype_between() const { return nearest_ ? dtype_ : DType::kF32; }

  ResizeAxis add_axis(const Device& device, const ops::ResizeTaps& taps, std::int64_t input) {
    constexpr std::string_view kWhat = "the length of a resized axis";
    std::vector<ResizeTap> table(taps.sources.size());
    std::ranges::transform(taps.sources, taps.weights, table.begin(),
                           [](std::int64_t source, double weight) -> ResizeTap {
                             return {.source = static_cast<int>(source),
                                     .weight = static_cast<float>(weight)};
                           });
    tables_.push_back(device.upload(std::as_bytes(std::span(table))));
    return {.taps = reinterpret_cast<const ResizeTap*>(tables_.back().get()),
            .tap_count = loop_count(taps.count, "the number of taps"),
            .input = loop_count(input, kWhat),
            .output = loop_divisor(std::ssize(table) / taps.count, kWhat)};
  }

  ResizeAxis add_unit_axis(const Device& device) {
    return add_axis(device, {.sources = {0}, .weights = {1}}, 1);
  }

  bool nearest_;
  DType dtype_;
  std::vector<ResizeArguments> passes_;
  std::vector<DeviceBytes> tables_;
  std::int64_t buffer_bytes_ = 0;
};

Refusal refusal(const Node& node) {
  const Refusal reason = is_nearest(node) ? std::nullopt : refuse_unless_float(node);
  return reason ? reason : refuse_large_grid(node);
}

Kernel make(const Node& node, const KernelContext& context) {
  return {.name = is_nearest(node) ? "nearest" : "blend",
          .prepare = [&node, device = context.device](const Signature& signature) {
            const ResizePasses passes(node, *device, signature);
            return PreparedKernel{.scratch_bytes = passes.scratch_bytes(), .launch = passes};
          }};
}

}  // namespace

const KernelFactory kResizeKernel{.refusal = refusal, .make = make};

}  // namespace mxc::cuda
