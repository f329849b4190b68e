// TfIdfVectorizer, on integers.
#include <algorithm>
#include <array>

#include "frontends/onnx/ops/table.h"
#include "ir/ops/elementwise.h"
#include "ir/ops/layout.h"
#include "ir/ops/reduction.h"
#include "ir/ops/scatter.h"
#include "ir/ops/source.h"

namespace mxc::from_onnx {
namespace {

// Each length and skip adds nodes to the graph.
constexpr std::int64_t kMostLengthsOrSkips = 32;

// How often each of grams[count, length] occurs in each row of x, with its items `step` apart.
Value* count_occurrences(Builder& builder, Value* x, Value* grams, std::int64_t step) {
  const std::int64_t length = grams->dim(1).value();
  const Dim starts = max(x->dim(1) - ((length - 1) * step), 0);
  Formula matches(builder, ops::scalar(builder, DType::kBool, 1));
  for (std::int64_t item = 0; item < length; ++item) {
    Value* read = ops::slice(builder, x, 1, min(item * step, x->dim(1)), starts);
    const Formula items(builder, unsqueeze(builder, read, {1}));
    matches =
        matches.apply(ops::kAnd, items.apply(ops::kEqual, ops::slice(builder, grams, 1, item, 1)));
  }
  return squeeze(builder, ops::reduce(builder, matches.cast(DType::kF32), Reduction::kSum, {2}),
                 {2});
}

template <typename T>
Value* vector_of(Builder& builder, DType dtype, const std::vector<T>& elements) {
  return ops::constant(builder, Tensor::from(dtype, {std::ssize(elements)}, elements));
}

enum class Weighting : std::uint8_t { kCount, kPresence, kWeightedCount };

Value* weigh(Call& call, const Formula& counts) {
  call.get<std::string>("mode");
  const auto mode = call.get_choice<Weighting>("mode", {{"TF", Weighting::kCount},
                                                        {"IDF", Weighting::kPresence},
                                                        {"TFIDF", Weighting::kWeightedCount}});
  const Reals weights = call.find<Reals>("weights").value_or(Reals{});
  const Formula terms =
      mode == Weighting::kPresence ? counts.apply(ops::kMin, counts.number(1)) : counts;
  return mode == Weighting::kCount || weights.empty()
             ? terms
             : terms * vector_of(call.builder(), DType::kF32, weights);
}

// The pool holds the 1-grams, then the 2-grams, and so on; ngram_counts says where each kind
// starts.
Values vectorize(Call& call) {
  Builder& builder = call.builder();
  const Formula input = call.input(0);
  require(is_integer(input->dtype()) && (input->rank() == 1 || input->rank() == 2),
          "{} is not supported", input->type());
  Value* x = ops::reshape(builder, input.cast(DType::kI64), with_rank(input->shape(), 2));
  const auto shortest = call.get<std::int64_t>("min_gram_length");
  const auto longest = call.get<std::int64_t>("max_gram_length");
  const auto most_skipped = call.get<std::int64_t>("max_skip_count");
  require(longest <= kMostLengthsOrSkips && most_skipped <= kMostLengthsOrSkips,
          "a length or skip above {} is not supported", kMostLengthsOrSkips);
  Value* pool = vector_of(builder, DType::kI64, call.get<Integers>("pool_int64s"));
  const auto columns = call.get<Integers>("ngram_indexes");
  require(!columns.empty() && std::ranges::min(columns) >= 0, "ngram_indexes must hold positions");
  Value* targets = vector_of(builder, DType::kI64, columns);
  Shape bounds = to_shape(call.get<Integers>("ngram_counts"));
  bounds.push_back(pool->dim(0));

  Value* counts = ops::broadcast(builder, ops::scalar(builder, DType::kF32, 0),
                                 {x->dim(0), Dim(std::ranges::max(columns)) + 1});
  Dim first;
  for (std::int64_t length = 1; length < std::ssize(bounds) && length <= longest; ++length) {
    const Dim size = bounds[length] - bounds[length - 1];
    const Dim count = floor_div(size, length);
    Value* grams = ops::reshape(builder, ops::slice(builder, pool, 0, bounds[length - 1], size),
                                {count, length});
    Value* places =
        ops::broadcast(builder, ops::slice(builder, targets, 0, first, count), {x->dim(0), count});
    first = first + count;
    const std::int64_t last_skip = length == 1 ? 0 : most_skipped;
    for (std::int64_t skip = 0; length >= shortest && skip <= last_skip; ++skip) {
      counts = ops::scatter(builder, counts, places, count_occurrences(builder, x, grams, skip + 1),
                            1, ScatterMode::kAdd);
    }
  }
  Value* result = weigh(call, input.lift(counts));
  return {input->rank() == 1 ? squeeze(builder, result, {0}) : result};
}

constexpr auto kConverters = std::to_array<Converter>({
    {"TfIdfVectorizer", vectorize},
});

}  // namespace

Converters ngram_converters() { return kConverters; }

}  // namespace mxc::from_onnx
