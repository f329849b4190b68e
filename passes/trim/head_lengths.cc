#include "passes/trim/head_lengths.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <vector>

#include "ir/folding.h"
#include "ir/ops/layout.h"
#include "ir/ops/matmul.h"
#include "ir/ops/normalization.h"
#include "ir/support/matrix_product.h"
#include "passes/precision/weights.h"

namespace mxc {
namespace {

using Numbers = std::vector<double>;

// The elements of an optional vector operand; nothing if it is computed.
std::optional<Numbers> numbers_of(const Value* operand, std::int64_t size, double absent) {
  if (operand == nullptr) {
    return Numbers(size, absent);
  }
  const Constant* constant = constant_of(operand);
  return constant != nullptr ? std::optional(constant->load().values<double>()) : std::nullopt;
}

double length_of(const Numbers& numbers) {
  return std::sqrt(std::inner_product(numbers.begin(), numbers.end(), numbers.begin(), 0.0));
}

// At least the largest singular value of the matrix A: with G = AᵀA, its 4th power is at most the
// Frobenius norm of G².
double largest_stretch(const Numbers& matrix, std::int64_t rows, std::int64_t columns) {
  Numbers transposed(matrix.size());
  for (std::int64_t i = 0; i < rows * columns; ++i) {
    transposed[(i % columns * rows) + (i / columns)] = matrix[i];
  }
  Numbers gram(columns * columns);
  Numbers square(gram.size());
  multiply(transposed.data(), matrix.data(), gram.data(),
           {.rows = columns, .depth = rows, .columns = columns});
  multiply(gram.data(), gram.data(), square.data(),
           {.rows = columns, .depth = columns, .columns = columns});
  return std::pow(length_of(square), 0.25);
}

// Leaving rows out does not lengthen the others.
const Node* norm_before(const Node& linear) {
  const Node* node = linear.operand(ops::kInputOperand)->producer();
  if (node != nullptr && node->is(ops::kSlice) &&
      node->get(attr::kAxis) + 1 < node->result()->rank()) {
    node = node->operand(0)->producer();
  }
  return node != nullptr && node->is_any({&ops::kLayerNorm, &ops::kRmsNorm}) ? node : nullptr;
}

// A normalised row is scale · u + shift, with ‖u‖ ≤ √width. So with W for a head's columns,
//   ‖head‖ ≤ √width · largest stretch of (scale · W) + ‖shift · W + bias‖
std::optional<double> longest_in(const Node& linear, std::int64_t first, std::int64_t heads,
                                 std::int64_t depth) {
  const Node* norm = norm_before(linear);
  const Constant* weight = constant_of(linear.operand(ops::kWeightOperand));
  if (norm == nullptr || weight == nullptr || linear.operand(ops::kResidualOperand) != nullptr ||
      linear.get(attr::kActivation) != Activation::kNone) {
    return std::nullopt;
  }
  const WeightLayout layout = WeightLayout::of(linear);
  const std::int64_t width = layout.channels;
  const auto scale = numbers_of(norm->operand(ops::kNormScaleOperand), width, 1);
  const auto shift = numbers_of(norm->operand(ops::kNormShiftOperand), width, 0);
  const auto bias = numbers_of(linear.operand(ops::kBiasOperand), layout.outputs, 0);
  if (!scale || !shift || !bias) {
    return std::nullopt;
  }
  const Tensor elements = weight->load();
  double longest = 0;
  for (std::int64_t start = first; start < first + (heads * depth); start += depth) {
    Numbers scaled(width * depth);
    Numbers offset(bias->begin() + start, bias->begin() + start + depth);
    for (std::int64_t channel = 0; channel < width; ++channel) {
      for (std::int64_t i = 0; i < depth; ++i) {
        const double w = floats(elements)[layout.offset(start + i, channel, 0)];
        scaled[(channel * depth) + i] = (*scale)[channel] * w;
        offset[i] += (*shift)[channel] * w;
      }
    }
    const double length =
        (std::sqrt(static_cast<double>(width)) * largest_stretch(scaled, width, depth)) +
        length_of(offset);
    if (!std::isfinite(length)) {
      return std::nullopt;
    }
    longest = std::max(longest, length);
  }
  elements.release_pages();
  return longest;
}

}  // namespace

std::optional<double> longest_head(const Value& heads) {
  const Node* reshape = heads.defined_by(ops::kReshape);
  if (reshape == nullptr || heads.dtype() != DType::kF32 || !heads.dim(2).is_constant() ||
      !heads.dim(3).is_constant()) {
    return std::nullopt;
  }
  const Value* columns = reshape->operand(0);
  if (columns->rank() == 0 || columns->dim(-1) != heads.dim(2) * heads.dim(3)) {
    return std::nullopt;
  }
  std::int64_t first = 0;
  if (const Node* slice = columns->defined_by(ops::kSlice)) {
    if (slice->get(attr::kAxis) + 1 != columns->rank() || slice->get(attr::kStep) != 1 ||
        !slice->get(attr::kStart).is_constant()) {
      return std::nullopt;
    }
    first = slice->get(attr::kStart).value();
    columns = slice->operand(0);
  }
  const Node* linear = columns->defined_by(ops::kLinear);
  return linear != nullptr ? longest_in(*linear, first, heads.dim(2).value(), heads.dim(3).value())
                           : std::nullopt;
}

}  // namespace mxc
