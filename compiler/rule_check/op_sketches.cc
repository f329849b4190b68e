// For each op, its type rule read backwards: from a result to operands that would give it.
#include <algorithm>
#include <array>
#include <cstdlib>
#include <iterator>
#include <optional>
#include <vector>

#include "compiler/rule_check/product_sketches.h"
#include "compiler/rule_check/sketch.h"
#include "ir/ops/assembly.h"
#include "ir/ops/attention.h"
#include "ir/ops/convolution.h"
#include "ir/ops/elementwise.h"
#include "ir/ops/gather.h"
#include "ir/ops/layout.h"
#include "ir/ops/matmul.h"
#include "ir/ops/normalization.h"
#include "ir/ops/pooling.h"
#include "ir/ops/quantization.h"
#include "ir/ops/reduction.h"
#include "ir/ops/relative_attention.h"
#include "ir/ops/resize.h"
#include "ir/ops/scatter.h"
#include "ir/ops/sort.h"
#include "ir/ops/source.h"

namespace mxc::rule_check {
namespace {

// Also for an op about which nothing is known.
void elementwise(Sketch& s, const TensorType& result) {
  TensorType frame = result;
  const Op* op = &s.op();
  if (op == &ops::kCast) {
    s.set(attr::kDType, frame.dtype);
  }
  const std::array retyping{&ops::kCast, &ops::kIsNan, &ops::kEqual, &ops::kLess, &ops::kLessEqual};
  if (std::ranges::count(retyping, op) > 0) {
    frame.dtype = s.palette().dtype();
  }
  std::vector<std::size_t> order;
  for (std::size_t index = 0; index < std::min<std::size_t>(op->arity.most, 16); ++index) {
    if (s.has(index)) {
      order.push_back(index);
    }
  }
  std::ranges::stable_partition(order, [&](std::size_t index) { return !s.is_free(index); });
  for (const std::size_t index : order) {
    const bool is_condition = op == &ops::kSelect && index == 0;
    const bool is_whole =
        order.size() == 1 || (index == order.front() && !s.choices().chance(0.25));
    Shape shape = is_whole ? frame.shape : s.palette().narrowed(frame.shape);
    if (!is_whole && s.choices().chance(0.05)) {
      shape = with_rank(shape, frame.rank() + 1);
    }
    const TensorType got =
        s.operand(index, typed(is_condition ? DType::kBool : frame.dtype, shape));
    frame = typed(is_condition ? frame.dtype : got.dtype, joined(frame.shape, got.shape));
  }
}

void quantization(Sketch& s, const TensorType& wanted) {
  const bool quantizes = &s.op() == &ops::kQuantize;
  DType integers = s.palette().byte_dtype();
  const DType reals = is_float(wanted.dtype) ? wanted.dtype : s.palette().float_dtype();
  const TensorType x = s.operand(0, typed(quantizes ? reals : integers, wanted.shape));
  integers = quantizes ? s.set(attr::kDType, integers) : x.dtype;
  const Shape shape = s.choices().chance(0.5) ? s.palette().narrowed(x.shape) : Shape();
  s.operand(1, typed(quantizes ? x.dtype : reals, shape));
  s.optional_operand(2, typed(integers, shape));
}

void constant(Sketch& s, const TensorType& wanted) {
  s.set(attr::kValue, Constant(s.palette().constant(wanted)));
}

void iota(Sketch& s, const TensorType& wanted) { s.set(attr::kSize, element_count(wanted.shape)); }

void dims(Sketch& s, const TensorType& wanted) {
  const Shape elements = s.set(attr::kElements, s.palette().shape());
  s.set(attr::kShape, Shape{std::ssize(elements)});
  s.set(attr::kDType, is_float(wanted.dtype) ? DType::kI64 : wanted.dtype);
}

void reshape(Sketch& s, const TensorType& wanted) {
  const TensorType x = s.operand(0, typed(wanted.dtype, s.palette().regrouped(wanted.shape)));
  const bool fits = element_count(x.shape) == element_count(wanted.shape);
  s.set(attr::kShape, fits ? wanted.shape : s.palette().regrouped(x.shape, wanted.rank()));
}

void transpose(Sketch& s, const TensorType& wanted) {
  const Axes order = s.expect(attr::kPermutation, s.palette().permutation(wanted.rank()));
  const std::int64_t rank = std::ssize(order);
  require(std::ranges::is_permutation(order, identity_permutation(rank)),
          "transpose needs a permutation");
  const Shape shape = permute(ranked(s, wanted, rank, rank).shape, inverse_permutation(order));
  const TensorType x = s.operand(0, typed(wanted.dtype, shape));
  s.set(attr::kPermutation, x.rank() == rank ? order : s.palette().permutation(x.rank()));
}

void broadcast(Sketch& s, const TensorType& wanted) {
  const Shape narrow = s.palette().narrowed(s.palette().narrowed(wanted.shape));
  s.set(attr::kShape, joined(wanted.shape, s.operand(0, typed(wanted.dtype, narrow)).shape));
}

void slice(Sketch& s, const TensorType& result) {
  const TensorType wanted = ranked(s, result, 1);
  const std::int64_t step =
      s.set(attr::kStep, s.choices().among<std::int64_t>({1, 1, 1, 1, 2, -1, -2}));
  std::int64_t axis = s.palette().axis(wanted.rank());
  const Dim least = wanted.dim(axis) * std::abs(step);
  const TensorType x =
      s.operand(0, with_dim(wanted, axis, least + s.choices().among<Dim>({0, 1, 2, least})));
  // A value that was made already differs from what is wanted along an axis of its own.
  const auto differing = std::ranges::mismatch(x.shape, wanted.shape).in1;
  axis = s.set(attr::kAxis, differing != x.shape.end() ? differing - x.shape.begin() : axis);
  const Dim others = element_count(with_dim(x, axis, 1).shape);
  const Dim& length = x.dim(axis);
  std::optional<Dim> fitting = x.rank() == wanted.rank() ? wanted.dim(axis) : std::optional<Dim>();
  if (others != 0 && (!fitting || with_dim(x, axis, *fitting).shape != wanted.shape)) {
    fitting = divide_exactly(element_count(wanted.shape), others);
  }
  const bool fits = fitting && proved(at_most(*fitting * std::abs(step), length));
  const Dim size =
      s.set(attr::kSize, fits ? *fitting : floor_div(length, 1 + s.choices().below(3)));
  const Dim reach = ((size - 1) * std::abs(step)) + 1;
  const Dim slack = length - reach;
  const auto first = s.choices().among<Dim>({0, 0, slack, slack, floor_div(slack, 2)});
  s.set(attr::kStart, step > 0 ? first : first + reach - 1);
}

void concat(Sketch& s, const TensorType& result) {
  TensorType wanted = result;
  constexpr std::size_t kMostParts = 64;
  std::size_t count = 1;
  // Where the pattern leaves it open, a second part gets two chances.
  while (count < kMostParts && (s.has(count) || (count == 1 && s.has(count)))) {
    ++count;
  }
  wanted = ranked(s, wanted, 1);
  std::int64_t axis = s.palette().axis(wanted.rank());
  Dim left = wanted.dim(axis);
  const Dim even = floor_div(left, static_cast<std::int64_t>(count));
  for (std::size_t index = 0; index < count; ++index) {
    Dim size = index + 1 == count ? left : s.choices().among<Dim>({even, even, even, 1, 0});
    size = proved(at_least(size, 0)) && !s.choices().chance(0.1) ? size : s.palette().size();
    wanted = s.operand(index, with_dim(wanted, axis, size));
    axis = index == 0 ? s.set(attr::kAxis, axis) : axis;
    left = left - wanted.dim(axis);
  }
}

void pad(Sketch& s, const TensorType& wanted) {
  const TensorType x = s.operand(0, wanted);
  s.operand(1, typed(x.dtype, {}));
  Shape before(x.rank());
  Shape after(x.rank());
  for (std::int64_t axis = 0; axis < x.rank(); ++axis) {
    if (s.choices().chance(0.45)) {
      before[axis] = s.choices().below(3);
      after[axis] = s.choices().below(3);
    }
  }
  s.set(attr::kPadsBefore, before);
  s.set(attr::kPadsAfter, after);
}

DType index_dtype(Sketch& s) { return s.choices().among({DType::kI64, DType::kI64, DType::kI32}); }

void gather(Sketch& s, const TensorType& result) {
  TensorType wanted = result;
  const std::int64_t rank = std::min(wanted.rank(), s.choices().among<std::int64_t>({0, 1, 1, 2}));
  const std::int64_t axis = s.choices().below(wanted.rank() - rank + 1);
  const auto first = wanted.shape.begin() + axis;
  const Shape indices(first, first + rank);
  wanted.shape.insert(wanted.shape.erase(first, first + rank), s.palette().size());
  s.operand(0, wanted);
  s.operand(1, typed(index_dtype(s), indices));
  s.set(attr::kAxis, axis);
}

// gather_elements and scatter.
void by_elements(Sketch& s, const TensorType& wanted) {
  const TensorType data = s.operand(0, ranked(s, wanted, 1));
  const std::int64_t axis = s.set(attr::kAxis, s.palette().axis(data.rank()));
  const Shape shape = with_dim(data, axis, s.palette().size()).shape;
  s.optional_operand(2, typed(data.dtype, s.operand(1, typed(index_dtype(s), shape)).shape));
}

void reduce(Sketch& s, const TensorType& result) {
  TensorType wanted = result;
  for (Dim& dim : wanted.shape) {
    dim = dim == 1 && s.choices().chance(0.5) ? s.palette().size() : dim;
  }
  s.set(attr::kAxes, s.palette().axes(s.operand(0, wanted).rank()));
}

// An op along one axis, whose other operands are vectors along it.
void along_axis(Sketch& s, const TensorType& result) {
  TensorType wanted = result;
  if (&s.op() == &ops::kArgReduce || &s.op() == &ops::kArgSort) {
    wanted.dtype = s.palette().dtype();
  }
  const TensorType x = s.operand(0, ranked(s, wanted, 1));
  const std::int64_t axis = s.set(attr::kAxis, s.palette().axis(x.rank()));
  for (std::size_t index = 1; index < s.op().arity.required; ++index) {
    s.operand(index, typed(x.dtype, {x.dim(axis)}));
  }
}

void norm(Sketch& s, const TensorType& wanted) {
  const TensorType x = s.operand(0, ranked(s, wanted, 1));
  s.optional_operand(ops::kNormScaleOperand, typed(x.dtype, {x.dim(-1)}));
  s.optional_operand(ops::kNormShiftOperand, typed(x.dtype, {x.dim(-1)}));
  s.optional_operand(ops::kNormResidualOperand, x);
}

void rope(Sketch& s, const TensorType& result) {
  TensorType wanted = ranked(s, result, 1);
  wanted.shape.back() = ceil_div(wanted.shape.back(), 2) * 2;
  const TensorType x = s.operand(0, wanted);
  const TensorType table = typed(x.dtype, joined({x.dim(-1)}, s.palette().narrowed(x.shape)));
  s.operand(1, table);
  s.operand(2, table);
}

void resize(Sketch& s, const TensorType& wanted) {
  TensorType x = wanted;
  const bool is_any_axis = s.choices().chance(0.15);
  for (std::int64_t axis = 0; axis < x.rank(); ++axis) {
    if (Dim& dim = x.shape[axis]; is_any_axis || (axis > 0 && axis < x.rank() - 1)) {
      dim = s.choices().among<Dim>(
          {dim, ceil_div(dim, 2), ceil_div(dim, 2), ceil_div(dim, 3), dim + 1});
    }
  }
  x = s.operand(0, x);
  const Shape shape = s.set(attr::kShape, ranked(s, wanted, x.rank(), x.rank()).shape);
  std::vector<double> scales;
  if (is_static(shape) && is_static(x.shape) && s.choices().chance(0.3)) {
    std::ranges::transform(
        shape, x.shape, std::back_inserter(scales), [](const Dim& to, const Dim& from) {
          return static_cast<double>(to.value()) / static_cast<double>(from.value());
        });
  }
  s.set(attr::kScales, scales);
}

struct Entry {
  const Op* op;
  void (*fill)(Sketch&, const TensorType&);
};

constexpr auto kSketches = std::to_array<Entry>({
    {.op = &ops::kArgReduce, .fill = along_axis},
    {.op = &ops::kArgSort, .fill = along_axis},
    {.op = &ops::kAttention, .fill = sketch_attention},
    {.op = &ops::kBatchNorm, .fill = along_axis},
    {.op = &ops::kBroadcast, .fill = broadcast},
    {.op = &ops::kConcat, .fill = concat},
    {.op = &ops::kConstant, .fill = constant},
    {.op = &ops::kConv, .fill = sketch_convolution},
    {.op = &ops::kConvolve, .fill = sketch_convolution},
    {.op = &ops::kDequantize, .fill = quantization},
    {.op = &ops::kDims, .fill = dims},
    {.op = &ops::kGather, .fill = gather},
    {.op = &ops::kGatherElements, .fill = by_elements},
    {.op = &ops::kIota, .fill = iota},
    {.op = &ops::kLayerNorm, .fill = norm},
    {.op = &ops::kLinear, .fill = sketch_linear},
    {.op = &ops::kMatmul, .fill = sketch_matmul},
    {.op = &ops::kPad, .fill = pad},
    {.op = &ops::kPool, .fill = sketch_pool},
    {.op = &ops::kQuantize, .fill = quantization},
    {.op = &ops::kQuantizedConv, .fill = sketch_convolution},
    {.op = &ops::kQuantizedLinear, .fill = sketch_linear},
    {.op = &ops::kReduce, .fill = reduce},
    {.op = &ops::kRelativeAttention, .fill = sketch_attention},
    {.op = &ops::kReshape, .fill = reshape},
    {.op = &ops::kResize, .fill = resize},
    {.op = &ops::kRmsNorm, .fill = norm},
    {.op = &ops::kRope, .fill = rope},
    {.op = &ops::kScan, .fill = along_axis},
    {.op = &ops::kScatter, .fill = by_elements},
    {.op = &ops::kSlice, .fill = slice},
    {.op = &ops::kSoftmax, .fill = along_axis},
    {.op = &ops::kTranspose, .fill = transpose},
});

}  // namespace

void fill_in(Sketch& sketch, const TensorType& wanted) {
  const auto* const found = std::ranges::find(kSketches, &sketch.op(), &Entry::op);
  (found != kSketches.end() ? found->fill : elementwise)(sketch, wanted);
}

}  // namespace mxc::rule_check
