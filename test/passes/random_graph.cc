#include "test/passes/random_graph.h"

#include <array>
#include <numbers>

#include "ir/formula.h"
#include "ir/ops/assembly.h"
#include "ir/ops/control.h"
#include "ir/ops/convolution.h"
#include "ir/ops/elementwise.h"
#include "ir/ops/gather.h"
#include "ir/ops/layout.h"
#include "ir/ops/matmul.h"
#include "ir/ops/normalization.h"
#include "ir/ops/reduction.h"
#include "ir/ops/resize.h"
#include "ir/ops/source.h"
#include "test/support/tensors.h"

namespace mxc::testing {
namespace {

constexpr std::int64_t kRank = 4;

// Every motif takes a tensor of the input's shape, and gives one. Most of its choices are those of
// the real pattern, and the rest make near misses.
class Generator {
 public:
  explicit Generator(std::uint64_t seed) : random_(seed), builder_(*module_.graph) {}

  Module generate() && {
    Shape shape(kRank, kCubeSide);
    shape.front() = chance(0.5) ? Dim(Symbol{.name = "n"}) : shape.front();
    Formula x(builder_, module_.graph->add_argument({.shape = shape}));
    condition_ = module_.graph->add_argument({.dtype = DType::kBool});
    module_.input_names = {"x", "condition"};
    for (std::int64_t motifs = random_.integer(1, 5); motifs > 0; --motifs) {
      earlier_.push_back(x);
      x = chance(0.1) ? branch(x) : motif(x);
    }
    outputs_.push_back(chance(0.4) ? part_of(x) : x);
    for (std::size_t i = 0; i < outputs_.size(); ++i) {
      module_.output_names.push_back(std::to_string(i));
    }
    ops::yield(builder_, outputs_);
    return std::move(module_);
  }

 private:
  bool chance(double probability) { return random_.real(0, 1) < probability; }
  std::int64_t inner_axis() { return random_.integer(1, kRank - 1); }
  std::int64_t mostly_last() { return chance(0.85) ? kRank - 1 : inner_axis(); }
  double mostly(double number) { return chance(0.93) ? number : number * 1.02; }

  Formula formula(Value* value) { return {builder_, value}; }
  Formula earlier() { return formula(earlier_[random_.integer(0, std::ssize(earlier_) - 1)]); }
  Formula weight(const Extents& shape, DType dtype = DType::kF32) {
    const Formula values = formula(ops::constant(builder_, random_tensor(dtype, shape, random_)));
    return dtype == DType::kF32 ? values * 0.4 : values;
  }
  Formula vector_along(std::int64_t axis, DType dtype = DType::kF32) {
    Extents shape(kRank - axis, 1);
    shape.front() = kCubeSide;
    return weight(shape, dtype);
  }

  // Sometimes gives an inner value of a pattern another consumer.
  Formula inner(Formula x) {
    if (chance(0.04) && builder_.graph().parent() == nullptr) {
      outputs_.push_back(chance(0.5) ? x : -x);
    }
    return x;
  }
  Formula times(Formula a, Formula b) { return inner(chance(0.5) ? a * b : b * a); }
  Formula plus(Formula a, Formula b) { return inner(chance(0.5) ? a + b : b + a); }
  Formula scale(Formula x, double factor) {
    return chance(0.5) ? times(x, x.number(mostly(factor))) : inner(x / mostly(1 / factor));
  }
  Formula reduce(Formula x, Reduction kind, std::int64_t axis) {
    return inner(formula(ops::reduce(builder_, x, kind, {axis})));
  }
  Formula permuted(Formula x) {
    Axes permutation = identity_permutation(kRank);
    std::swap(permutation[inner_axis()], permutation.back());
    std::swap(permutation[1], permutation[inner_axis()]);
    return formula(ops::transpose(builder_, x, permutation));
  }
  Formula part_of(Formula x) {
    const std::int64_t axis = inner_axis();
    if (chance(0.6)) {
      return formula(ops::slice(builder_, x, axis, random_.integer(2, 3), 2, -2));
    }
    // A row for each element of the batch, at a place that the input decides.
    Formula places = formula(ops::reduce(builder_, earlier_.front(), Reduction::kMax, {1, 2}));
    places = formula(ops::arg_reduce(builder_, places, Reduction::kMax, kRank - 1, false));
    Shape shape = x->shape();
    shape[axis] = 1;
    return formula(
        ops::gather_elements(builder_, x, ops::broadcast(builder_, places, shape), axis));
  }

