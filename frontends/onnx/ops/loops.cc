// Loop and Scan.
#include "ir/ops/loops.h"

#include <algorithm>
#include <array>
#include <span>
#include <utility>

#include "frontends/common/axes.h"
#include "frontends/onnx/ops/table.h"
#include "ir/folding.h"
#include "ir/ops/assembly.h"
#include "ir/ops/elementwise.h"
#include "ir/ops/gather.h"
#include "ir/ops/layout.h"
#include "ir/ops/source.h"
#include "ir/support/limits.h"

namespace mxc::from_onnx {
namespace {

// The arguments of a body: a counter, and then the carried values.
Types counter_and(const Values& carried) {
  Types types{{.dtype = DType::kI64, .shape = {}}};
  for (const Value* value : carried) {
    types.push_back(value->type());
  }
  return types;
}

Values carried_into(const Block& body) {
  return {body.arguments().begin() + 1, body.arguments().end()};
}

// A size that can only grow, as from n to n + m, is not meant to stay.
bool may_have_type(const Value* value, const TensorType& type) {
  return value->dtype() == type.dtype &&
         std::ranges::equal(value->shape(), type.shape, [](const Dim& a, const Dim& b) {
           const Proof same = prove(equal(a, b));
           return same == Proof::kProved || (same == Proof::kUnknown && !proved(at_least(a, b)));
         });
}

// Gives the first results the types of the body's carried arguments.
Values keep_types(Block& body, Values results) {
  const Values carried = carried_into(body);
  for (std::size_t i = 0; i < carried.size(); ++i) {
    const TensorType& type = carried[i]->type();
    require(may_have_type(results[i], type), "a state that turns from {} into {} is not supported",
            type, results[i]->type());
    for (std::int64_t axis = 0; axis < type.rank(); ++axis) {
      body.builder().assume(equal(results[i]->dim(axis), type.dim(axis)),
                            "a carried value that keeps its shape");
    }
    results[i] = ops::as_type(body.builder(), results[i], type);
  }
  return results;
}

// A `for` if the body cannot end it, and otherwise a `while`. Scan outputs need the number of
// iterations first, so for them a `while` counts and a `for` does the work again. A loop whose
// values do not keep their types is unrolled.
class Loop {
 public:
  explicit Loop(Call& call)
      : call_(&call),
        builder_(&call.builder()),
        graph_(call.get<Subgraph>("body")),
        limit_(optional_scalar(0, DType::kI64)),
        go_(optional_scalar(1, DType::kBool)),
        initial_(call.operands_from(2)) {
    require(limit_ != nullptr || go_ != nullptr,
            "it has neither a trip count nor a condition, so it never ends");
    require(graph_->outputs.size() > initial_.size(),
            "it carries {} values, but its body has {} outputs", initial_.size(),
            graph_->outputs.size());
  }

  Operands translate() {
    const Form form = std::ranges::all_of(initial_, is_tensor) ? probe() : Form::kUnrolled;
    if (form == Form::kUnrolled) {
      return with_context(
          [] { return "it carries a sequence or values whose shapes change, so it is unrolled"; },
          [&] { return unroll(); });
    }
    if (form == Form::kCounted) {
      const Formula limit(*builder_, limit_);
      Formula count = limit.apply(ops::kMax, limit.number(0));
      return repeat(go_ != nullptr ? count * count.lift(go_).cast(DType::kI64) : count);
    }
    const Values results = repeat_while();
    return graph_->outputs.size() > initial_.size() + 1
               ? repeat(results.front())
               : Operands(results.begin() + 1, results.end());
  }

 private:
  enum class Form : std::uint8_t { kCounted, kConditional, kUnrolled };

  struct Iteration {
    Value* go;         // A bool scalar. Without a condition on the loop, it is true.
    Operands outputs;  // The carried values, then the scan outputs.
  };

  Value* optional_scalar(std::size_t index, DType dtype) const {
    Value* value = call_->optional_input(index);
    require(value == nullptr || value->dtype() == dtype, "input {} must be of type {}", index,
            dtype);
    return value != nullptr ? as_scalar(*builder_, value) : nullptr;
  }

