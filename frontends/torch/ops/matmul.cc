// Products of matrices and vectors, and the distances between vectors.
#include "ir/ops/matmul.h"

#include <algorithm>
#include <array>
#include <string>

#include "frontends/common/einsum.h"
#include "frontends/common/matmul.h"
#include "frontends/torch/ops/indexing.h"
#include "frontends/torch/ops/operands.h"
#include "frontends/torch/ops/reduction.h"
#include "frontends/torch/ops/table.h"
#include "ir/ops/elementwise.h"
#include "ir/ops/gather.h"
#include "ir/ops/layout.h"
#include "ir/ops/reduction.h"
#include "ir/ops/source.h"

namespace mxc::from_torch {
namespace {

// The ops name their second factor in several ways.
Values product(Call& call) {
  constexpr auto kNames = std::to_array<std::string_view>({"mat2", "vec", "tensor", "other"});
  const auto* name = std::find_if(kNames.begin(), kNames.end() - 1,
                                  [&](std::string_view known) { return call.has(known); });
  return {multiply_matrices(call.builder(), call.tensor(), call.tensor(*name))};
}

Values linear(Call& call) {
  Builder& builder = call.builder();
  const Formula x = call.tensor("input");
  const Formula weight = call.tensor("weight");
  Value* bias = call.optional_tensor("bias");
  const bool is_plain = is_float(x->dtype()) && weight->rank() == 2 && x->rank() >= 2 &&
                        (bias == nullptr || bias->shape() == Shape{weight->dim(0)});
  if (is_plain) {
    return {builder.create(ops::kLinear, {x, weight, bias}, {attr::kTransposedWeight(true)})};
  }
  Value* result = multiply_matrices(
      builder, x, weight->rank() == 1 ? weight : ops::transpose_matrices(builder, weight));
  return {bias == nullptr ? result : elementwise(builder, ops::kAdd, {result, bias})};
}

// alpha · product + beta · self, where self is not read if beta is 0.
Values add_product(Call& call, Value* product) {
  const Formula self = call.tensor();
  const Formula scaled = scaled_by(call, self.lift(product), "alpha");
  if (is_number(call, "beta", 0, 1)) {
    return {scaled};
  }
  const Formula addend = scaled_by(call, self.cast(scaled->dtype()), "beta");
  return {scaled + stretch_towards(call.builder(), addend, scaled->shape())};
}

Value* product_of(Call& call, std::string_view left, std::string_view right) {
  return multiply_matrices(call.builder(), call.tensor(left), call.tensor(right));
}

Values addmm(Call& call) { return add_product(call, product_of(call, "mat1", "mat2")); }

Values addmv(Call& call) { return add_product(call, product_of(call, "mat", "vec")); }

Values baddbmm(Call& call) { return add_product(call, product_of(call, "batch1", "batch2")); }

Values addbmm(Call& call) {
  const Values factors{call.tensor("batch1"), call.tensor("batch2")};
  return add_product(call, einsum(call.builder(), "bij,bjk->ik", factors));
}

Values outer(Call& call) {
  const DType dtype = call.result_dtype();
  Value* column = unsqueeze(call.builder(), call.operand("self", dtype), {1});
  return {call.operand("vec2", dtype).apply(dtype == DType::kBool ? ops::kAnd : ops::kMul, column)};
}

Values contract(Call& call) {
  call.ignore("path");
  auto factors = call.get<Values>("tensors");
  require(!factors.empty() && std::ranges::count(factors, nullptr) == 0, "it needs tensors");
  for (Value*& factor : factors) {
    factor = ops::cast(call.builder(), factor, call.result_dtype());
  }
  return {einsum(call.builder(), call.get<std::string>("equation"), factors)};
}

// Labels for an einsum, but for those at the places `left_out`.
std::string labels(std::int64_t first, std::int64_t count, const Axes& left_out = {}) {
  constexpr std::string_view kLetters = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ";
  require(first + count <= std::ssize(kLetters), "it has too many axes");
  std::string text;
  for (std::int64_t axis = 0; axis < count; ++axis) {
    if (std::ranges::find(left_out, axis) == left_out.end()) {
      text += kLetters[first + axis];
    }
  }
  return text;
}

Values tensordot(Call& call) {
  const Formula a = call.tensor();
  const Formula b = call.tensor("other");
  const Axes a_axes = normalize_axes(call.get<Integers>("dims_self"), a->rank());
  const Axes b_axes = normalize_axes(call.get<Integers>("dims_other"), b->rank());
  require(a_axes.size() == b_axes.size(), "the two lists of axes differ in length");
  const std::string left = labels(0, a->rank());
  std::string right = labels(a->rank(), b->rank());
  for (std::size_t i = 0; i < a_axes.size(); ++i) {
    right[b_axes[i]] = left[a_axes[i]];
  }
  const std::string kept = labels(0, a->rank(), a_axes) + labels(a->rank(), b->rank(), b_axes);
  return {einsum(call.builder(), fmt::format("{},{}->{}", left, right, kept), {a, b})};
}

Values bilinear(Call& call) {
  const Values factors{call.tensor("input1"), call.tensor("weight"), call.tensor("input2")};
  const Formula result(call.builder(), einsum(call.builder(), "...i,oij,...j->...o", factors));
  return {call.has("bias") ? result + call.tensor("bias") : result};
}

// Three factors, each without some of the axes, and summed over others.
Values trilinear(Call& call) {
  call.ignore("unroll_dim");
  const Values factors{call.tensor("i1"), call.tensor("i2"), call.tensor("i3")};
  const std::int64_t rank = factors[0]->rank() + std::ssize(call.get<Integers>("expand1"));
  const auto without = [&](std::string_view name) {
    return labels(0, rank, normalize_axes(call.get<Integers>(name), rank));
  };
  const std::string equation = fmt::format("{},{},{}->{}", without("expand1"), without("expand2"),
                                           without("expand3"), without("sumdim"));
  return {einsum(call.builder(), equation, factors)};
}

// The norms of the vectors along the last axis, which is removed.
Values lengths(Call& call, const Formula& vectors) {
  Builder& builder = call.builder();
  require_rank_at_least(vectors, 1, "the input");
  Value* norms =
      vector_norm(builder, vectors.widened(), {vectors->rank() - 1}, call.get<double>("p", 2))
          .cast(vectors->dtype());
  return {call.get<bool>("keepdim", false) ? norms : squeeze(builder, norms, {-1})};
}

Values pairwise_distance(Call& call) {
  const auto [a, b] = read_pair(call, call.result_dtype(), "x1", "x2");
  return lengths(call, a - b + call.get<double>("eps", 1e-6));
}

Values cross_distances(Call& call) {
  Builder& builder = call.builder();
  call.ignore("compute_mode");
  return lengths(call, elementwise(builder, ops::kSub,
                                   {unsqueeze(builder, call.tensor("x1"), {-2}),
                                    unsqueeze(builder, call.tensor("x2"), {-3})}));
}

// Between rows i < j, in row-major order. Of n rows, the pairs of row i end at Σ (n - 1 - k), k ≤
// i.
Values row_distances(Call& call) {
  Builder& builder = call.builder();
  const Formula x = call.tensor();
  require_rank(x, 2, "the input");
  const Dim rows = x->dim(0);
  const Dim pairs = floor_div(rows * max(rows - 1, 0), 2);
  Value* ends = ops::scan(builder, size_value(builder, rows - 1) - ops::iota(builder, rows),
                          Reduction::kSum, 0);
  Value* first = count_starts(builder, ends, pairs);
  Value* second =
      size_value(builder, rows) - ops::gather(builder, ends, first, 0) + ops::iota(builder, pairs);
  return lengths(call,
                 x.lift(ops::gather(builder, x, first, 0)) - ops::gather(builder, x, second, 0));
}

// Each vector is divided by its length, or by eps if that is larger.
Values cosine_similarity(Call& call) {
  Builder& builder = call.builder();
  const auto [a, b] = read_pair(call, working_dtype(call.result_dtype()), "x1", "x2");
  const Shape shape = broadcast_shape(builder, {a, b});
  const Axes axes{normalize_axis(call.get<std::int64_t>("dim", 1), std::ssize(shape))};
  const auto direction = [&](const Formula& given) {
    const Formula x = given.lift(ops::broadcast(builder, given, shape));
    return x / vector_norm(builder, x, axes, 2)
                   .apply(ops::kMax, x.number(call.get<double>("eps", 1e-8)));
  };
  const Formula first = direction(a);
  Value* sum = ops::reduce(builder, first * direction(b), Reduction::kSum, axes);
  return {ops::cast(builder, squeeze(builder, sum, axes), call.result_dtype())};
}

constexpr auto kConverters = std::to_array<Converter>({
    {"_cdist_forward", cross_distances},
    {"_pdist_forward", row_distances},
    {"_trilinear", trilinear},
    {"addbmm", addbmm},
    {"addmm", addmm},
    {"addmv", addmv},
    {"baddbmm", baddbmm},
    {"bilinear", bilinear},
    {"bmm", product},
    {"cdist", cross_distances},
    {"cosine_similarity", cosine_similarity},
    {"dot", product},
    {"einsum", contract},
    {"linalg_matmul", product},
    {"linear", linear},
    {"matmul", product},
    {"mm", product},
    {"mv", product},
    {"outer", outer},
    {"pairwise_distance", pairwise_distance},
    {"pdist", row_distances},
    {"tensordot", tensordot},
});

}  // namespace

Converters matmul_converters() { return kConverters; }

}  // namespace mxc::from_torch
