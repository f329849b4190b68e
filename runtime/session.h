// Running a model.
#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "runtime/model.h"

namespace mxc {

inline constexpr int kMaxThreads = 1024;

struct SessionOptions {
  // With 0, as many as the affinity mask and the cgroup's CPU quota allow.
  int threads = 0;
  // How many sets of input shapes stay prepared. The one used longest ago makes room.
  std::size_t cached_shapes = 64;
  // Whether the back end may record the launches for a shape, and replay them: CUDA graphs.
  bool replay = true;
};

struct StepProfile {
  std::string op;      // "copy" where the runtime makes a view dense.
  std::string kernel;  // "reference" for a fallback.
  Origin origin;
  TensorType result;  // Of the first result, in this run.
  double seconds = 0;
  // What its work can be counted from, as it was in this run. The model owns the node.
  const Node* node = nullptr;
  Bindings bindings;
  std::vector<std::optional<Layout>> operands;
  std::vector<Layout> results;
  std::map<std::size_t, std::vector<std::int64_t>> integer_operands;  // The vectors of i64.
};

// The arena and the prepared shapes of one caller. It is used by one thread at a time; any number
// of sessions can run one model at once.
//
// Inputs come in the module's order. A run raises an Error for inputs that break the contract or
// that a node cannot take, such as an index out of range; the session stays usable.
class Session {
 public:
  explicit Session(std::shared_ptr<const Model> model, const SessionOptions& options = {});
  Session(Session&& other) noexcept;
  Session& operator=(Session&& other) noexcept;
  ~Session();

  // Packs all weights of the model that are not packed yet, so that no later run of any session is
  // slowed down by that.
  void pack_weights();

  Tensors run(std::span<const Tensor> inputs);
  // `outputs` is empty, or as an earlier call left it. Tensors that have the right type are
  // overwritten, so a warm run, with the weights packed, allocates nothing.
  void run_into(std::span<const Tensor> inputs, Tensors& outputs);
  // Runs once, and times each kernel that is launched, in order.
  std::vector<StepProfile> profile(std::span<const Tensor> inputs);

  const Model& model() const;
  int threads() const;
  // The arena grows to what the largest shape so far needs.
  std::int64_t arena_bytes() const;
  std::size_t cached_shapes() const;

 private:
  class State;
  std::unique_ptr<State> state_;
};

}  // namespace mxc