  Formula motif(Formula x) {
    constexpr std::array kMotifs{&Generator::activation, &Generator::norm,
                                 &Generator::linear,     &Generator::convolution,
                                 &Generator::rope,       &Generator::attention,
                                 &Generator::permuted,   &Generator::shuffle,
                                 &Generator::gate,       &Generator::hourglass};
    return (this->*kMotifs.at(random_.integer(0, kMotifs.size() - 1)))(x);
  }

  Formula branch(Formula x) {
    Graph& outer = builder_.graph();
    std::array<std::unique_ptr<Graph>, 2> regions;
    for (std::unique_ptr<Graph>& region : regions) {
      region = std::make_unique<Graph>(&outer);
      builder_ = Builder(*region);
      ops::yield(builder_, {motif(x)});
    }
    builder_ = Builder(outer);
    return formula(
        ops::if_else(builder_, condition_, std::move(regions[0]), std::move(regions[1])).front());
  }

  Formula activation(Formula x) {
    Formula curve = x;
    if (chance(0.5)) {
      curve = scale(chance(0.9) ? x : earlier(), 1 / std::numbers::sqrt2).apply(ops::kErf);
    } else {
      const Formula cube = scale(x.apply(ops::kPow, x.number(3)), kGeluCubicWeight);
      curve = scale(plus(x, cube), kGeluTanhScale).apply(ops::kTanh);
    }
    curve = plus(inner(curve), x.number(mostly(1)));
    return chance(0.5) ? scale(times(x, curve), 0.5) : times(scale(x, 0.5), curve);
  }

  Formula norm(Formula x) {
    x = chance(0.5) ? plus(x, earlier()) : x;
    x = chance(0.6) ? inner(x - reduce(x, Reduction::kMean, mostly_last())) : x;
    const Reduction kind = chance(0.9) ? Reduction::kMean : Reduction::kSum;
    const Formula variance = reduce(times(x, x), kind, mostly_last());
    const Formula deviation = inner(plus(variance, x.number(0.1)).apply(ops::kSqrt));
    x = chance(0.5) ? inner(x / deviation) : times(x, x.number(mostly(1)) / deviation);
    return affine(x);
  }

  Formula affine(Formula x) {
    for (std::int64_t steps = random_.integer(0, 3); steps > 0; --steps) {
      const Formula vector = vector_along(mostly_last());
      x = chance(0.5) ? times(x, vector) : plus(x, vector);
    }
    return x;
  }

  Formula epilogue(Formula x) {
    x = affine(inner(x));
    x = chance(0.4) ? plus(x, earlier()) : x;
    return chance(0.4) ? x.apply(chance(0.5) ? ops::kRelu : ops::kTanh) : x;
  }

  Formula project(Formula x) { return x.apply(ops::kMatmul, weight({kCubeSide, kCubeSide})); }
  Formula linear(Formula x) { return epilogue(project(x)); }

  Formula gate(Formula x) {
    const Formula opened = inner(project(x));
    const Formula silu = times(opened, inner((chance(0.9) ? opened : x).apply(ops::kSigmoid)));
    return times(silu, project(x));
  }

  Formula convolution(Formula x) {
    const std::int64_t groups = std::int64_t{1} << random_.integer(0, 2);
    const bool transposed = chance(0.3);
    ops::Window window{
        .strides = {1, 1}, .dilations = {1, 1}, .pads_before = {1, 1}, .pads_after = {1, 1}};
    if (!transposed && chance(0.4)) {
      const Shape rows{0, 0, 1, 0};
      x = inner(formula(ops::pad(builder_, x, x.number(chance(0.8) ? 0 : 1), rows, rows)));
      window.pads_before[0] = window.pads_after[0] = 0;
    }
    Value* image = ops::to_channels_last(builder_, x);
    Value* kernel = weight({kCubeSide, kCubeSide / groups, 3, 3}) * 0.5;
    Value* bias = chance(0.5) ? static_cast<Value*>(weight({kCubeSide})) : nullptr;
    Value* y = ops::to_channels_first(
        builder_,
        inner(formula(ops::conv(builder_, image, kernel, bias, window, groups, transposed))));
    if (chance(0.7)) {
      const Formula statistic = weight({kCubeSide});
      y = builder_.create(ops::kBatchNorm,
                          {y, weight({kCubeSide}), statistic, -statistic, statistic + 1.5},
                          {attr::kAxis(chance(0.8) ? 1 : inner_axis()), attr::kEpsilon(1e-5)});
    }
    return epilogue(formula(y));
  }

