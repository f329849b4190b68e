// One direction of a recurrent layer, as a `for`. The inputs of all steps are projected by one
// product before the loop, so that a step is one small product and elementwise arithmetic.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>

#include "ir/formula.h"

namespace mxc::decompose {

// With f the gate activation, g the candidate's and k the output's, and [x, h] for x·W + h·R +
// bias:
//   kSimple  h′ = g([x, h])
//   kGru     r, z = f([x, h]);  n = g(x·W + r ⊙ (h·R + bias));  h′ = (1 - z) ⊙ n + z ⊙ h
//   kLstm    i, f, o = f([x, h]);  c′ = f ⊙ c + i ⊙ g([x, h]);  h′ = o ⊙ k(c′)
enum class Cell : std::uint8_t { kSimple, kGru, kLstm };

std::int64_t gate_count(Cell cell);

// G is the number of gates, H the size of each, and P that of h, which is H without a projection.
// All tensors but the two weights may be null.
struct RecurrentLayer {
  using Function = std::function<Formula(const Formula&)>;

  Cell cell = Cell::kSimple;
  Value* input_weight = nullptr;    // [G·H, I]
  Value* hidden_weight = nullptr;   // [G·H, P]
  Value* input_bias = nullptr;      // [G·H]
  Value* hidden_bias = nullptr;     // [G·H]
  Value* initial_hidden = nullptr;  // [B, P]; zeros if null.
  Value* initial_cell = nullptr;    // [B, H]
  // [B] integers. A row's steps from its length on keep the state, and give zeros.
  Value* lengths = nullptr;
  bool reverse = false;
  // The block of the weights that each gate has, for the gates r, z, n or i, f, candidate, o.
  Axes gate_blocks = {0, 1, 2, 3};

  // If not set: sigmoid, tanh and tanh.
  Function gate_activation;
  Function candidate_activation;
  Function output_activation;
  std::optional<double> clip;  // Bounds what goes into f and g.

  bool resets_before_product = false;  // GRU: n = g(x·W + (r ⊙ h)·R + bias)
  bool couples_gates = false;          // LSTM: f = 1 - i
  Value* peepholes = nullptr;          // LSTM: [3·H], the weights of c in i, o and f.
  Value* projection = nullptr;         // LSTM: [P, H], which h′ is multiplied by.
};

struct Recurrence {
  Value* all = nullptr;     // [T, B, P], in the order of the input.
  Value* hidden = nullptr;  // [B, P], after the last step.
  Value* cell = nullptr;    // [B, H]; null unless it is an LSTM.
};

// `x` is [T, B, I].
Recurrence recur(Builder& builder, Value* x, const RecurrentLayer& layer);

}  // namespace mxc::decompose
