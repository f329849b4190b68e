// RNN, GRU and LSTM.
#include "frontends/common/recurrent.h"

#include <algorithm>
#include <array>
#include <cctype>
#include <string>

#include "frontends/common/axes.h"
#include "frontends/onnx/ops/table.h"
#include "ir/ops/activation.h"
#include "ir/ops/assembly.h"
#include "ir/ops/elementwise.h"
#include "ir/ops/layout.h"

namespace mxc::from_onnx {
namespace {

using decompose::Cell;
using decompose::RecurrentLayer;

enum Input : std::uint8_t { kX, kW, kR, kBias, kLengths, kHidden, kCell, kPeepholes };

// An activation, with the defaults of the parameters that it takes.
struct NamedActivation {
  using Function = Formula (*)(const Formula& x, double alpha, double beta);

  constexpr NamedActivation(std::string_view word, Function function,
                            std::optional<double> first = {}, std::optional<double> second = {})
      : name(word), apply(function), alpha(first), beta(second) {}

  std::string_view name;
  Function apply;
  std::optional<double> alpha;
  std::optional<double> beta;
};

Formula above(const Formula& x, double bound) { return x.apply(ops::kMax, x.number(bound)); }
Formula below(const Formula& x, double bound) { return x.apply(ops::kMin, x.number(bound)); }

constexpr auto kActivations = std::to_array<NamedActivation>({
    {"relu", [](const Formula& x, double, double) { return x.apply(ops::kRelu); }},
    {"tanh", [](const Formula& x, double, double) { return x.apply(ops::kTanh); }},
    {"sigmoid", [](const Formula& x, double, double) { return x.apply(ops::kSigmoid); }},
    {"affine", [](const Formula& x, double a, double b) { return (x * a) + b; }, 1, 0},
    {"leakyrelu",
     [](const Formula& x, double a, double) { return above(x, 0) + (below(x, 0) * a); }, 0.01},
    {"thresholdedrelu",
     [](const Formula& x, double a, double) {
       return above(x, a) * x.number(a).apply(ops::kLess, x).cast(x->dtype());
     },
     1},
    {"scaledtanh",
     [](const Formula& x, double a, double b) { return (x * b).apply(ops::kTanh) * a; }, 1, 1},
    {"hardsigmoid",
     [](const Formula& x, double a, double b) { return below(above((x * a) + b, 0), 1); }, 0.2,
     0.5},
    {"elu",
     [](const Formula& x, double a, double) {
       return above(x, 0) + ((below(x, 0).apply(ops::kExp) - 1) * a);
     },
     1},
    {"softsign", [](const Formula& x, double, double) { return x / (x.apply(ops::kAbs) + 1); }},
    {"softplus",
     [](const Formula& x, double, double) {
       return above(x, 0) + ((-x.apply(ops::kAbs)).apply(ops::kExp) + 1).apply(ops::kLog);
     }},
});

// Each activation that takes a parameter uses up the next one of that list.
std::vector<RecurrentLayer::Function> read_activations(Call& call) {
  Reals alphas = call.find<Reals>("activation_alpha").value_or(Reals{});
  Reals betas = call.find<Reals>("activation_beta").value_or(Reals{});
  const auto take = [](Reals& given, std::optional<double> fallback) {
    if (fallback && !given.empty()) {
      fallback = given.front();
      given.erase(given.begin());
    }
    return fallback.value_or(0);
  };
  std::vector<RecurrentLayer::Function> functions;
  for (const std::string& name : call.find<Names>("activations").value_or(Names{})) {
    const auto* known = std::ranges::find_if(kActivations, [&](const NamedActivation& it) {
      return std::ranges::equal(it.name, name,
                                [](char a, unsigned char b) { return a == std::tolower(b); });
    });
    require(known != kActivations.end(), "the activation {} is not supported", quote(name));
    functions.emplace_back(
        [apply = known->apply, alpha = take(alphas, known->alpha),
         beta = take(betas, known->beta)](const Formula& x) { return apply(x, alpha, beta); });
  }
  return functions;
}

class RecurrentCall {
 public:
  RecurrentCall(Call& call, Cell cell)
      : call_(&call),
        builder_(&call.builder()),
        cell_(cell),
        batch_first_(call.get_flag("layout")),
        reversals_(call.get_choice<std::vector<bool>>(
            "direction",
            {{"forward", {false}}, {"reverse", {true}}, {"bidirectional", {false, true}}})),
        activations_(read_activations(call)) {}

