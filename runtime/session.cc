#include "runtime/session.h"

#include <algorithm>
#include <functional>
#include <utility>

#include "ir/contract.h"
#include "runtime/executor.h"

namespace mxc {
namespace {

// Whether writing the outputs could change an input or another of them, as when a caller feeds
// results back.
bool share_elements(const Tensors& outputs, std::span<const Tensor> inputs) {
  for (const Tensor& output : outputs) {
    const auto overlaps = [&](const Tensor& other) {
      return output.defined() && other.defined() &&
             std::less()(output.data(), std::to_address(other.bytes().end())) &&
             std::less()(other.data(), std::to_address(output.bytes().end()));
    };
    if (std::ranges::any_of(inputs, overlaps) || std::any_of(outputs.data(), &output, overlaps)) {
      return true;
    }
  }
  return false;
}

bool has_type(DType dtype, std::span<const std::int64_t> shape, const OutputRequest& request) {
  return dtype == request.dtype && std::ranges::equal(shape, request.shape);
}

}  // namespace

class Session::State {
 public:
  State(std::shared_ptr<const Model> model, const SessionOptions& options)
      : model_(std::move(model)) {
    configure(options);
  }

  void configure(const SessionOptions& options) {
    require(options.threads >= 0 && options.threads <= kMaxThreads,
            "the number of threads is {}, but must be from 0 to {}", options.threads, kMaxThreads);
    require(options.cached_shapes > 0, "a session must cache at least one shape");
    require(options.arena_limit > 0, "the limit on the arena is {} bytes, but must be positive",
            options.arena_limit);
    executor_ = std::make_unique<Executor>(*model_, options, cancellation_);
    options_ = options;
  }

  void run(const Executor::Run& run) {
    as_one_run([&] { executor_->run(run); });
  }

  void run(std::span<const Tensor> inputs, Tensors& outputs, const RunOptions& options,
           std::vector<StepProfile>* profile) {
    const auto allocate = [&](const OutputRequest& request) {
      Tensor& output = outputs[request.index];
      if (!output.defined() || !has_type(output.dtype(), output.shape(), request)) {
        output = Tensor(request.dtype, Extents(request.shape.begin(), request.shape.end()));
      }
      return Destination{.data = output.mutable_data()};
    };
    as_one_run([&] {
      outputs.resize(model_->plan().outputs.size());
      executor_->run({.inputs = buffers_of(inputs),
                      .allocate = allocate,
                      .options = options,
                      .profile = profile});
    });
  }

  const Model& model() const { return *model_; }
  const SessionOptions& options() const { return options_; }
  Cancellation& cancellation() { return cancellation_; }
  const Executor& executor() const { return *executor_; }

 private:
  // Whatever else a cancelled run has met, it ends as cancelled.
  template <typename Action>
  void as_one_run(const Action& action) {
    require(cancellation_.begin_run(), "the session is running already; each thread needs its own");
    try {
      action();
    } catch (...) {
      if (cancellation_.end_run()) {
        throw Cancelled();
      }
      throw;
    }
    if (cancellation_.end_run()) {
      throw Cancelled();
    }
  }

  std::span<const InputBuffer> buffers_of(std::span<const Tensor> inputs) {
    if (!std::ranges::all_of(inputs, &Tensor::defined)) {
      bind_inputs(model_->module(), inputs);  // It names the one that is missing.
    }
    input_buffers_.clear();
    for (const Tensor& input : inputs) {
      input_buffers_.push_back(
          {.dtype = input.dtype(), .shape = input.shape(), .data = input.data()});
    }
    return input_buffers_;
  }

  std::shared_ptr<const Model> model_;
  SessionOptions options_;
  Cancellation cancellation_;
  std::unique_ptr<Executor> executor_;
  std::vector<InputBuffer> input_buffers_;  // Kept here so that its capacity is reused.
};

Session::Session(std::shared_ptr<const Model> model, const SessionOptions& options)
    : state_(std::make_unique<State>(std::move(model), options)) {}
Session::Session(Session&& other) noexcept = default;
Session& Session::operator=(Session&& other) noexcept = default;
Session::~Session() = default;

void Session::pack_weights() {
  for (const std::shared_ptr<LazyWeight>& weight : model().plan().lazy_weights) {
    weight->packed(state_->executor().stream());
  }
}

Tensors Session::run(std::span<const Tensor> inputs, const RunOptions& options) {
  Tensors outputs;
  state_->run(inputs, outputs, options, nullptr);
  return outputs;
}

void Session::run_into(std::span<const Tensor> inputs, Tensors& outputs,
                       const RunOptions& options) {
  if (inputs.data() == outputs.data() || share_elements(outputs, inputs)) {
    outputs = run(inputs, options);
  } else {
    state_->run(inputs, outputs, options, nullptr);
  }
}

void Session::run_on(std::span<const InputBuffer> inputs, std::span<const OutputBuffer> outputs,
                     const RunOptions& options) {
  const std::size_t expected = model().plan().outputs.size();
  require(outputs.size() == expected, "the model has {} outputs, but {} were given", expected,
          outputs.size());
  const auto allocate = [&](const OutputRequest& request) {
    const OutputBuffer& output = outputs[request.index];
    if (!has_type(output.dtype, output.shape, request)) {
      fail("output {} is {} in this run, but its buffer is {}",
           quote(model().module().output_names[request.index]),
           TensorType{.dtype = request.dtype, .shape = to_shape(request.shape)},
           TensorType{.dtype = output.dtype, .shape = to_shape(output.shape)});
    }
    return Destination{.data = output.data, .memory = output.memory};
  };
  run_on(inputs, allocate, options);
}

void Session::run_on(std::span<const InputBuffer> inputs, const OutputAllocator& allocate,
                     const RunOptions& options) {
  state_->run({.inputs = inputs, .allocate = allocate, .options = options});
}

std::vector<StepProfile> Session::profile(std::span<const Tensor> inputs) {
  std::vector<StepProfile> steps;
  Tensors outputs;
  state_->run(inputs, outputs, {}, &steps);
  return steps;
}

bool Session::cancel() noexcept { return state_->cancellation().request(); }

void Session::set_threads(int threads) {
  if (SessionOptions options = state_->options(); options.threads != threads) {
    options.threads = threads;
    state_->configure(options);
  }
}

const Model& Session::model() const { return state_->model(); }
int Session::threads() const { return state_->executor().stream().threads(); }
std::int64_t Session::arena_bytes() const { return state_->executor().workspace().arena_bytes(); }
std::size_t Session::cached_shapes() const {
  return state_->executor().workspace().cached_shapes();
}

std::vector<std::optional<Extents>> output_shapes(const Model& model,
                                                  std::span<const InputBuffer> inputs) {
  const Plan& plan = model.plan();
  const Bindings bindings = bind_buffers(plan.module, inputs);
  std::vector<std::optional<Extents>> shapes(plan.outputs.size());
  for (std::size_t i = 0; i < shapes.size(); ++i) {
    if (plan.shape_stages[i] == 0) {
      shapes[i] = evaluate(plan.outputs[i].type.shape, bindings);
    }
  }
  return shapes;
}

}  // namespace mxc