  Iteration iterate(Block& block, Value* counter, Operands carried) const {
    Value* yes = ops::scalar(block.builder(), DType::kBool, 1);
    carried.insert(carried.begin(), {counter, yes});
    const Operands outputs = call_->translate(block, *graph_, std::move(carried));
    Value* go = as_scalar(block.builder(), as_tensor(outputs.front()));
    require(go->dtype() == DType::kBool, "the condition must be a bool, not {}", go->dtype());
    return {.go = go_ != nullptr ? go : yes, .outputs = {outputs.begin() + 1, outputs.end()}};
  }
  Iteration iterate(Block& body) const {
    return iterate(body, body.arguments().front(), as_operands(carried_into(body)));
  }

  Form probe() const {
    const Values initial = as_tensors(initial_);
    Block body(call_->block(), counter_and(initial));
    const auto [go, outputs] = iterate(body);
    for (std::size_t i = 0; i < outputs.size(); ++i) {
      const bool fits =
          is_tensor(outputs[i]) &&
          (i < initial.size() ? may_have_type(as_tensor(outputs[i]), initial[i]->type())
                              : !body.has_own_size(as_tensor(outputs[i])->type()));
      if (!fits) {
        return Form::kUnrolled;
      }
    }
    return limit_ != nullptr && splat_of(go) == 1 ? Form::kCounted : Form::kConditional;
  }

  Operands repeat(Value* count) const {
    const Dim size = call_->block().sizes(count).front();
    builder_->assume(at_most(size, kAnySize.high), "a trip count that ends");
    const Values initial = as_tensors(initial_);
    Block body(call_->block(), counter_and(initial));
    const Values results = keep_types(body, as_tensors(iterate(body).outputs));
    return as_operands(ops::for_loop(*builder_, size, initial, body.finish(results)));
  }

  Value* goes_on(Builder& builder, Value* go, Value* counter) const {
    return limit_ == nullptr
               ? go
               : builder.create(ops::kAnd, {go, builder.create(ops::kLess, {counter, limit_})});
  }

  // Gives the number of iterations, and then the carried values.
  Values repeat_while() const {
    Values state = as_tensors(initial_);
    Value* zero = ops::scalar(*builder_, DType::kI64, 0);
    Value* starts = goes_on(*builder_, go_, zero);
    Block body(call_->block(), counter_and(state));
    const auto [go, outputs] = iterate(body);
    Values next = keep_types(body, as_tensors(outputs));
    next.resize(state.size());
    Value* counter = Formula(body.builder(), body.arguments().front()) + 1;
    next.insert(next.begin(), {goes_on(body.builder(), go, counter), counter});
    state.insert(state.begin(), zero);
    return ops::while_loop(*builder_, starts, state, body.finish(next));
  }

  bool is_true(Value* condition) const {
    const std::optional<double> known = splat_of(condition);
    if (!known) {
      call_->block().want_inputs_behind(condition);
      fail("the number of its iterations must be known when compiling");
    }
    return *known != 0;
  }

  Operands unroll() const {
    if (const auto limit = contents_of(limit_);
        limit && !call_->block().is_computed(limit->front())) {
      to_integers(*limit, "its trip count");
    }
    Operands carried = initial_;
    std::vector<Values> rows(graph_->outputs.size() - 1 - carried.size());
    Value* go = go_ != nullptr ? go_ : ops::scalar(*builder_, DType::kBool, 1);
    for (std::int64_t count = 0;; ++count) {
      Value* counter = ops::dims(*builder_, {count}, {});
      if (!is_true(goes_on(*builder_, go, counter))) {
        break;
      }
      limits::kUnrolledIterations.check(count + 1);
      const Iteration iteration = iterate(call_->block(), counter, carried);
      go = iteration.go;
      std::copy_n(iteration.outputs.begin(), carried.size(), carried.begin());
      for (std::size_t i = 0; i < rows.size(); ++i) {
        rows[i].push_back(
            unsqueeze(*builder_, as_tensor(iteration.outputs[carried.size() + i]), {0}));
      }
    }
    for (const Values& parts : rows) {
      require(!parts.empty(), "a scan output of no iterations is not supported");
      carried.emplace_back(ops::concat(*builder_, parts, 0));
    }
    return carried;
  }