  Formula convolve_square(Formula image, std::int64_t taps, std::int64_t stride) {
    const Shape pads(2, taps / 2);
    const ops::Window window{
        .strides = {stride, stride}, .dilations = {1, 1}, .pads_before = pads, .pads_after = pads};
    Value* kernel = weight({kCubeSide, image->dim(-1).value(), taps, taps}) * 0.5;
    return inner(formula(ops::conv(builder_, image, kernel, nullptr, window)));
  }

  // Shrinks a channels-last image with a stride, enlarges it again, and joins the two.
  Formula hourglass(Formula x) {
    const auto taps = [&] { return chance(0.6) ? 1 : 3; };
    const Formula wide = convolve_square(x, taps(), 1);
    const Formula small =
        convolve_square(chance(0.5) ? plus(wide, earlier()) : wide, taps(), random_.integer(2, 3));
    const Attributes resize{
        attr::kShape(x->shape()),
        attr::kInterpolation(chance(0.85) ? Interpolation::kNearest : Interpolation::kLinear),
        attr::kCoordinates(static_cast<Coordinates>(random_.integer(0, 5))),
        attr::kRounding(static_cast<Rounding>(random_.integer(0, 3)))};
    Formula image = inner(formula(builder_.create(ops::kResize, {small}, resize)));
    if (chance(0.6)) {
      Values parts{image, earlier()};
      std::swap(parts[0], parts[random_.integer(0, 1)]);
      image = inner(formula(ops::concat(builder_, parts, kRank - 1)));
    }
    return epilogue(convolve_square(image, taps(), 1));
  }

  Formula rope(Formula x) {
    const std::int64_t axis = mostly_last();
    const std::int64_t start = chance(0.9) ? 2 : 1;
    const Formula first = inner(formula(ops::slice(builder_, x, axis, 0, 2)));
    const Formula second = formula(ops::slice(builder_, x, axis, start, 2));
    const Formula turned = formula(ops::concat(builder_, {inner(-second), first}, axis));
    const Formula cos = times(x, weight({kCubeSide, kCubeSide}));
    return plus(cos, times(inner(turned), vector_along(mostly_last())));
  }

  // Repeats one half of an axis: each element in place, or the half as a whole.
  Formula repeat(Formula x, std::int64_t axis, bool in_place) {
    const Formula half = formula(ops::slice(builder_, x, axis, 1, 2));
    Shape split = half->shape();
    const auto copies = split.insert(split.begin() + axis + (in_place ? 1 : 0), 1);
    Value* narrow = ops::reshape(builder_, half, split);
    *copies = 2;
    return formula(ops::reshape(builder_, ops::broadcast(builder_, narrow, split), x->shape()));
  }

  Formula shuffle(Formula x) {
    const std::int64_t axis = inner_axis();
    if (chance(0.4)) {
      return repeat(x, axis, chance(0.5));
    }
    if (chance(0.3)) {
      Formula positions = formula(ops::iota(builder_, kCubeSide));
      positions = chance(0.5) ? positions : positions - static_cast<double>(random_.integer(1, 4));
      return formula(ops::gather(builder_, x, positions, axis));
    }
    const Formula flat =
        formula(ops::reshape(builder_, permuted(x), {x->dim(0), kCubeSide, kCubeSide * kCubeSide}));
    return formula(ops::reshape(builder_, ops::transpose_matrices(builder_, flat), x->shape()));
  }

