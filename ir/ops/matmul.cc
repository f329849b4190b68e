#include "ir/ops/matmul.h"

#include <algorithm>

#include "ir/evaluation.h"
#include "ir/ops/layout.h"
#include "ir/support/matrix_product.h"

namespace mxc::ops {
namespace {

template <typename T>
std::span<const T> batch_of(const std::vector<T>& shape) {
  return std::span(shape).first(shape.size() - 2);
}

Types infer_matmul(Inference& in) {
  const TensorType& a = in.operand(0);
  const TensorType& b = in.operand(1);
  require(in.common_dtype() != DType::kBool, "needs numbers, but has bools");
  require(a.rank() >= 2 && b.rank() >= 2, "needs matrices, but has {} and {}", a, b);
  in.need(equal(a.dim(-1), b.dim(-2)), "as many columns on the left as rows on the right");
  Shape shape = in.broadcast(batch_of(a.shape), batch_of(b.shape));
  shape.insert(shape.end(), {a.dim(-2), b.dim(-1)});
  return {{.dtype = a.dtype, .shape = shape}};
}

template <Wide T>
std::vector<T> multiply_batches(const Tensor& a, const Tensor& b, const Extents& shape) {
  const std::span<const std::int64_t> batch = batch_of(shape);
  const ProductSize size{
      .rows = shape[batch.size()], .depth = a.shape().back(), .columns = shape.back()};
  const Extents a_strides = broadcast_strides(a.shape(), shape.size());
  const Extents b_strides = broadcast_strides(b.shape(), shape.size());
  const std::vector<T> left = a.values<T>();
  const std::vector<T> right = b.values<T>();
  std::vector<T> product(element_count(shape));
  Extents index(batch.size());
  for (std::size_t done = 0; done < product.size(); done += size.rows * size.columns) {
    multiply(left.data() + offset_of(index, a_strides), right.data() + offset_of(index, b_strides),
             product.data() + done, size);
    next_index(index, batch);
  }
  return product;
}

// A large right operand goes in bands of columns, so that it is never whole in a wide type.
template <Wide T>
Tensors multiply_bands(const Evaluation& run) {
  constexpr std::int64_t kBandElements = std::int64_t{1} << 24U;
  const Tensor& a = run.operand(0);
  const Tensor& b = run.operand(1);
  Extents shape = run.result_shape();
  if (b.size() <= kBandElements) {
    return run.result(multiply_batches<T>(a, b, shape));
  }
  const std::int64_t columns = shape.back();
  const std::int64_t width = ceil_div(columns, ceil_div(b.size(), kBandElements));
  std::vector<T> product(element_count(shape));
  Extents band_shape = b.shape();
  for (std::int64_t first = 0; first < columns; first += width) {
    const std::int64_t count = std::min(width, columns - first);
    shape.back() = band_shape.back() = count;
    const std::vector<T> band =
        multiply_batches<T>(a, b.strided_copy(band_shape, dense_strides(b.shape()), first), shape);
    for (std::int64_t row = 0; row < std::ssize(band) / count; ++row) {
      std::copy_n(band.begin() + (row * count), count, product.begin() + (row * columns) + first);
    }
  }
  return run.result(product);
}

Tensors evaluate_matmul(const Evaluation& run) {
  return is_float(run.result_dtype()) ? multiply_bands<double>(run)
                                      : multiply_bands<std::uint64_t>(run);
}

Types infer_linear(Inference& in) {
  const Shape shape = linear_shape(in);
  check_epilogue(in, shape);
  return {{.dtype = in.float_dtype(), .shape = shape}};
}

Values decompose_linear(Builder& builder, const Node& node) {
  Value* x = node.operand(kInputOperand);
  Value* weight = node.operand(kWeightOperand);
  if (node.get(attr::kTransposedWeight)) {
    weight = transpose_matrices(builder, weight);
  }
  Value* rows = x->rank() == 1 ? reshape(builder, x, with_rank(x->shape(), 2)) : x;
  Value* product = reshape(builder, matmul(builder, rows, weight), node.result()->shape());
  return {apply_epilogue(builder, node, product)};
}

}  // namespace

constexpr Op kMatmul{
    .name = "matmul", .arity = {.required = 2}, .infer = infer_matmul, .evaluate = evaluate_matmul};
constexpr Op kLinear{.name = "linear",
                     .arity = {.required = 2, .most = 4},
                     .attributes = kLinearAttributes,
                     .infer = infer_linear,
                     .decompose = decompose_linear};

Shape linear_shape(Inference& inference) {
  const TensorType& x = inference.operand(kInputOperand);
  const TensorType& weight = inference.operand(kWeightOperand);
  require(x.rank() >= 1 && weight.rank() == 2, "needs rows and a weight matrix, but has {} and {}",
          x, weight);
  const bool transposed = inference.get(attr::kTransposedWeight);
  inference.need(equal(x.dim(-1), weight.dim(transposed ? 1 : 0)),
                 "rows as long as its weight takes");
  Shape shape = x.shape;
  shape.back() = weight.dim(transposed ? 0 : 1);
  return shape;
}

Value* matmul(Builder& builder, Value* a, Value* b) { return builder.create(kMatmul, {a, b}); }

}  // namespace mxc::ops
