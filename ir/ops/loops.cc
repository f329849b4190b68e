#include "ir/ops/loops.h"

#include <algorithm>
#include <array>
#include <span>
#include <utility>

#include "ir/evaluation.h"
#include "ir/inference.h"

namespace mxc::ops {
namespace {

// The operands from `first` on must have the types of the body's `arguments` and `results`.
Types carried_types(const Inference& in, std::size_t first, std::span<Value* const> arguments,
                    std::span<Value* const> results) {
  const std::size_t count = in.operand_count() - first;
  require(arguments.size() == count, "carries {} values, but its body takes {}", count,
          arguments.size());
  require(results.size() >= count, "carries {} values, but its body gives {}", count,
          results.size());
  Types types;
  for (std::size_t i = 0; i < count; ++i) {
    const TensorType& type = types.emplace_back(in.operand(first + i));
    require(arguments[i]->type() == type && results[i]->type() == type,
            "needs a carried value to keep its type, but {} goes in as {} and comes out as {}",
            type, arguments[i]->type(), results[i]->type());
  }
  return types;
}

Types infer_for(Inference& in) {
  const Graph& body = in.region(0);
  const Shape size{in.get(attr::kSize)};
  in.need_sizes(size);
  require(!body.arguments().empty() &&
              body.arguments().front()->type() == TensorType{.dtype = DType::kI64, .shape = {}},
          "needs a body whose first argument is the iteration, an i64[]");
  Types types = carried_types(in, 0, std::span(body.arguments()).subspan(1), body.results());
  for (const Value* collected : std::span(body.results()).subspan(types.size())) {
    TensorType& stack = types.emplace_back(collected->type());
    stack.shape.insert(stack.shape.begin(), size.front());
  }
  return types;
}

Tensors evaluate_for(const Evaluation& run) {
  Tensors results(run.operands().begin(), run.operands().end());
  const std::size_t carried = results.size();
  for (const Value* stack : std::span(run.node().results()).subspan(carried)) {
    results.emplace_back(stack->dtype(), run.resolve(stack->shape()));
  }
  const std::int64_t size = run.resolve(run.get(attr::kSize));
  for (std::int64_t iteration = 0; iteration < size; ++iteration) {
    Tensors arguments{Tensor::from(DType::kI64, {}, std::vector{iteration})};
    arguments.insert(arguments.end(), results.begin(), results.begin() + carried);
    const Tensors yielded = run.run_region(0, arguments);
    std::copy_n(yielded.begin(), carried, results.begin());
    for (std::size_t i = carried; i < results.size(); ++i) {
      std::ranges::copy(yielded[i].bytes(),
                        results[i].mutable_data() + (iteration * yielded[i].byte_size()));
    }
  }
  return results;
}

Types infer_while(Inference& in) {
  const TensorType& go = in.operand(0);
  const Graph& body = in.region(0);
  require(go.dtype == DType::kBool && element_count(go.shape) == 1,
          "needs one bool as its condition, but has {}", go);
  require(body.results().size() == in.operand_count() && body.results().front()->type() == go,
          "needs a body that gives the next condition, a {}, and then the carried values", go);
  return carried_types(in, 1, body.arguments(), std::span(body.results()).subspan(1));
}

Tensors evaluate_while(const Evaluation& run) {
  Tensors state(run.operands().begin(), run.operands().end());
  for (std::int64_t iteration = 0; state.front().values<std::int64_t>().front() != 0; ++iteration) {
    if (iteration == kMostIterations) {
      fail_endless_loop();
    }
    state = run.run_region(0, std::span(state).subspan(1));
  }
  state.erase(state.begin());
  return state;
}

Regions only(std::unique_ptr<Graph> region) {
  Regions regions;
  regions.push_back(std::move(region));
  return regions;
}

constexpr std::array kForAttributes{required(attr::kSize)};

}  // namespace

constexpr Op kFor{.name = "for",
                  .arity = {.required = 0, .most = Arity::kVariadic},
                  .attributes = kForAttributes,
                  .regions = 1,
                  .infer = infer_for,
                  .evaluate = evaluate_for};
constexpr Op kWhile{.name = "while",
                    .arity = {.required = 1, .most = Arity::kVariadic},
                    .regions = 1,
                    .infer = infer_while,
                    .evaluate = evaluate_while};

void fail_endless_loop() { fail("it has not ended after {} iterations", kMostIterations); }

Values for_loop(Builder& builder, const Dim& size, Values carried, std::unique_ptr<Graph> body) {
  return builder.create_node(kFor, std::move(carried), {attr::kSize(size)}, only(std::move(body)))
      .results();
}

Values while_loop(Builder& builder, Value* go, Values carried, std::unique_ptr<Graph> body) {
  carried.insert(carried.begin(), go);
  return builder.create_node(kWhile, std::move(carried), {}, only(std::move(body))).results();
}

}  // namespace mxc::ops
