#include "kernels/cpu/window/gemm_convolution.h"

#include <algorithm>
#include <cmath>

#include "ir/ops/control.h"
#include "ir/ops/elementwise.h"
#include "ir/ops/joined_convolution.h"
#include "ir/ops/pooling.h"
#include "kernels/cpu/matmul/operands.h"
#include "kernels/cpu/simd/convolutions.h"
#include "kernels/cpu/window/convolution.h"
#include "kernels/cpu/window/filters.h"
#include "kernels/cpu/window/window_product.h"

namespace mxc::cpu {
namespace {

// A matrix whose depth runs through [tap, channel]. After it comes a float for each panel, which is
// 1 if the panel is finite.
struct FilterPanels {
  FilterPanels(const Simd& simd, const Extents& shape)
      : channels(shape[1]),
        taps(split_at(shape, 1).inner),
        columns(shape[0]),
        panels(ceil_div(columns, simd.panel_width)),
        matrix_size(packed_size(simd, depth(), columns)) {}

  std::int64_t depth() const { return taps * channels; }

  std::int64_t channels;
  std::int64_t taps;
  std::int64_t columns;
  std::int64_t panels;
  std::int64_t matrix_size;
};

bool is_finite(std::span<const float> values) {
  int spoiled = 0;  // A loop without an early exit is vectorised.
  for (const float value : values) {
    spoiled |= std::isfinite(value) ? 0 : 1;
  }
  return spoiled == 0;
}

// From [filter, channel, tap].
void pack_panel(const Simd& simd, const FilterPanels& form, std::int64_t panel,
                const float* elements, float* packed) {
  const std::int64_t first = panel * simd.panel_width;
  const std::int64_t width = std::min(simd.panel_width, form.columns - first);
  const float* from = elements + (first * form.depth());
  float* to = packed + (first * form.depth());
  for (std::int64_t tap = 0; tap < form.taps; ++tap) {
    simd.pack_panel({.data = from + tap, .row_stride = form.taps, .column_stride = form.depth()},
                    form.channels, width, to + packed_size(simd, tap * form.channels, width));
  }
  packed[form.matrix_size + panel] = is_finite({from, from + (width * form.depth())}) ? 1 : 0;
}

Packing as_panels(const Simd& simd, const Node& node, const Extents& shape) {
  const FilterPanels form(simd, shape);
  return {.format = "filter panels",
          .size = checked_add(form.matrix_size, form.panels),
          .parts = form.panels,
          .fill =
              [&simd, form](const void* elements, Range parts, float* packed) {
                for (std::int64_t panel = parts.begin; panel < parts.end; ++panel) {
                  pack_panel(simd, form, panel, static_cast<const float*>(elements), packed);
                }
              },
          .on_demand = may_use_winograd(node)};
}

WindowProduct windows_of(const Simd& simd, const Node& node, const Signature& signature,
                         ScratchPlan& scratch) {
  const WindowGeometry window(node, std::span(signature.operand(1).shape).subspan(2), signature);
  return {
      simd, window, signature.threads, scratch,
      node.is(ops::kJoinedConv) ? image_parts(node, window, signature) : std::vector<ImagePart>()};
}

class GemmConvolution {
 public:
  GemmConvolution(const Simd& simd, const Node& node, const Filters& filters,
                  const Signature& signature, ScratchPlan& scratch)
      : filters_(filters, signature, scratch),
        form_(simd, signature.operand(1).shape),
        activation_(convolution_activation(node)),
        skips_zeros_(skips_zeros(simd, node)),
        product_(windows_of(simd, node, signature, scratch)) {}

  void operator()(const Launch& launch) const {
    const float* packed = filters_.data(launch);
    // Zero times an infinite weight is a NaN.
    const bool finite = std::ranges::all_of(std::span(packed + form_.matrix_size, form_.panels),
                                            [](float flag) { return flag == 1; });
    product_.multiply(launch,
                      {.a = {.data = launch.operand<float>(0), .stride = form_.channels},
                       .packed_b = packed,
                       .c = {.data = launch.result<float>(), .stride = form_.columns},
                       .rows = product_.window().output_pixels(),
                       .depth = form_.depth(),
                       .columns = form_.columns,
                       .epilogue = epilogue_of(launch, form_.columns, activation_),
                       .skips_zeros = skips_zeros_ && finite},
                      0);
  }

 private:
  PreparedFilters filters_;
  FilterPanels form_;
  Activation activation_;
  bool skips_zeros_;
  WindowProduct product_;
};

// Whether a relu, or a clip, is likely to have left many zeros.
bool is_rectified(const Value* value) {
  const auto rectifies = [](const Node& node) { return node.is_any({&ops::kRelu, &ops::kMax}); };
  const Node* node = value->producer();
  while (node != nullptr &&
         (node->op().traits.moves_data || node->is_any({&ops::kMin, &ops::kPool, &ops::kResize}))) {
    node = node->operand(0)->producer();
  }
  if (node == nullptr) {
    return false;
  }
  if (find(node->attributes(), attr::kActivation) != nullptr) {
    return node->get(attr::kActivation) == Activation::kRelu;
  }
  return node->is(ops::kFused) ? std::ranges::any_of(node->region(0), rectifies) : rectifies(*node);
}

}  // namespace

bool skips_zeros(const Simd& simd, const Node& node) {
  return is_rectified(node.operand(ops::kInputOperand)) &&
         proved(at_least(node.result()->dim(-1), simd.convolutions->stripe_width));
}

Kernel make_gemm_convolution(const Node& node, const KernelContext& context) {
  const Filters filters(node, context, as_panels);
  return {
      .name = skips_zeros(context.simd, node) ? "gemm_sparse" : "gemm",
      .access = {Access::kDense, filters.access()},
      .prepare = prepare_as<GemmConvolution>(std::cref(context.simd), std::cref(node), filters)};
}

}  // namespace mxc::cpu
