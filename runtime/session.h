// Running a model.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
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

  Tensors run(std::span<const Tensor> inputs);
  // `outputs` is empty, or as an earlier call left it. Tensors that have the right type are
  // overwritten, so a warm run allocates nothing.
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