  Formula modify_scores(Formula scores) {
    const std::int64_t axis = inner_axis();
    switch (random_.integer(0, 3)) {
      case 0:
        return scale(scores, 0.5);
      case 1:
        return chance(0.5) ? plus(scores, earlier()) : inner(scores - vector_along(axis));
      case 2:
        return times(scores, vector_along(axis));
      default:
        break;
    }
    Values operands{vector_along(axis, DType::kBool), scores, scores.number(mostly(-3))};
    std::swap(operands[1], operands[random_.integer(1, 2)]);
    return inner(formula(builder_.create(ops::kSelect, operands)));
  }

  // A term of the scores that is looked up by the distance between query and key.
  Formula positional(Formula content, bool by_query) {
    constexpr std::int64_t kRows = 5;
    const Formula j = formula(ops::iota(builder_, kCubeSide));
    const Formula i = formula(ops::reshape(builder_, j, {kCubeSide, 1}));
    const Formula rows = (chance(0.9) ? i - j : i + j).apply(ops::kMin, j.number(2));
    Value* term = nullptr;
    if (chance(0.25)) {
      term = ops::gather(builder_, weight({kCubeSide, kRows}), rows, 1);
    } else {
      const Formula table = weight({chance(0.7) ? kCubeSide : 1, kCubeSide, kRows});
      term = ops::gather_elements(builder_, inner(content.apply(ops::kMatmul, table)),
                                  ops::broadcast(builder_, rows, content->shape()), kRank - 1);
    }
    return scale(formula(by_query ? term : ops::transpose_matrices(builder_, term)), 0.6);
  }

  Formula outer_mask(Formula scores) {
    const auto side = [&](std::int64_t axis) {
      const Formula input = formula(module_.graph->arguments().front());
      const Formula values = formula(ops::slice(builder_, input, axis, 0, 1));
      return (values * 4.0).cast(DType::kI64);
    };
    const Formula keep = (side(2) * side(mostly_last())).cast(DType::kBool);
    return inner(formula(builder_.create(ops::kSelect, {keep, scores, scores.number(-3)})));
  }

  Formula attention(Formula x) {
    const bool grouped = chance(0.3);
    const auto heads = [&](bool shared) {
      Formula y = formula(ops::transpose(builder_, project(x), {0, 2, 1, 3}));
      y = shared ? repeat(y, 1, chance(0.9)) : y;
      return chance(0.3) ? scale(y, 0.7) : y;
    };
    const bool flat = chance(0.3);
    const auto stack = [&](Formula y) {
      const Shape stacked{x->dim(0) * kCubeSide, kCubeSide, kCubeSide};
      return flat ? formula(ops::reshape(builder_, y, stacked)) : y;
    };
    const auto unstack = [&](Formula y) { return formula(ops::reshape(builder_, y, x->shape())); };

    const Formula query = stack(heads(false));
    const Formula key = formula(ops::transpose_matrices(builder_, stack(heads(grouped))));
    Formula scores = unstack(inner(query.apply(ops::kMatmul, key)));
    for (std::int64_t terms = random_.integer(-2, 2); terms > 0; --terms) {
      const bool by_query = chance(0.5);
      const Formula content = by_query ? query : formula(ops::transpose_matrices(builder_, key));
      scores = plus(scores, positional(unstack(content), chance(0.9) ? by_query : !by_query));
    }
    if (chance(0.15)) {
      scores = outer_mask(scores);
    }
    for (std::int64_t steps = random_.integer(0, 3); steps > 0; --steps) {
      scores = modify_scores(scores);
    }
    const Formula weights = stack(inner(normalized(scores)));
    const Formula mixed = unstack(weights.apply(ops::kMatmul, stack(heads(grouped))));
    return formula(ops::transpose(builder_, mixed, {0, 2, 1, 3}));
  }

  Formula normalized(Formula scores) {
    if (chance(0.7)) {
      return formula(ops::softmax(builder_, scores, mostly_last()));
    }
    const Formula raised =
        (scores - reduce(scores, Reduction::kMax, mostly_last())).apply(ops::kExp);
    return raised / reduce(raised, Reduction::kSum, mostly_last());
  }

  Random random_;
  Module module_;
  Builder builder_;
  Value* condition_ = nullptr;
  Values earlier_;
  Values outputs_;
};

}  // namespace

Module random_graph(std::uint64_t seed) { return Generator(seed).generate(); }

}  // namespace mxc::testing
