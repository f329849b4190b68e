// Finds the nodes whose rows for padded tokens cannot reach an output.
//
// A node is packed if it is row-wise, and each use of its results is one of these:
//   - token by token, in another packed node;
//   - as the keys or values of an attention that hides keys;
//   - by a reading or a gate, which looks at only some of the rows.
// Which rows the last two need is known before any packed node runs. If those are kept, then by
// induction each packed node gets its kept rows right, and nothing depends on the others.
#pragma once

#include <unordered_set>
#include <vector>

#include "passes/rewrite/log.h"
#include "passes/trim/score_bounds.h"
#include "passes/trim/selection.h"
#include "passes/trim/tokens.h"

namespace mxc {

inline constexpr const char* kSkipPadding = "skip-padding";

// A use of a value that ignores its rows wherever another operand says so.
struct Gate {
  enum class Kind : std::uint8_t {
    kFactor,   // x · mask
    kWeights,  // matmul(mask, x)
    kIfTrue,   // select(mask, x, y)
    kIfFalse,  // select(mask, y, x)
  };

  Kind kind = Kind::kFactor;
  const Value* gated = nullptr;
  Value* mask = nullptr;
};

struct HidingAttention {
  const Node* node = nullptr;
  LevelLimits limits;
};

struct PaddingProof {
  bool is_late(const Value* value) const { return late.contains(value->producer()); }
  bool is_packed(const Value* value) const { return packed.contains(value->producer()); }
  bool hides_keys(const Node& node) const;
  // How a node that is not packed takes a few rows of a packed value, if it does.
  const Reading* reading_by(const Node& node) const;

  Tokens tokens;
  // The products on tokens, and all that depends on one. The other nodes can run first.
  std::unordered_set<const Node*> late;
  std::unordered_set<const Node*> packed;  // Some of the late ones.

  // What decides the rows to keep. None of their masks or indices is late.
  std::vector<HidingAttention> attentions;
  std::vector<Reading> readings;
  std::vector<Gate> gates;
  // Computed from float inputs, and read by packed nodes. A NaN in a hidden row of one reaches the
  // outputs, as 0 · NaN.
  Values float_sources;
};

// Looks at the outermost graph, which has no `fused` nodes. Gives nothing if no product can be
// packed, and logs why where there is a mask.
std::optional<PaddingProof> prove_padding_unused(const Graph& graph, RewriteLog& log);

}  // namespace mxc
