// LSTM, GRU and plain recurrent layers, and their single steps.
#include "frontends/common/recurrent.h"

#include <algorithm>
#include <array>
#include <span>

#include "frontends/torch/ops/operands.h"
#include "frontends/torch/ops/table.h"
#include "ir/ops/activation.h"
#include "ir/ops/assembly.h"
#include "ir/ops/layout.h"

namespace mxc::from_torch {
namespace {

RecurrentLayer empty_layer(Cell cell, bool rectifies) {
  RecurrentLayer layer;
  layer.cell = cell;
  if (rectifies) {
    layer.candidate_activation = [](const Formula& x) { return x.apply(ops::kRelu); };
  }
  return layer;
}

// h, and for an LSTM also c.
Values read_states(Call& call, Cell cell) {
  const Values states = cell == Cell::kLstm ? call.get<Values>("hx") : Values{call.tensor("hx")};
  require(
      states.size() == (cell == Cell::kLstm ? 2 : 1) && std::ranges::count(states, nullptr) == 0,
      "an LSTM needs two states");
  return states;
}

// Each direction of each layer has two weights, then perhaps two biases, then perhaps a projection.
void assign_parameters(RecurrentLayer& layer, std::span<Value* const> parameters, bool has_biases) {
  const std::size_t count = has_biases ? 4 : 2;
  const bool projects = layer.cell == Cell::kLstm && parameters.size() == count + 1;
  require((projects || parameters.size() == count) && std::ranges::count(parameters, nullptr) == 0,
          "a layer cannot have {} parameters", parameters.size());
  layer.input_weight = parameters[0];
  layer.hidden_weight = parameters[1];
  layer.input_bias = has_biases ? parameters[2] : nullptr;
  layer.hidden_bias = has_biases ? parameters[3] : nullptr;
  layer.projection = projects ? parameters.back() : nullptr;
}

// Gives all the last layer's outputs, and then the last states of every direction of every layer.
template <Cell kCell, bool kRectifies = false>
Values layers(Call& call) {
  Builder& builder = call.builder();
  const bool drops = call.get<double>("dropout") != 0;
  require(!call.get<bool>("train") || !drops,
          "dropout is random in training; call model.eval() before exporting");
  const auto parameters = call.get<Values>("params");
  const Values states = read_states(call, kCell);
  const auto depth = call.get<std::int64_t>("num_layers");
  const std::int64_t directions = call.get<bool>("bidirectional") ? 2 : 1;
  require(depth > 0 && depth < std::ssize(parameters) &&
              std::ssize(parameters) % (depth * directions) == 0,
          "{} parameters do not fit {} layers", parameters.size(), depth);
  const std::int64_t each = std::ssize(parameters) / (depth * directions);
  const Axes order = call.get<bool>("batch_first") ? Axes{1, 0, 2} : Axes{0, 1, 2};

  Value* x = ops::transpose(builder, call.tensor("input"), order);
  std::vector<Values> last_states(states.size());
  for (std::int64_t first = 0; first < depth * directions; first += directions) {
    Values outputs;
    for (std::int64_t index = first; index < first + directions; ++index) {
      const auto initial = [&](Value* state) {
        require_rank(state, 3, "a state");
        return squeeze(builder, ops::slice(builder, state, 0, index, 1), {0});
      };
      RecurrentLayer layer = empty_layer(kCell, kRectifies);
      assign_parameters(layer, std::span(parameters).subspan(index * each, each),
                        call.get<bool>("has_biases"));
      layer.initial_hidden = initial(states.front());
      layer.initial_cell = kCell == Cell::kLstm ? initial(states.back()) : nullptr;
      layer.reverse = index != first;
      const Recurrence run = recur(builder, x, layer);
      outputs.push_back(run.all);
      for (std::size_t i = 0; i < states.size(); ++i) {
        last_states[i].push_back(unsqueeze(builder, i == 0 ? run.hidden : run.cell, {0}));
      }
    }
    x = ops::concat(builder, outputs, 2);
  }
  Values results{ops::transpose(builder, x, order)};
  for (const Values& parts : last_states) {
    const bool is_wanted = call.site().wants_result(results.size());
    results.push_back(is_wanted ? ops::concat(builder, parts, 0) : nullptr);
  }
  return results;
}

template <Cell kCell, bool kRectifies = false>
Values step(Call& call) {
  const Values states = read_states(call, kCell);
  RecurrentLayer layer = empty_layer(kCell, kRectifies);
  layer.input_weight = call.tensor("w_ih");
  layer.hidden_weight = call.tensor("w_hh");
  layer.input_bias = call.optional_tensor("b_ih");
  layer.hidden_bias = call.optional_tensor("b_hh");
  layer.initial_hidden = states.front();
  layer.initial_cell = kCell == Cell::kLstm ? states.back() : nullptr;
  Builder& builder = call.builder();
  const Recurrence run = recur(builder, unsqueeze(builder, call.tensor("input"), {0}), layer);
  return kCell == Cell::kLstm ? Values{run.hidden, run.cell} : Values{run.hidden};
}

constexpr auto kConverters = std::to_array<Converter>({
    {"gru.input", layers<Cell::kGru>},
    {"gru_cell", step<Cell::kGru>},
    {"lstm.input", layers<Cell::kLstm>},
    {"lstm_cell", step<Cell::kLstm>},
    {"rnn_relu.input", layers<Cell::kSimple, true>},
    {"rnn_relu_cell", step<Cell::kSimple, true>},
    {"rnn_tanh.input", layers<Cell::kSimple>},
    {"rnn_tanh_cell", step<Cell::kSimple>},
});

}  // namespace

Converters recurrent_converters() { return kConverters; }

}  // namespace mxc::from_torch