  Call* call_;
  Builder* builder_;
  Subgraph graph_;
  Value* limit_;
  Value* go_;
  Operands initial_;
};

Operands loop(Call& call) { return Loop(call).translate(); }

// An attribute with a number for each scanned input or output; zeros by default.
Integers per_scan(Call& call, std::string_view name, std::size_t count) {
  Integers numbers = call.find<Integers>(name).value_or(Integers(count, 0));
  require(numbers.size() == count, "{} has {} entries for {} tensors", name, numbers.size(), count);
  return numbers;
}

// Along the first axis.
Value* in_direction(Builder& builder, Value* x, std::int64_t direction) {
  require(direction == 0 || direction == 1, "a direction must be 0 or 1, not {}", direction);
  return direction == 0 ? x : ops::slice(builder, x, 0, x->dim(0) - 1, x->dim(0), -1);
}

Value* move_axis(Builder& builder, Value* x, std::int64_t from, std::int64_t to) {
  Axes order = identity_permutation(x->rank());
  from = normalize_axis(from, x->rank());
  order.erase(order.begin() + from);
  order.insert(order.begin() + normalize_axis(to, x->rank()), from);
  return ops::transpose(builder, x, order);
}

// A `for` along the first axis of `scanned`. `step` takes the body and the states, followed by a
// row of each scanned tensor.
template <typename Step>
Values for_each_row(Block& outer, const Values& states, const Values& scanned, const Step& step) {
  for (const Value* x : scanned) {
    require_rank_at_least(x, 1, "a scanned input");
    outer.builder().assume(equal(x->dim(0), scanned.front()->dim(0)), "inputs of one length");
  }
  Block body(outer, counter_and(states));
  Values arguments = carried_into(body);
  for (Value* x : scanned) {
    arguments.push_back(ops::gather(body.builder(), x, body.arguments().front(), 0));
  }
  const Values results = keep_types(body, step(body, arguments));
  require(
      std::ranges::none_of(results, [&](const Value* it) { return body.has_own_size(it->type()); }),
      "a scan output whose shape the body computes is not supported");
  return ops::for_loop(outer.builder(), scanned.front()->dim(0), states, body.finish(results));
}

Values scan(Call& call) {
  const auto graph = call.get<Subgraph>("body");
  const bool is_batched = call.opset() < 9;
  require(!is_batched || !call.has_input(0), "sequence_lens is not supported");
  const Values inputs = as_tensors(call.operands_from(is_batched ? 1 : 0));
  const auto scanned_count = call.get<std::int64_t>("num_scan_inputs");
  require(scanned_count > 0 && scanned_count <= std::ssize(inputs),
          "it cannot scan {} of {} inputs", scanned_count, inputs.size());
  const std::size_t state_count = inputs.size() - scanned_count;
  require(graph->outputs.size() >= state_count, "it has {} states, but its body has {} outputs",
          state_count, graph->outputs.size());
  const std::size_t output_count = graph->outputs.size() - state_count;
  const Integers input_axes = per_scan(call, "scan_input_axes", scanned_count);
  const Integers input_directions =
      per_scan(call, is_batched ? "directions" : "scan_input_directions", scanned_count);
  const Integers output_axes = per_scan(call, "scan_output_axes", output_count);
  const Integers output_directions = per_scan(call, "scan_output_directions", output_count);

  const auto scan_one = [&](Block& block, Values states) {
    Builder& builder = block.builder();
    Values scanned;
    for (std::int64_t i = 0; i < scanned_count; ++i) {
      Value* x = move_axis(builder, states[state_count + i], input_axes[i], 0);
      scanned.push_back(in_direction(builder, x, input_directions[i]));
    }
    states.resize(state_count);
    Values results =
        for_each_row(block, states, scanned, [&](Block& body, const Values& arguments) {
          return as_tensors(call.translate(body, *graph, as_operands(arguments)));
        });
    for (std::size_t i = 0; i < output_count; ++i) {
      Value*& y = results[state_count + i];
      y = move_axis(builder, in_direction(builder, y, output_directions[i]), 0, output_axes[i]);
    }
    return results;
  };
  return is_batched ? for_each_row(call.block(), {}, inputs, scan_one)
                    : scan_one(call.block(), inputs);
}

constexpr auto kConverters = std::to_array<Converter>({
    {"Loop", loop},
    {"Scan", scan},
});

}  // namespace

Converters loop_converters() { return kConverters; }

}  // namespace mxc::from_onnx
