#include "kernels/cuda/matmul/matmul.h"

#include <algorithm>
#include <utility>
#include <vector>

#include "ir/ops/matmul.h"
#include "kernels/cuda/matmul/arguments.h"
#include "runtime/view.h"

namespace mxc::cuda {
namespace {

constexpr std::int64_t kMostAxes = ProductArguments::kMostBatchAxes + 2;

Refusal refuse_product(const Node& node) {
  if (node.is(ops::kLinear) && node.get(attr::kActivation) != Activation::kNone) {
    return "it has an activation";
  }
  if (node.result()->rank() > kMostAxes) {
    return fmt::format("it has more than {} axes", kMostAxes);
  }
  return std::nullopt;
}

// The view that the runtime will make of the value, unless it has copied it for another node.
View expected_view(const Value* value) {
  const Node* producer = value->producer();
  const std::optional<View> view = producer != nullptr && is_view(*producer)
                                       ? apply_view(*producer, expected_view(producer->operand(0)))
                                       : std::nullopt;
  return view.value_or(View::dense(0, value->type()));
}

// Any strides give the right result, but cuBLASLt wants contiguous rows or columns, apart and in
// order. A copy costs less than doing without it.
Access access_to_factor(const Value* factor) {
  if (factor->rank() < 2) {
    return Access::kDense;
  }
  const View view = expected_view(factor);
  const auto lies_along = [&](std::int64_t inner, std::int64_t outer) {
    return (view.strides[inner] == 1 || factor->dim(inner) == 1) &&
           (factor->dim(outer) == 1 || !proved(at_most(view.strides[outer], 0)));
  };
  const std::int64_t last = factor->rank() - 1;
  return lies_along(last, last - 1) || lies_along(last - 1, last) ? Access::kStrided
                                                                  : Access::kDense;
}

// Counting from the last axis, which is 0. An axis that is missing or broadcast has the stride 0.
std::int64_t stride_from_end(const Layout& layout, std::int64_t place) {
  const std::int64_t axis = layout.rank() - 1 - place;
  return axis >= 0 && layout.shape[axis] != 1 ? layout.strides[axis] : 0;
}

// The axes before the last two, from the innermost on. Those of length 1 are left out, and
// neighbours that step through both factors as one are merged.
std::vector<ProductBatchAxis> batch_axes(const Layout& left, const Layout& right,
                                         const Layout& result) {
  std::vector<ProductBatchAxis> axes;
  for (std::int64_t place = 2; place < result.rank(); ++place) {
    const ProductBatchAxis axis{.length = result.shape[result.rank() - 1 - place],
                                .left_stride = stride_from_end(left, place),
                                .right_stride = stride_from_end(right, place),
                                .result_stride = stride_from_end(result, place)};
    if (!axes.empty() && axis.left_stride == axes.back().left_stride * axes.back().length &&
        axis.right_stride == axes.back().right_stride * axes.back().length) {
      axes.back().length *= axis.length;
    } else if (axis.length != 1) {
      axes.push_back(axis);
    }
  }
  return axes;
}

// Matrices that share their right factor are one tall matrix, if their rows are evenly spaced.
void stack_rows(ProductArguments& product, std::vector<ProductBatchAxis>& axes) {
  if (axes.empty() || axes.front().right_stride != 0) {
    return;
  }
  const ProductBatchAxis& axis = axes.front();
  const std::int64_t row_stride = product.rows == 1 ? axis.left_stride : product.left.row_stride;
  if (axis.left_stride == product.rows * row_stride) {
    product.rows *= axis.length;
    product.left.row_stride = row_stride;
    axes.erase(axes.begin());
  }
}

ProductFactor factor_of(const Layout& layout) {
  return {.row_stride = stride_from_end(layout, 1), .column_stride = stride_from_end(layout, 0)};
}

ProductArguments describe_product(const Signature& signature, bool transposed_right, bool tf32) {
  const Layout& left = signature.operand(ops::kInputOperand);
  const Layout& right = signature.operand(ops::kWeightOperand);
  const Layout& result = signature.result();
  ProductArguments product{.dtype = result.dtype,
                           .tf32 = tf32,
                           .rows = result.rank() > 1 ? result.shape[result.rank() - 2] : 1,
                           .depth = left.shape.back(),
                           .columns = result.shape.back(),
                           .left = factor_of(left),
                           .right = factor_of(right)};
  if (transposed_right) {
    std::swap(product.right.row_stride, product.right.column_stride);
  }
  std::vector<ProductBatchAxis> axes = batch_axes(left, right, result);
  stack_rows(product, axes);
  product.batch_rank = static_cast<int>(axes.size());
  std::ranges::copy(axes, product.batch.begin());
  return product;
}

Kernel make_product(const Node& node, const KernelContext& context) {
  const bool transposed = node.is(ops::kLinear) && node.get(attr::kTransposedWeight);
  const bool tf32 = context.options.tf32 && node.result()->dtype() == DType::kF32;
  const auto prepare = [=](const Signature& signature) {
    const auto run = [shape = describe_product(signature, transposed, tf32)](const Launch& launch) {
      ProductArguments product = shape;
      product.left.elements = launch.operand(ops::kInputOperand);
      product.right.elements = launch.operand(ops::kWeightOperand);
      product.bias = launch.operand(ops::kBiasOperand);
      product.residual = launch.operand(ops::kResidualOperand);
      product.result = launch.result();
      stream_of(launch).launch(product);
    };
    return PreparedKernel{.launch = run};
  };
  const std::string_view float_name = tf32 ? "cublaslt_tf32" : "cublaslt";
  return {.name = std::string(is_float(node.result()->dtype()) ? float_name
                                                               : ProductArguments::kTiledKernel),
          .access = {access_to_factor(node.operand(ops::kInputOperand)),
                     access_to_factor(node.operand(ops::kWeightOperand))},
          .prepare = prepare};
}

}  // namespace

constexpr KernelFactory kProductKernel{.refusal = refuse_product, .make = make_product};

}  // namespace mxc::cuda