  Values translate() const {
    Value* x = in_layout(call_->input(kX));
    Values all;
    Values hidden;
    Values cell;
    for (std::size_t direction = 0; direction < reversals_.size(); ++direction) {
      const decompose::Recurrence result = decompose::recur(*builder_, x, layer(direction));
      all.push_back(result.all);
      hidden.push_back(result.hidden);
      cell.push_back(result.cell);
    }
    // Joined as [T, B, D, H], which is how the next layer wants them.
    const Axes order = batch_first_ ? Axes{1, 0, 2, 3} : Axes{0, 2, 1, 3};
    Values results{ops::transpose(*builder_, stack(all, 2), order), in_layout(stack(hidden, 0))};
    if (cell_ == Cell::kLstm) {
      results.push_back(in_layout(stack(cell, 0)));
    }
    return results;
  }

 private:
  // To or from the layout that has the batch second.
  Value* in_layout(Value* x) const {
    require_rank(x, 3, "the input, like each state,");
    return batch_first_ ? ops::transpose(*builder_, x, {1, 0, 2}) : x;
  }

  Value* stack(Values parts, std::int64_t axis) const {
    for (Value*& part : parts) {
      part = unsqueeze(*builder_, part, {axis});
    }
    return parts.size() == 1 ? parts.front() : ops::concat(*builder_, parts, axis);
  }

  // Null if the input is absent.
  Value* part_of(Input index, std::int64_t rank, std::size_t direction) const {
    Value* x = call_->optional_input(index);
    if (x == nullptr) {
      return nullptr;
    }
    require_rank(x, rank, fmt::format("input {}", static_cast<int>(index)));
    x = index == kHidden || index == kCell ? in_layout(x) : x;
    builder_->assume(equal(x->dim(0), std::ssize(reversals_)), "a part for each direction");
    return squeeze(*builder_, ops::slice(*builder_, x, 0, static_cast<std::int64_t>(direction), 1),
                   {0});
  }

  RecurrentLayer layer(std::size_t direction) const {
    require(call_->has_input(kW) && call_->has_input(kR), "a weight is missing");
    RecurrentLayer layer{.cell = cell_,
                         .input_weight = part_of(kW, 3, direction),
                         .hidden_weight = part_of(kR, 3, direction),
                         .initial_hidden = part_of(kHidden, 3, direction),
                         .lengths = call_->optional_input(kLengths),
                         .reverse = reversals_[direction],
                         .clip = call_->find<double>("clip")};
    const Dim size = layer.hidden_weight->dim(1);
    if (const auto stated = call_->find<std::int64_t>("hidden_size")) {
      builder_->assume(equal(size, *stated), "weights of its hidden_size");
    }
    if (Value* biases = part_of(kBias, 2, direction)) {
      const Dim half = layer.hidden_weight->dim(0);
      builder_->assume(equal(biases->dim(0), half * 2), "a bias for each row of both weights");
      layer.input_bias = ops::slice(*builder_, biases, 0, 0, half);
      layer.hidden_bias = ops::slice(*builder_, biases, 0, half, half);
    }
    if (cell_ == Cell::kGru) {
      layer.gate_blocks = {1, 0, 2};
      layer.resets_before_product = call_->get_integer("linear_before_reset", 0) == 0;
    } else if (cell_ == Cell::kLstm) {
      layer.gate_blocks = {0, 2, 3, 1};
      layer.couples_gates = call_->get_flag("input_forget");
      layer.initial_cell = part_of(kCell, 3, direction);
      layer.peepholes = part_of(kPeepholes, 2, direction);
    }
    set_activations(layer, direction);
    return layer;
  }

  void set_activations(RecurrentLayer& layer, std::size_t direction) const {
    std::vector slots{&layer.candidate_activation};
    if (cell_ != Cell::kSimple) {
      slots.insert(slots.begin(), &layer.gate_activation);
    }
    if (cell_ == Cell::kLstm) {
      slots.push_back(&layer.output_activation);
    }
    require(activations_.empty() || activations_.size() >= slots.size() * reversals_.size(),
            "it needs {} activations for each direction", slots.size());
    for (std::size_t i = 0; i < slots.size() && !activations_.empty(); ++i) {
      *slots[i] = activations_[(direction * slots.size()) + i];
    }
  }

  Call* call_;
  Builder* builder_;
  Cell cell_;
  bool batch_first_;
  std::vector<bool> reversals_;  // One for each direction.
  std::vector<RecurrentLayer::Function> activations_;
};

template <Cell kKind>
Values recurrent(Call& call) {
  return RecurrentCall(call, kKind).translate();
}

constexpr auto kConverters = std::to_array<Converter>({
    {"GRU", recurrent<Cell::kGru>},
    {"LSTM", recurrent<Cell::kLstm>},
    {"RNN", recurrent<Cell::kSimple>},
});

}  // namespace

Converters recurrent_converters() { return kConverters; }

}  // namespace mxc::from_onnx
