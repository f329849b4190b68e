#include "plugin/kernel_call.h"

#include <utility>

#include "ir/support/names.h"
#include "kernels/cpu/system/parallel.h"
#include "kernels/cuda/factory.h"
#include "kernels/cuda/foreign_arguments.h"
#include "plugin/plugin.h"
#include "plugin/tensors.h"

namespace mxc::host {
namespace {

using Stage = KernelCall::Stage;

// More than any machine has, and little enough to add up.
constexpr std::int64_t kMostScratchBytes = std::int64_t{1} << 48;

void require_stage(bool is_right, std::string_view function) {
  require(is_right, "it calls `{}` where that has no meaning", function);
}

// A node's kernel, which all sessions of a model share.
class NodeKernel {
 public:
  NodeKernel(const Node& node, std::string_view target)
      : node_(&node), target_(target), definition_(&plugin_op(node.op())->kernels.at(target)) {}

  bool is_batchable() const {
    return target_ == kCpu || (definition_->flags & MXC_KERNEL_CAPTURABLE) != 0;
  }

  PreparedKernel prepare(const Signature& signature) {
    const auto call = std::make_shared<KernelCall>(*node_, Stage::kPrepare);
    std::vector<mxc_tensor> operands;
    operands.reserve(signature.operands.size());
    for (const std::optional<Layout>& operand : signature.operands) {
      operands.push_back(operand ? tensor_for(*operand, MXC_READ_ONLY) : mxc_tensor{});
    }
    std::vector<mxc_tensor> results;
    results.reserve(signature.results.size());
    for (const Layout& result : signature.results) {
      results.push_back(tensor_for(result, 0));
    }
    blaming([&] {
      call->describe(std::move(operands), std::move(results), signature.threads, state());
      call->invoke(definition_->prepare);
    });
    return {.scratch_bytes = call->scratch_bytes(),
            .launch = [this, call](const Launch& launch) { blaming([&] { run(*call, launch); }); }};
  }

 private:
  template <typename Action>
  void blaming(const Action& action) const {
    with_context([&] { return describe_kernel(*node_, target_) + " fails"; }, action);
  }

  mxc_tensor tensor_for(const Layout& layout, std::uint32_t flags) const {
    mxc_tensor tensor = public_tensor(layout.dtype, layout.shape, nullptr, flags);
    tensor.memory = target_ == kCpu ? MXC_HOST_MEMORY : MXC_CUDA_MEMORY;
    return tensor;
  }

  // Not before a session needs it: a model may be lowered only to be described.
  void* state() {
    const std::scoped_lock lock(mutex_);
    if (!state_) {
      KernelCall call(*node_, Stage::kSetup);
      call.invoke(definition_->setup);
      state_ = call.state();
    }
    return state_->get();
  }

  void run(KernelCall& call, const Launch& launch) const {
    if (target_ == kCpu) {
      call.run(definition_->run, launch, nullptr);
      return;
    }
    const auto work = [&](void* stream) { call.run(definition_->run, launch, stream); };
    const auto queue_work = [](const void* context, void* stream) {
      (*static_cast<decltype(&work)>(context))(stream);
    };
    cuda::stream_of(launch).launch(
        cuda::ForeignArguments{.queue_work = queue_work, .context = &work});
  }

  const Node* node_;
  std::string_view target_;
  const mxc_kernel* definition_;
  std::mutex mutex_;
  std::optional<std::shared_ptr<void>> state_;
};

}  // namespace

std::optional<std::string> plugin_refusal(const Node& node, std::string_view target) {
  const PluginOp& op = *plugin_op(node.op());
  const auto kernel = op.kernels.find(target);
  if (kernel == op.kernels.end()) {
    return fmt::format("the plug-in has no {} kernel for it", target);
  }
  KernelCall call(node, Stage::kAccept);
  with_context(
      [&] { return fmt::format("{}: {} fails", describe(node), describe_kernel(node, target)); },
      [&] { call.invoke(kernel->second.accept); });
  return call.reason();
}

Kernel make_plugin_kernel(const Node& node, std::string_view target) {
  const auto kernel = std::make_shared<NodeKernel>(node, target);
  return {.name = "plugin",
          .batchable = kernel->is_batchable(),
          .prepare = [kernel](const Signature& signature) { return kernel->prepare(signature); }};
}

std::string describe_kernel(const Node& node, std::string_view target) {
  return fmt::format("the {} kernel of the plug-in {}", target,
                     quote(plugin_op(node.op())->plugin->set.name));
}

void KernelCall::decline(std::string_view reason) {
  require_stage(stage_ == Stage::kAccept, "decline");
  reason_ = reason.empty() ? "it gives no reason" : plain_or_quoted(reason);
}

void KernelCall::keep(void* state, void (*release)(void*)) {
  require_stage(stage_ == Stage::kSetup, "keep");
  state_ = std::shared_ptr<void>(state, [release](void* kept) {
    if (release != nullptr) {
      release(kept);
    }
  });
}

void KernelCall::reserve_scratch(std::int64_t bytes) {
  require_stage(stage_ == Stage::kPrepare, "reserve_scratch");
  require(0 <= bytes && bytes <= kMostScratchBytes, "it asks for {} bytes of scratch", bytes);
  scratch_bytes_ = bytes;
}

const mxc_launch& KernelCall::launch() const {
  require_stage(launch_.size != 0, "launch");
  return launch_;
}

void KernelCall::parallel_for(std::int64_t count, std::int64_t cost, mxc_loop_body body,
                              void* context) {
  require_stage(stage_ == Stage::kRun && results_.front().memory == MXC_HOST_MEMORY,
                "parallel_for");
  require(count >= 0 && body != nullptr, "it starts a loop of {} items, or with no body", count);
  require(!is_looping_.exchange(true), "it calls `parallel_for` inside `parallel_for`");
  try {
    cpu::parallel_for(*running_, count, std::max<std::int64_t>(cost, 1),
                      [&](cpu::Range items, int thread) {
                        if (items.begin < items.end && !has_failed()) {
                          body(context, items.begin, items.end, thread);
                        }
                      });
  } catch (...) {
    is_looping_ = false;
    throw;
  }
  is_looping_ = false;
}

void KernelCall::describe(std::vector<mxc_tensor> operands, std::vector<mxc_tensor> results,
                          int threads, void* state) {
  operands_ = std::move(operands);
  results_ = std::move(results);
  launch_ = {.size = sizeof launch_,
             .operands = operands_.data(),
             .operand_count = operands_.size(),
             .results = results_.data(),
             .result_count = results_.size(),
             .state = state,
             .threads = threads};
}

void KernelCall::run(const mxc_function& function, const Launch& addresses, void* stream) {
  for (std::size_t i = 0; i < operands_.size(); ++i) {
    operands_[i].data = const_cast<std::byte*>(addresses.operand(i));
  }
  for (std::size_t i = 0; i < results_.size(); ++i) {
    results_[i].data = addresses.result(i);
  }
  launch_.scratch = scratch_bytes_ > 0 ? addresses.scratch : nullptr;
  launch_.stream = stream;
  stage_ = Stage::kRun;
  running_ = &addresses;
  invoke(function);
}

}  // namespace mxc::host
