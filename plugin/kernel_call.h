// The stages of a plug-in's kernel, and an evaluator.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "plugin/call.h"
#include "runtime/kernel.h"

namespace mxc::host {

// Why the node of a plug-in's op has no kernel for the target, or nothing if it has one.
std::optional<std::string> plugin_refusal(const Node& node, std::string_view target);

// For a node that is not refused.
Kernel make_plugin_kernel(const Node& node, std::string_view target);

// For messages: `the cpu kernel of the plug-in "mine"`.
std::string describe_kernel(const Node& node, std::string_view target);

// Each function raises an Error outside the stage that plugin.h names for it.
class KernelCall final : public Call {
 public:
  enum class Stage : std::uint8_t { kAccept, kSetup, kPrepare, kRun, kEvaluation };

  KernelCall(const Node& node, Stage stage) : Call(&node), stage_(stage) {}

  // For the plug-in.
  void decline(std::string_view reason);
  void keep(void* state, void (*release)(void*));
  void reserve_scratch(std::int64_t bytes);
  const mxc_launch& launch() const;
  void parallel_for(std::int64_t count, std::int64_t cost, mxc_loop_body body, void* context);

  // What it has said.
  const std::optional<std::string>& reason() const { return reason_; }
  const std::shared_ptr<void>& state() const { return state_; }
  std::int64_t scratch_bytes() const { return scratch_bytes_; }

  // What it gets, in the stages from kPrepare on.
  void describe(std::vector<mxc_tensor> operands, std::vector<mxc_tensor> results, int threads = 1,
                void* state = nullptr);
  // `stream` is CUDA's.
  void run(const mxc_function& function, const Launch& addresses, void* stream);

 private:
  bool sees_constants() const override { return stage_ != Stage::kEvaluation; }

  Stage stage_;
  std::optional<std::string> reason_;
  std::shared_ptr<void> state_;
  std::int64_t scratch_bytes_ = 0;
  std::vector<mxc_tensor> operands_;
  std::vector<mxc_tensor> results_;
  mxc_launch launch_{};
  const Launch* running_ = nullptr;
  std::atomic<bool> is_looping_ = false;
};

}  // namespace mxc::host
