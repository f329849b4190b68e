// Matrix products.
#include "frontends/common/matmul.h"

#include <array>
#include <cmath>

#include "frontends/common/axes.h"
#include "frontends/common/broadcasting.h"
#include "frontends/common/comparisons.h"
#include "frontends/common/einsum.h"
#include "frontends/onnx/ops/table.h"
#include "ir/ops/elementwise.h"
#include "ir/ops/gather.h"
#include "ir/ops/layout.h"
#include "ir/ops/loops.h"
#include "ir/ops/matmul.h"
#include "ir/ops/reduction.h"

namespace mxc::from_onnx {
namespace {

Values matmul(Call& call) {
  return {multiply_matrices(call.builder(), call.input(0), call.input(1))};
}

// C as the bias of a `linear` with this many columns, or null if it has another shape.
Value* as_bias(Builder& builder, Value* c, const Dim& columns) {
  const bool is_row = c->shape() == Shape{columns} || c->shape() == Shape{1, columns};
  return is_row ? ops::reshape(builder, c, {columns}) : nullptr;
}

// alpha · A · B + beta · C
Values gemm(Call& call) {
  Builder& builder = call.builder();
  Value* a = call.input(0);
  Value* b = call.input(1);
  require_rank(a, 2, "A");
  require_rank(b, 2, "B");
  a = call.get_flag("transA") ? ops::transpose_matrices(builder, a) : a;
  const bool transposed = call.get_flag("transB");
  const double alpha = call.get_real("alpha", 1);
  const double beta = call.get_real("beta", 1);
  Value* c = call.optional_input(2);

  const bool is_real = is_float(a->dtype());
  require(is_real || (alpha == std::trunc(alpha) && beta == std::trunc(beta)),
          "a fractional alpha or beta is not supported for {}", a->dtype());

  Value* bias = is_real && c != nullptr && alpha == 1 && beta == 1
                    ? as_bias(builder, c, b->dim(transposed ? 0 : 1))
                    : nullptr;
  Formula result(
      builder,
      is_real ? builder.create(ops::kLinear, {a, b, bias}, {attr::kTransposedWeight(transposed)})
              : ops::matmul(builder, a, transposed ? ops::transpose_matrices(builder, b) : b));
  if (alpha != 1) {
    result = result * alpha;
  }
  if (c != nullptr && bias == nullptr && beta != 0) {
    const Formula addend = result.lift(stretch_towards(builder, c, result->shape()));
    result = result + (beta == 1 ? addend : addend * beta);
  }
  return {result};
}

// Step k of Gaussian elimination, with the largest element of the column as the pivot. Gives the
// matrices and the products of their pivots.
Values eliminate_column(Builder& builder, Value* k, Value* matrices, Value* product) {
  const auto line = [&](Value* x, std::int64_t axis) {
    return Formula(builder, ops::gather(builder, x, unsqueeze(builder, k, {0}), axis));
  };
  const Formula rows(builder, positions(builder, matrices->dim(1), 1, 3));
  const Formula sizes = line(matrices, 2).apply(ops::kAbs);
  Value* candidates = choose(builder, rows.apply(ops::kLess, k), sizes.number(-1), sizes);
  const Formula best(builder, ops::arg_reduce(builder, candidates, Reduction::kMax, 1, false));
  Value* others = choose(builder, rows.apply(ops::kEqual, best), k, rows);
  Value* order = ops::broadcast(builder, choose(builder, rows.apply(ops::kEqual, k), best, others),
                                matrices->shape());
  const Formula swapped(builder, ops::gather_elements(builder, matrices, order, 1));

  const Formula row = line(swapped, 1);
  const Formula pivot = line(row, 2);
  const Formula zero = pivot.number(0);
  const Formula stays =
      rows.apply(ops::kLessEqual, k).apply(ops::kOr, pivot.apply(ops::kEqual, zero));
  const Formula factors = choose(builder, stays, zero, line(swapped, 2) / pivot);
  return {swapped - (factors * row),
          choose(builder, best.apply(ops::kEqual, k), pivot, -pivot) * product};
}

Values determinant(Call& call) {
  Builder& builder = call.builder();
  const Formula x = call.input(0);
  require_rank_at_least(x, 2, "the input");
  require(is_float(x->dtype()), "it needs floats, not {}", x->dtype());
  builder.assume(equal(x->dim(-1), x->dim(-2)), "square matrices");
  const Shape batch = dims_between(x, 0, x->rank() - 2);
  const Formula matrices =
      x.lift(ops::reshape(builder, x.widened(), {element_count(batch), x->dim(-1), x->dim(-1)}));
  Value* ones = ops::broadcast(builder, matrices.number(1), {matrices->dim(0), 1, 1});

  Block body(call.block(), {{.dtype = DType::kI64}, matrices->type(), ones->type()});
  const Values& state = body.arguments();
  const Values next = eliminate_column(body.builder(), state[0], state[1], state[2]);
  Value* product = ops::for_loop(builder, x->dim(-1), {matrices, ones}, body.finish(next)).back();
  return {ops::cast(builder, ops::reshape(builder, product, batch), x->dtype())};
}

Values einstein_sum(Call& call) {
  return {einsum(call.builder(), call.get<std::string>("equation"), call.inputs())};
}

constexpr auto kConverters = std::to_array<Converter>({
    {"Det", determinant},
    {"Einsum", einstein_sum},
    {"Gemm", gemm},
    {"MatMul", matmul},
});

}  // namespace

Converters matmul_converters() { return kConverters; }

}  // namespace mxc::from_onnx
