#include "kernels/cpu/narrow/narrow_rows.h"

#include <vector>

#include "ir/ops/normalization.h"
#include "kernels/cpu/narrow/narrow_results.h"
#include "kernels/cpu/narrow/quantize_dynamic.h"
#include "kernels/cpu/support/scratch.h"
#include "kernels/cpu/support/strided_reader.h"
#include "kernels/cpu/system/parallel.h"

namespace mxc::cpu {
namespace {

// The first so many operands have the result's shape, and may have gaps between their rows.
std::size_t count_row_operands(const Node& node) { return node.is(kNarrowingSiluGate) ? 2 : 1; }

class NarrowRows {
 public:
  NarrowRows(const Simd& simd, const Node& node, const Signature& signature, ScratchPlan& scratch)
      : simd_(&simd),
        op_(&node.op()),
        results_(node, signature),
        length_(signature.result().shape.back()),
        rows_(signature.result().size() / length_),
        buffer_(scratch.per_thread<float>(length_)) {
    for (std::size_t i = 0; i < count_row_operands(node); ++i) {
      row_starts_.emplace_back(axes_of(signature.operand(i), 0, signature.result().rank() - 1));
    }
    if (node.is_any({&kNarrowingLayerNorm, &kNarrowingRmsNorm})) {
      epsilon_ = static_cast<float>(node.get(attr::kEpsilon));
    }
  }

  void operator()(const Launch& launch) const {
    const Rows<float> kept = results_.floats(launch);
    const Narrowing narrowing = results_.narrowing(launch);
    parallel_for(launch, rows_, length_, [&](Range rows, int thread) {
      float* buffer = buffer_.in(launch, thread);
      for (std::int64_t row = rows.begin; row < rows.end; ++row) {
        const float* x = produce(launch, row, kept.data != nullptr ? kept.row(row) : buffer);
        if (results_.form() != NarrowForm::kU8ByRow) {
          simd_->conversions.narrow_rows({.data = x}, 1, length_, narrowing.from(row, 0));
          continue;
        }
        if (narrowing.factors != nullptr) {
          simd_->maps.mul(buffer, x, narrowing.factors, nullptr, length_);
          x = buffer;
        }
        quantize_row(*simd_, launch, row, {x, static_cast<std::size_t>(length_)});
      }
    });
  }

 private:
  // The producer's row, which is in `to` unless it is the operand's.
  const float* produce(const Launch& launch, std::int64_t row, float* to) const {
    const auto operand = [&](std::size_t index) {
      return launch.operand<float>(index) + row_starts_[index].offset_of(row);
    };
    if (op_ == &kNarrow) {
      return operand(0);
    }
    if (op_ == &kNarrowingSiluGate) {
      simd_->maps.silu_gate(to, operand(0), operand(1), nullptr, length_);
      return to;
    }
    const Rows<const float> residual{.data = launch.operand<float>(ops::kNormResidualOperand),
                                     .stride = length_};
    simd_->normalize({.x = operand(0),
                      .scale = launch.operand<float>(ops::kNormScaleOperand),
                      .shift = launch.operand<float>(ops::kNormShiftOperand),
                      .residual = residual.from(row, 0).data,
                      .result = to,
                      .length = length_,
                      .epsilon = epsilon_,
                      .subtract_mean = op_ == &kNarrowingLayerNorm});
    return to;
  }

  const Simd* simd_;
  const Op* op_;
  NarrowResults results_;
  std::int64_t length_;
  std::int64_t rows_;
  ScratchArray<float> buffer_;
  std::vector<StridedReader> row_starts_;
  float epsilon_ = 0;
};

Kernel make(const Node& node, const KernelContext& context) {
  return {.name = "rows",
          .access = std::vector(count_row_operands(node), Access::kRows),
          .prepare = prepare_as<NarrowRows>(std::cref(context.simd), std::cref(node))};
}

}  // namespace

const KernelFactory kNarrowRowsKernel{.refusal = never_refuse, .make = make};

}  // namespace mxc::cpu
