#include "frontends/common/recurrent.h"

#include <memory>
#include <utility>

#include "ir/ops/control.h"
#include "ir/ops/elementwise.h"
#include "ir/ops/gather.h"
#include "ir/ops/layout.h"
#include "ir/ops/loops.h"
#include "ir/ops/matmul.h"
#include "ir/ops/source.h"

namespace mxc::decompose {
namespace {

// x · weightᵀ + bias + residual
Formula product(Builder& builder, Value* x, Value* weight, Value* bias = nullptr,
                Value* residual = nullptr) {
  return {builder, builder.create(ops::kLinear, {x, weight, bias, residual},
                                  {attr::kTransposedWeight(true)})};
}

Value* reversed(Builder& builder, Value* x) {
  return ops::slice(builder, x, 0, x->dim(0) - 1, x->dim(0), -1);
}

// A GRU that resets after its product needs that product with its own bias.
bool keeps_hidden_bias(const RecurrentLayer& layer) {
  return layer.cell == Cell::kGru && !layer.resets_before_product;
}

// Makes the nodes of one step. `projected` is that step's x·W + bias.
class Step {
 public:
  Step(Builder& builder, const RecurrentLayer& layer, Dim size, Value* projected)
      : builder_(&builder), layer_(&layer), size_(std::move(size)), projected_(projected) {}

  // From h, and c if there is one, to the next.
  Values advance(const Values& state) const {
    const Formula hidden(*builder_, state.front());
    if (layer_->cell == Cell::kLstm) {
      return lstm(hidden, hidden.lift(state.back()));
    }
    return {layer_->cell == Cell::kGru ? gru(hidden) : candidate(sums(hidden))};
  }

 private:
  Formula sums(Value* hidden) const {
    return product(*builder_, hidden, layer_->hidden_weight, nullptr, projected_);
  }

  Formula block(Value* x, std::int64_t axis, std::int64_t index) const {
    return {*builder_, ops::slice(*builder_, x, axis, size_ * index, size_)};
  }
  Formula part(Value* x, int gate, std::int64_t axis = 1) const {
    return block(x, axis, layer_->gate_blocks.at(gate));
  }

  Formula clipped(const Formula& x) const {
    return layer_->clip ? x.apply(ops::kMax, x.number(-*layer_->clip))
                              .apply(ops::kMin, x.number(*layer_->clip))
                        : x;
  }
  static Formula activate(const Formula& x, const RecurrentLayer::Function& given,
                          const Op& usual) {
    return given ? given(x) : x.apply(usual);
  }
  Formula gate(const Formula& x) const {
    return activate(clipped(x), layer_->gate_activation, ops::kSigmoid);
  }
  Formula candidate(const Formula& x) const {
    return activate(clipped(x), layer_->candidate_activation, ops::kTanh);
  }

  Formula gru(const Formula& hidden) const {
    enum Gate : std::uint8_t { kReset, kUpdate, kNew };
    Value* whole = keeps_hidden_bias(*layer_)
                       ? static_cast<Value*>(
                             product(*builder_, hidden, layer_->hidden_weight, layer_->hidden_bias))
                       : nullptr;
    const auto recurrent = [&](Gate which, Value* x) {
      return whole != nullptr ? part(whole, which)
                              : product(*builder_, x, part(layer_->hidden_weight, which, 0));
    };
    const Formula reset = gate(part(projected_, kReset) + recurrent(kReset, hidden));
    const Formula update = gate(part(projected_, kUpdate) + recurrent(kUpdate, hidden));
    const Formula fresh =
        candidate(part(projected_, kNew) + (whole != nullptr ? reset * recurrent(kNew, hidden)
                                                             : recurrent(kNew, reset * hidden)));
    return fresh + (update * (hidden - fresh));
  }

  Values lstm(const Formula& hidden, const Formula& cell) const {
    enum Gate : std::uint8_t { kInput, kForget, kCandidate, kOutput };
    Value* all = sums(hidden);
    const auto peeping_gate = [&](Gate which, std::int64_t peephole, const Formula& seen) {
      const Formula sum = part(all, which);
      return gate(layer_->peepholes != nullptr
                      ? sum + (seen * block(layer_->peepholes, 0, peephole))
                      : sum);
    };
    const Formula input = peeping_gate(kInput, 0, cell);
    const Formula forget =
        layer_->couples_gates ? input.number(1) - input : peeping_gate(kForget, 2, cell);
    const Formula kept = forget * cell;
    const Formula next_cell = kept + (input * candidate(part(all, kCandidate)));
    const Formula output = peeping_gate(kOutput, 1, next_cell);
    const Formula next = output * activate(next_cell, layer_->output_activation, ops::kTanh);
    return {layer_->projection != nullptr ? product(*builder_, next, layer_->projection) : next,
            next_cell};
  }

