// The vector routines, as one table of functions for each instruction set.
//
// They are written once, in the -inl.h files beside this one. Each runs on one thread, and reads
// and writes nothing beyond the elements that it is given.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <span>
#include <string>

#include "ir/ops/activation.h"

namespace mxc::cpu {

// result[i] = f(a[i], b[i], c[i]), with as many operands as f has. The result may be an operand.
using MapFunction = void (*)(void* result, const void* a, const void* b, const void* c,
                             std::int64_t count);

// On f32.
struct FloatMaps {
  MapFunction add, sub, mul, div, min, max, sqrt, exp, sin, cos, tanh, erf, sigmoid;
  MapFunction relu, gelu, gelu_tanh, silu, silu_gate;
};

// The least and the greatest of some floats and 0. Both are NaN if one of the floats is.
struct Extremes {
  float low = 0;
  float high = 0;
};

// A matrix whose rows are contiguous.
template <typename T>
struct Rows {
  operator Rows<const T>() const { return {.data = data, .stride = stride}; }

  T* row(std::int64_t index) const { return data + (index * stride); }
  // The part from this row and column on. An absent matrix stays absent.
  Rows from(std::int64_t first_row, std::int64_t first_column) const {
    return {.data = data ? row(first_row) + first_column : nullptr, .stride = stride};
  }

  T* data = nullptr;
  std::int64_t stride = 0;
};

// Where floats go, in a type that a product takes as its left operand. A bf16 is x rounded, and an
// i8 or u8 is quantize(x · factor, scale, zero point).
struct Narrowing {
  bool present() const { return bytes.data != nullptr; }
  Narrowing from(std::int64_t row, std::int64_t column) const {
    Narrowing part = *this;
    part.bytes = bytes.from(row, dtype == DType::kBF16 ? 2 * column : column);
    part.factors = factors != nullptr ? factors + column : nullptr;
    return part;
  }

  Rows<std::byte> bytes;
  const float* factors = nullptr;  // One for each column, or null.
  float scale = 1;
  std::int16_t zero_point = 0;
  DType dtype = DType::kU8;
};

// From and to f32.
struct Conversions {
  MapFunction from_f16, from_bf16, to_f16, to_bf16;
  // `quantize`, without and with a zero point.
  std::array<MapFunction, 2> quantize_u8, quantize_i8;
  void (*narrow_rows)(Rows<const float> from, std::int64_t rows, std::int64_t columns,
                      const Narrowing& to);
  Extremes (*extremes)(std::span<const float> x);
};

// softmax(select(mask, x, masked_score) + bias). The result may be x.
struct SoftmaxRow {
  const float* x = nullptr;
  float* result = nullptr;
  std::int64_t length = 0;
  const std::uint8_t* mask = nullptr;
  float masked_score = 0;
  const float* bias = nullptr;
  bool nan_to_zero = false;
};

// See ir/ops/normalization.h. Absent operands are null.
struct NormRow {
  const float* x = nullptr;
  const float* scale = nullptr;
  const float* shift = nullptr;
  const float* residual = nullptr;
  float* result = nullptr;
  std::int64_t length = 0;
  float epsilon = 0;
  bool subtract_mean = true;
};

// All four are dense, with `rows` rows of an even `length`.
struct RopeRows {
  const float* x = nullptr;
  const float* cos = nullptr;
  const float* sin = nullptr;
  float* result = nullptr;
  std::int64_t rows = 0;
  std::int64_t length = 0;
};

// x becomes activation(x + bias + residual). Absent parts are null.
struct Epilogue {
  Epilogue from(std::int64_t row, std::int64_t column) const {
    return {.bias = bias != nullptr ? bias + column : nullptr,
            .residual = residual.from(row, column),
            .activation = activation};
  }

