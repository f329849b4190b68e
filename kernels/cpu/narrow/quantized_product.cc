#include "kernels/cpu/narrow/quantized_product.h"

#include <algorithm>
#include <bit>
#include <functional>
#include <limits>
#include <numeric>
#include <utility>
#include <vector>

#include "ir/folding.h"
#include "ir/ops/quantization.h"
#include "kernels/cpu/matmul/packed_constant.h"
#include "kernels/cpu/narrow/byte_words.h"
#include "kernels/cpu/narrow/word_product.h"

namespace mxc::cpu {
namespace {

// So many products of two differences of bytes fit in an i32.
constexpr std::int64_t kMostTerms = std::numeric_limits<std::int32_t>::max() / (255 * 255);

const Constant& constant_operand(const Node& node, std::size_t index) {
  return *constant_of(node.operand(index));
}

// A scalar or a vector of the weight's parameters, with one element for each column.
Tensor by_column(const Node& node, std::size_t index, DType dtype) {
  const Extents shape{node.results().front()->dim(-1).value()};
  const Tensor given =
      node.operand(index) != nullptr ? constant_operand(node, index).load() : Tensor(dtype, {});
  return given.broadcast_to(shape);
}

using Bytes = std::vector<std::uint8_t>;

// As unsigned bytes.
Bytes weight_zero_points(const Node& node) {
  const DType dtype = node.operand(ops::kWeightOperand)->dtype();
  const Tensor stored = by_column(node, ops::kWeightZeroPointOperand, dtype);
  Bytes zero_points(stored.size());
  std::ranges::transform(stored.bytes(), zero_points.begin(), [&](std::byte byte) {
    return std::to_integer<std::uint8_t>(byte) ^ flip_to_unsigned(dtype);
  });
  return zero_points;
}

Arithmetic choose_arithmetic(const Bytes& zero_points, const Simd& simd) {
  const bool symmetric = std::ranges::count(zero_points, kTopBit) == std::ssize(zero_points);
  return symmetric && simd.multiplier(Arithmetic::kByteQuads) != nullptr ? Arithmetic::kByteQuads
                                                                         : Arithmetic::kShortPairs;
}

// All panels are followed by each column's sum of differences from its zero point.
void pack_panels(const Simd& simd, const WordMatrix& matrix, const Bytes& zero_points,
                 const void* elements, Range panels, float* packed) {
  const std::uint8_t flip = flip_to_unsigned(matrix.layout.dtype);
  const std::int64_t first = panels.begin * simd.panel_width;
  const std::int64_t end =
      std::min(panels.end * simd.panel_width, round_up(matrix.columns, simd.lanes));
  std::vector<std::int32_t> sums(end - first);
  const auto encode = [&](std::int64_t column, const void* channels, float* words) {
    const std::span bytes(static_cast<const std::uint8_t*>(channels), matrix.channels);
    if (matrix.arithmetic == Arithmetic::kShortPairs) {
      write_short_pairs(bytes, flip, zero_points[column], words);
      return;
    }
    write_byte_quads(bytes, flip ^ kTopBit, words);
    const auto* centred = reinterpret_cast<const std::int8_t*>(words);
    sums[column - first] = std::accumulate(centred, centred + bytes.size(), sums[column - first]);
  };
  matrix.pack(simd, elements, panels, packed, encode);
  float* all_sums = packed + packed_size(simd, matrix.depth(), matrix.columns);
  std::ranges::copy(std::as_bytes(std::span(sums)), reinterpret_cast<std::byte*>(all_sums + first));
}

struct QuantizedWeight {
  static QuantizedWeight of(const Node& node, const KernelContext& context) {
    const Simd& simd = context.simd;
    const Constant& weight = constant_operand(node, ops::kWeightOperand);
    const Bytes zero_points = weight_zero_points(node);
    const WordMatrix matrix(node, weight, choose_arithmetic(zero_points, simd));
    std::vector<float> scales(round_up(matrix.columns, simd.lanes));
    std::ranges::copy(by_column(node, ops::kWeightScaleOperand, DType::kF32).bytes(),
                      reinterpret_cast<std::byte*>(scales.data()));
    const Packing packing{
        .format = matrix.format() + std::string(zero_points.begin(), zero_points.end()),
        .size = packed_size(simd, matrix.depth() + 1, matrix.columns),
        .parts = ceil_div(matrix.columns, simd.panel_width),
        .fill = std::bind_front(pack_panels, std::cref(simd), matrix, zero_points)};
    return {.matrix = matrix, .scales = std::move(scales), .packed = {context, weight, packing}};
  }

