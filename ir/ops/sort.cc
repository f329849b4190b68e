#include "ir/ops/sort.h"

#include <algorithm>
#include <array>
#include <cmath>

#include "ir/evaluation.h"
#include "ir/inference.h"

namespace mxc::ops {
namespace {

Types infer_arg_sort(Inference& in) {
  in.axis(attr::kAxis);
  return {{.dtype = DType::kI64, .shape = in.operand(0).shape}};
}

Tensors evaluate_arg_sort(const Evaluation& run) {
  const Tensor& x = run.operand(0);
  const bool descending = run.get(attr::kDescending);
  const AxisSplit split = split_at(x.shape(), run.get(attr::kAxis));
  return visit_wide(x.dtype(), [&]<typename T>() {
    const auto less = [](T a, T b) { return !std::isnan(a) && (std::isnan(b) || a < b); };
    const std::vector<T> values = x.values<T>();
    std::vector<std::int64_t> positions(values.size());
    for (std::int64_t lane = 0; lane < split.outer * split.inner && !values.empty(); ++lane) {
      const std::int64_t first =
          (lane / split.inner * split.length * split.inner) + (lane % split.inner);
      Axes order = identity_permutation(split.length);
      std::ranges::stable_sort(
          order, [&](T a, T b) { return descending ? less(b, a) : less(a, b); },
          [&](std::int64_t i) { return values[first + (i * split.inner)]; });
      for (std::int64_t i = 0; i < split.length; ++i) {
        positions[first + (i * split.inner)] = order[i];
      }
    }
    return run.result(positions);
  });
}

constexpr std::array kArgSortAttributes{required(attr::kAxis), optional(attr::kDescending)};

}  // namespace

constexpr Op kArgSort{.name = "arg_sort",
                      .arity = {.required = 1},
                      .attributes = kArgSortAttributes,
                      .infer = infer_arg_sort,
                      .evaluate = evaluate_arg_sort};

Value* arg_sort(Builder& builder, Value* x, std::int64_t axis, bool descending) {
  return builder.create(kArgSort, {x}, {attr::kAxis(axis), attr::kDescending(descending)});
}

}  // namespace mxc::ops