  const float* bias = nullptr;
  Rows<const float> residual;
  Activation activation = Activation::kNone;
};

// The operands of a product are made of 32-bit words, which travel as floats whatever they hold.
// This says what they hold, and so what a word of A times a word of B adds to a sum.
enum class Arithmetic : std::uint8_t {
  kFloat,
  kShortPairs,   // Two i16 each, summed in an i32.
  kByteQuads,    // Four u8 of A and four i8 of B, summed in an i32.
  kBFloatPairs,  // Two bf16 each, summed in an f32.
};

constexpr bool has_integer_sums(Arithmetic arithmetic) {
  return arithmetic == Arithmetic::kShortPairs || arithmetic == Arithmetic::kByteQuads;
}

// An integer sum stands for (sum - row zero point · column sum) · row scale · column scale. Only
// kByteQuads has the correction. Arrays along the columns are padded to whole vectors.
struct Scaling {
  Scaling from(std::int64_t row, std::int64_t column) const {
    return {.row_scales = row_scales.from(row, 0),
            .row_zero_points = row_zero_points.from(row, 0),
            .column_scales = column_scales != nullptr ? column_scales + column : nullptr,
            .column_sums = column_sums != nullptr ? column_sums + column : nullptr};
  }

  Rows<const float> row_scales;
  Rows<const std::uint8_t> row_zero_points;
  const float* column_scales = nullptr;
  const std::int32_t* column_sums = nullptr;
};

// c[rows, columns] = epilogue(a[rows, depth] · panel[depth, columns]). The residual may be c.
// There is at least one row. A panel has at most Simd::panel_width columns, and rows that are
// padded to whole vectors. One row may meet many panels, stored in order. The result is narrowed
// too if that is asked for, and then `c` may be absent.
struct PanelProduct {
  Rows<const float> a;
  const float* panel = nullptr;
  Rows<float> c;
  std::int64_t rows = 0;
  std::int64_t depth = 0;
  std::int64_t columns = 0;
  Scaling scaling;
  Epilogue epilogue;
  Narrowing narrowing;
  // Brought into the cache bit by bit, behind the arithmetic.
  std::span<const float> upcoming;
};

// The element in row k and column n is data[k · row_stride + n · column_stride].
struct StridedMatrix {
  const float* data = nullptr;
  std::int64_t row_stride = 0;
  std::int64_t column_stride = 0;
};

struct ConvolutionRoutines;

struct Simd {
  using PanelMultiplier = void (*)(const PanelProduct& product);
  // Null for kByteQuads or kBFloatPairs if the CPU lacks the instruction.
  PanelMultiplier multiplier(Arithmetic arithmetic) const {
    return panel_multipliers[static_cast<std::size_t>(arithmetic)];
  }

  std::string name;
  std::int64_t lanes;        // Floats in a vector.
  std::int64_t tile_rows;    // The register tile of a product is tile_rows × panel_width.
  std::int64_t panel_width;  // A multiple of `lanes`.

  FloatMaps maps;
  Conversions conversions;
  // Each element of `to` is combined with that of `from`.
  using RowCombiner = void (*)(Rows<const float> from, Rows<float> to, std::int64_t rows,
                               std::int64_t columns);
  RowCombiner add_into_rows;
  RowCombiner max_into_rows;
  // `from` has these rows and columns, and `to` the reverse.
  void (*transpose)(Rows<const float> from, Rows<float> to, std::int64_t rows,
                    std::int64_t columns);
  void (*softmax)(const SoftmaxRow& row);
  void (*normalize)(const NormRow& row);
  void (*rope)(const RopeRows& rows);

  void (*pack_panel)(StridedMatrix from, std::int64_t depth, std::int64_t columns, float* panel);
  std::array<PanelMultiplier, 4> panel_multipliers;
  // `from` may be `to`.
  void (*finish)(Rows<const float> from, Rows<float> to, std::int64_t rows, std::int64_t columns,
                 const Epilogue& epilogue);

  const ConvolutionRoutines* convolutions;  // See convolutions.h.
};

// The tables that this CPU can run, best first. There is at least one.
std::span<const Simd> supported_simd();

}  // namespace mxc::cpu