  WordMatrix matrix;
  std::vector<float> scales;
  PackedConstant packed;
};

class QuantizedProduct {
 public:
  QuantizedProduct(const Simd& simd, const Node& node, const QuantizedWeight& weight,
                   const Signature& signature, ScratchPlan& scratch)
      : weight_(&weight),
        product_(simd, node, weight.matrix, signature, scratch),
        panel_floats_(packed_size(simd, weight.matrix.depth(), weight.matrix.columns)),
        flip_(flip_to_unsigned(signature.operand(0).dtype)),
        scale_stride_(row_stride(signature, ops::kInputScaleOperand)),
        zero_point_stride_(row_stride(signature, ops::kInputZeroPointOperand)),
        zero_points_(scratch.shared<std::uint8_t>(zero_point_count())) {}

  void operator()(const Launch& launch) const {
    const WordMatrix& matrix = weight_->matrix;
    const bool in_quads = matrix.arithmetic == Arithmetic::kByteQuads;
    const float* packed = weight_->packed.data(launch);
    const Rows<const std::uint8_t> zero_points = unsigned_zero_points(launch);
    const Scaling scaling{
        .row_scales = {.data = launch.operand<float>(ops::kInputScaleOperand),
                       .stride = scale_stride_},
        .row_zero_points = zero_points,
        .column_scales = weight_->scales.data(),
        .column_sums = reinterpret_cast<const std::int32_t*>(packed + panel_floats_)};
    const auto padding = std::bit_cast<float>(in_quads ? 0x01010101U * *zero_points.data : 0);
    const auto encode = [&](std::int64_t row, float* words) {
      const std::span bytes(launch.operand<std::uint8_t>(0) + (row * matrix.channels),
                            matrix.channels);
      if (in_quads) {
        write_byte_quads(bytes, flip_, words);
      } else {
        write_short_pairs(bytes, flip_, *zero_points.row(row), words);
      }
    };
    product_.multiply(launch, {.packed_weight = packed, .scaling = scaling, .padding = padding},
                      encode);
  }

 private:
  static std::int64_t row_stride(const Signature& signature, std::size_t operand) {
    return signature.has(operand) && signature.operand(operand).size() > 1 ? 1 : 0;
  }

  std::int64_t zero_point_count() const {
    return zero_point_stride_ > 0 ? product_.input_rows() : 1;
  }

  Rows<const std::uint8_t> unsigned_zero_points(const Launch& launch) const {
    const auto* given = launch.operand<std::uint8_t>(ops::kInputZeroPointOperand);
    if (given != nullptr && flip_ == 0) {
      return {.data = given, .stride = zero_point_stride_};
    }
    std::uint8_t* flipped = zero_points_.in(launch);
    for (std::int64_t row = 0; row < zero_point_count(); ++row) {
      flipped[row] = (given != nullptr ? given[row] : 0) ^ flip_;
    }
    return {.data = flipped, .stride = zero_point_stride_};
  }

  const QuantizedWeight* weight_;
  WordProduct product_;
  std::int64_t panel_floats_;
  std::uint8_t flip_;
  std::int64_t scale_stride_;
  std::int64_t zero_point_stride_;
  ScratchArray<std::uint8_t> zero_points_;
};

Refusal refusal(const Node& node) {
  for (const std::size_t index :
       {ops::kWeightOperand, ops::kWeightScaleOperand, ops::kWeightZeroPointOperand}) {
    if (node.operand(index) != nullptr && constant_of(node.operand(index)) == nullptr) {
      return "its weight is no constant";
    }
  }
  const bool convolves = node.is(ops::kQuantizedConv);
  if (convolves && (node.get(attr::kGroups) > 1 || node.get(attr::kTransposed))) {
    return "it is grouped or transposed";
  }
  const WordMatrix matrix(node, constant_operand(node, ops::kWeightOperand),
                          Arithmetic::kShortPairs);
  if (matrix.taps * matrix.channels > kMostTerms) {
    return "its sums may overflow 32 bits";
  }
  return convolves ? refuse_unless_f32_image(node) : refuse_unless_f32(node);
}

Kernel make(const Node& node, const KernelContext& context) {
  const QuantizedWeight weight = QuantizedWeight::of(node, context);
  std::vector access(ops::kWeightZeroPointOperand + 1, Access::kDense);
  access[ops::kWeightOperand] = Access::kPacked;
  access[ops::kWeightScaleOperand] = Access::kPacked;
  access[ops::kWeightZeroPointOperand] = Access::kPacked;
  return {
      .name = weight.matrix.arithmetic == Arithmetic::kByteQuads ? "gemm_u8i8" : "gemm_i16",
      .access = access,
      .prepare = prepare_as<QuantizedProduct>(std::cref(context.simd), std::cref(node), weight)};
}

}  // namespace

const KernelFactory kQuantizedProductKernel{.refusal = refusal, .make = make};
const KernelFactory kNarrowingQuantizedProductKernel{.refusal = never_refuse, .make = make};

}  // namespace mxc::cpu
