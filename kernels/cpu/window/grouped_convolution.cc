#include "kernels/cpu/window/grouped_convolution.h"

#include "ir/ops/convolution.h"
#include "kernels/cpu/matmul/operands.h"
#include "kernels/cpu/window/convolution.h"
#include "kernels/cpu/window/filters.h"
#include "kernels/cpu/window/gather.h"
#include "kernels/cpu/window/group_products.h"

namespace mxc::cpu {
namespace {

// The depth runs through [tap, channel].
GroupProducts products_of(const Node& node, const Extents& weight) {
  const std::int64_t groups = node.get(attr::kGroups);
  return {.groups = groups, .depth = split_at(weight, 0).inner, .columns = weight[0] / groups};
}

// From [filter, channel, tap].
Packing as_panels(const Simd& simd, const Node& node, const Extents& shape) {
  const GroupProducts form = products_of(node, shape);
  const auto fill = [&simd, form, channels = shape[1], taps = split_at(shape, 1).inner](
                        const void* elements, Range groups, float* packed) {
    for (std::int64_t group = groups.begin; group < groups.end; ++group) {
      for_each_block({.end = form.columns}, simd.panel_width, [&](Range filters) {
        const float* from = static_cast<const float*>(elements) +
                            (((group * form.columns) + filters.begin) * form.depth);
        float* to = packed + (group * form.group_size(simd)) + (filters.begin * form.depth);
        for (std::int64_t tap = 0; tap < taps; ++tap) {
          simd.pack_panel({.data = from + tap, .row_stride = taps, .column_stride = form.depth},
                          channels, filters.size(),
                          to + packed_size(simd, tap * channels, filters.size()));
        }
      });
    }
  };
  return {.format = fmt::format("filter panels in {} groups", form.groups),
          .size = form.size(simd),
          .parts = form.groups,
          .fill = fill};
}

class GroupedConvolution {
 public:
  GroupedConvolution(const Simd& simd, const Node& node, const Filters& filters,
                     const Signature& signature, ScratchPlan& scratch)
      : simd_(&simd),
        filters_(filters, signature, scratch),
        products_(products_of(node, signature.operand(1).shape)),
        activation_(convolution_activation(node)),
        window_(node, std::span(signature.operand(1).shape).subspan(2), signature),
        windows_(scratch.per_thread<float>(
            checked_multiply(GroupProducts::kBlockPixels, products_.depth))) {}

  void operator()(const Launch& launch) const {
    const std::int64_t channels = window_.input_channels / products_.groups;
    const auto gather = [&](Range pixels, std::int64_t group, int thread) {
      const Rows<float> windows{.data = windows_.in(launch, thread), .stride = products_.depth};
      gather_channels(window_, launch.operand<float>(0),
                      {.begin = group * channels, .end = (group + 1) * channels}, pixels, windows);
      return windows;
    };
    products_.multiply(*simd_, launch,
                       {.packed_b = filters_.data(launch),
                        .c = {.data = launch.result<float>(), .stride = window_.output_channels},
                        .rows = window_.output_pixels(),
                        .epilogue = epilogue_of(launch, window_.output_channels, activation_)},
                       gather);
  }

 private:
  const Simd* simd_;
  PreparedFilters filters_;
  GroupProducts products_;
  Activation activation_;
  WindowGeometry window_;
  ScratchArray<float> windows_;
};

}  // namespace

Kernel make_grouped_convolution(const Node& node, const KernelContext& context) {
  const Filters filters(node, context, as_panels);
  return {
      .name = "grouped_gemm",
      .access = {Access::kDense, filters.access()},
      .prepare = prepare_as<GroupedConvolution>(std::cref(context.simd), std::cref(node), filters)};
}

}  // namespace mxc::cpu