  Builder* builder_;
  const RecurrentLayer* layer_;
  Dim size_;
  Value* projected_;
};

Value* project_inputs(Builder& builder, Value* x, const RecurrentLayer& layer) {
  Value* bias = layer.input_bias;
  if (layer.hidden_bias != nullptr && !keeps_hidden_bias(layer)) {
    bias =
        bias != nullptr ? builder.create(ops::kAdd, {bias, layer.hidden_bias}) : layer.hidden_bias;
  }
  return product(builder, layer.reverse ? reversed(builder, x) : x, layer.input_weight, bias);
}

// bool[T, B, 1], in the order of the steps.
Value* active_steps(Builder& builder, const Value* x, const RecurrentLayer& layer) {
  Value* times = ops::reshape(builder, ops::iota(builder, x->dim(0)), {x->dim(0), 1, 1});
  Value* lengths =
      ops::reshape(builder, ops::cast(builder, layer.lengths, DType::kI64), {x->dim(1), 1});
  return builder.create(ops::kLess, {layer.reverse ? reversed(builder, times) : times, lengths});
}

Value* initial_state(Builder& builder, Value* given, const TensorType& type) {
  if (given == nullptr) {
    return ops::broadcast(builder, ops::scalar(builder, type.dtype, 0), type.shape);
  }
  require(given->dtype() == type.dtype && given->rank() == type.rank(),
          "an initial state must be {}, but it is {}", type, given->type());
  for (std::int64_t axis = 0; axis < type.rank(); ++axis) {
    builder.assume(equal(given->dim(axis), type.dim(axis)), "an initial state of the state's size");
  }
  return ops::as_type(builder, given, type);
}

}  // namespace

std::int64_t gate_count(Cell cell) {
  if (cell == Cell::kSimple) {
    return 1;
  }
  return cell == Cell::kGru ? 3 : 4;
}

Recurrence recur(Builder& builder, Value* x, const RecurrentLayer& layer) {
  require(x->rank() == 3 && layer.hidden_weight->rank() == 2,
          "it needs steps of rank 3 and weights of rank 2, but has {} and {}", x->type(),
          layer.hidden_weight->type());
  const Dim size = floor_div(layer.hidden_weight->dim(0), gate_count(layer.cell));
  builder.assume(equal(size * gate_count(layer.cell), layer.hidden_weight->dim(0)),
                 "weights with a block for each gate");
  Value* projected = project_inputs(builder, x, layer);
  Value* active = layer.lengths != nullptr ? active_steps(builder, x, layer) : nullptr;
  Values initial{
      initial_state(builder, layer.initial_hidden,
                    {.dtype = x->dtype(), .shape = {x->dim(1), layer.hidden_weight->dim(1)}})};
  if (layer.cell == Cell::kLstm) {
    initial.push_back(initial_state(builder, layer.initial_cell,
                                    {.dtype = x->dtype(), .shape = {x->dim(1), size}}));
  }

  auto body = std::make_unique<Graph>(&builder.graph());
  Builder inner(*body);
  inner.set_origin(builder.origin());
  Value* iteration = body->add_argument({.dtype = DType::kI64, .shape = {}});
  Values state;
  for (const Value* value : initial) {
    state.push_back(body->add_argument(value->type()));
  }
  Values next =
      Step(inner, layer, size, ops::gather(inner, projected, iteration, 0)).advance(state);
  Value* shown = next.front();
  if (active != nullptr) {
    Value* now = ops::gather(inner, active, iteration, 0);
    shown = inner.create(ops::kSelect, {now, shown, ops::scalar(inner, x->dtype(), 0)});
    for (std::size_t i = 0; i < next.size(); ++i) {
      next[i] = inner.create(ops::kSelect, {now, next[i], state[i]});
    }
  }
  for (std::size_t i = 0; i < next.size(); ++i) {
    next[i] = ops::as_type(inner, next[i], state[i]->type());
  }
  next.push_back(ops::as_type(inner, shown, state.front()->type()));
  ops::yield(inner, next);

  const Values results = ops::for_loop(builder, x->dim(0), initial, std::move(body));
  return {.all = layer.reverse ? reversed(builder, results.back()) : results.back(),
          .hidden = results.front(),
          .cell = layer.cell == Cell::kLstm ? results[1] : nullptr};
}

}  // namespace mxc::decompose
