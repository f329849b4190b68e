// The lowered model: a flat list of steps over numbered buffers, for all shapes at once.
#pragma once

#include <cstddef>
#include <memory>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "ir/module.h"
#include "runtime/kernel.h"
#include "runtime/memory_planner.h"
#include "runtime/view.h"
#include "runtime/weight_cache.h"

namespace mxc {

// A dense tensor: a constant, an input or output of the caller's, or else a part of the arena.
struct Buffer {
  TensorType type;
  std::optional<Constant> constant;
  // Where kernels read the constant; null if they all keep it packed.
  std::shared_ptr<const std::byte> uploaded;
  Lifetime lifetime;
  std::size_t stage = 0;            // Whose arena it is in.
  std::optional<std::size_t> port;  // The input or output that it is.
};

struct Call {
  std::string_view op;
  const Node* node = nullptr;  // For a copy, the node that needs it.
  Kernel kernel;
  std::vector<std::optional<View>> operands;
  std::vector<View> results;
  // A Loop step, if the result's buffer has room for one result for each of its iterations.
  std::optional<std::size_t> stacked_by;
};

// Checks the guards of a region, whose steps are those up to `end`.
struct Enter {
  const Graph* region = nullptr;
  std::size_t end = 0;
  std::vector<View> results;  // Those of its owner that the region writes.
};

// Goes forwards to `target`, unless there is a condition and it is true.
struct Jump {
  std::optional<View> unless;
  std::size_t target = 0;
};

// Starts a `for` or a `while`, whose steps are those up to `end`. The last of them is its Next.
struct Loop {
  const Node* node = nullptr;
  std::optional<View> go;         // Of a `while`.
  std::optional<View> iteration;  // Of a `for` whose body reads it.
  std::size_t end = 0;
};

struct Next {
  std::size_t loop = 0;
};

// Reads sizes that kernels have computed, and starts the stage that needs them.
struct Bind {
  const Node* node = nullptr;
  View sizes;
  std::size_t stage = 0;
};

struct Assert {
  const Node* node = nullptr;
  View condition;
};

using Step = std::variant<Call, Enter, Jump, Loop, Next, Bind, Assert>;

// Steps whose sizes become known together. The first stage is the whole plan. Each other one lies
// inside an earlier one, from a Bind to the end of the region around it.
struct Stage {
  std::size_t first = 0;
  std::size_t end = 0;
};

struct Plan {
  // Ports number the inputs, and then the outputs.
  std::size_t port_count() const { return inputs.size() + outputs.size(); }
  std::size_t port_of_output(std::size_t output) const { return inputs.size() + output; }

  Module module;  // The legalised copy that the steps point into.
  std::vector<Buffer> buffers;
  std::vector<View> inputs;  // Dense, as are the outputs.
  std::vector<View> outputs;
  std::vector<Step> steps;
  std::vector<Stage> stages;
  std::vector<std::size_t> stage_of_step;  // The innermost.
  std::size_t output_stage = 0;
  std::vector<std::size_t> shape_stages;  // For each output, the first that knows its shape.
  std::vector<std::shared_ptr<LazyWeight>> lazy_weights;
};

// Constants are written @N and other buffers %N; a view that is not dense shows its strides.
std::string format_as(const Plan& plan);

}  // namespace mxc
