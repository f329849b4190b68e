// Running a model.
#pragma once

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "runtime/buffers.h"
#include "runtime/cancellation.h"
#include "runtime/model.h"

namespace mxc {

inline constexpr int kMaxThreads = 1024;
inline constexpr std::int64_t kDefaultArenaLimit = std::int64_t{64} << 30;

struct SessionOptions {
  // With 0, as many as the affinity mask and the cgroup's CPU quota allow.
  int threads = 0;
  // How many sets of input shapes stay prepared. The one used longest ago makes room.
  std::size_t cached_shapes = 64;
  // Whether the back end may record the launches for a shape, and replay them: CUDA graphs.
  bool replay = true;
  // A run that needs more bytes of arena, or computes a larger tensor, raises an Error of kind
  // kResource before it allocates them.
  std::int64_t arena_limit = kDefaultArenaLimit;
};

struct RunOptions {
  // On CUDA, the cudaStream_t on which the work is queued, behind what is there already; null is
  // the default stream. Without one, the session uses its own, and inputs must be complete.
  std::optional<void*> stream;
  // Asked on the running thread before each kernel and iteration; true cancels the run. Unlike
  // Session::cancel, it can carry a request that was made before the run began.
  std::function<bool()> should_stop;
};

struct StepProfile {
  std::string op;      // "copy" where the runtime makes a view dense.
  std::string kernel;  // "reference" for a fallback.
  Origin origin;
  TensorType result;  // Of the first result, in this run.
  std::chrono::steady_clock::time_point start;
  double seconds = 0;
  // What its work can be counted from, as it was in this run. The model owns the node.
  const Node* node = nullptr;
  Bindings bindings;
  std::vector<std::optional<Layout>> operands;
  std::vector<Layout> results;
  std::map<std::size_t, std::vector<std::int64_t>> integer_operands;  // The vectors of i64.
};

// The arena and the prepared shapes of one caller. It is used by one thread at a time, but for
// `cancel`; any number of sessions can run one model at once.
//
// Inputs and outputs come in the module's order. A run returns when its outputs are complete. It
// raises an Error for inputs that break the contract or that a node cannot take, such as an index
// out of range, and an Error of kind kResource or std::bad_alloc if memory is short. The outputs
// then hold anything, nothing touches them any more, and the session stays usable.
class Session {
 public:
  explicit Session(std::shared_ptr<const Model> model, const SessionOptions& options = {});
  Session(Session&& other) noexcept;
  Session& operator=(Session&& other) noexcept;
  ~Session();

  // Packs all weights of the model that are not packed yet, so that no later run of any session is
  // slowed down by that.
  void pack_weights();

  Tensors run(std::span<const Tensor> inputs, const RunOptions& options = {});
  // `outputs` is empty, or as an earlier call left it. Tensors that have the right type are
  // overwritten, so a warm run, with the weights packed, allocates nothing.
  void run_into(std::span<const Tensor> inputs, Tensors& outputs, const RunOptions& options = {});

  // Kernels read the inputs and write the outputs where they lie; docs/runtime.md lists the cases
  // that need a copy. Each output must have exactly its type and shape, and overlap neither another
  // nor an input. The inputs must not change meanwhile. A warm run allocates nothing.
  void run_on(std::span<const InputBuffer> inputs, std::span<const OutputBuffer> outputs,
              const RunOptions& options = {});
  // Likewise, for a caller that does not know the outputs' shapes.
  void run_on(std::span<const InputBuffer> inputs, const OutputAllocator& allocate,
              const RunOptions& options = {});

  // Runs once, and times each kernel that is launched, in order.
  std::vector<StepProfile> profile(std::span<const Tensor> inputs);

  // From any thread or a signal handler. If a run is in progress, that run raises Cancelled, and
  // this returns true at once. Otherwise it does nothing, to later runs either, and returns false.
  bool cancel() noexcept;

  // As SessionOptions has it. A change drops the arena and the prepared shapes.
  void set_threads(int threads);

  const Model& model() const;
  int threads() const;
  // The arena grows to what the largest shape so far needs.
  std::int64_t arena_bytes() const;
  std::size_t cached_shapes() const;

 private:
  class State;
  std::unique_ptr<State> state_;
};

// The shape of each output for inputs of these types, or nothing where it depends on their data,
// which is not read. Raises an Error if the inputs break the contract.
std::vector<std::optional<Extents>> output_shapes(const Model& model,
                                                  std::span<const InputBuffer> inputs);

}  // namespace mxc
