// Takes the steps of a plan, on one stream and in one workspace.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "runtime/ports.h"
#include "runtime/session.h"
#include "runtime/workspace.h"

namespace mxc {

class Executor {
 public:
  struct Run {
    std::span<const InputBuffer> inputs;
    const OutputAllocator& allocate;
    const RunOptions& options;
    std::vector<StepProfile>* profile = nullptr;  // If the launches are to be timed.
  };

  // The model and the cancellation outlive it.
  Executor(const Model& model, const SessionOptions& options, Cancellation& cancellation);
  Executor(const Executor&) = delete;
  Executor& operator=(const Executor&) = delete;
  ~Executor() = default;

  // The stream is idle afterwards, even after an error.
  void run(const Run& run);

  Stream& stream() const { return *stream_; }
  const Workspace& workspace() const { return workspace_; }

 private:
  ScheduledStep& scheduled(std::size_t step) { return workspace_.schedule_at(step).steps[step]; }
  const Node& node_at(std::size_t step) const { return *std::get<Call>(plan_->steps[step]).node; }

  void execute();
  void stop_if_asked();
  void run_steps(std::size_t step, std::size_t end);
  // Each returns the step that comes next.
  std::size_t run_step(const Call& call, std::size_t first);
  std::size_t run_step(const Enter& enter, std::size_t index);
  std::size_t run_step(const Jump& jump, std::size_t index);
  std::size_t run_step(const Loop& loop, std::size_t index);
  std::size_t run_step(const Next& next, std::size_t index);
  std::size_t run_step(const Bind& bind, std::size_t index);
  std::size_t run_step(const Assert& step, std::size_t index);
  std::size_t iterate(std::size_t index, std::int64_t iteration);
  void read(const View& view, std::size_t step, std::span<std::byte> to);
  bool read_bool(const View& view, std::size_t step);
  bool is_batchable(std::size_t step) const;
  void run_call(std::size_t index);
  void launch(const Call& call, std::size_t index);
  StepProfile time_launch(const Call& call, std::size_t index);
  StepProfile describe_launch(const Call& call, std::size_t index);

  const Plan* plan_;
  Cancellation* cancellation_;
  std::unique_ptr<Stream> stream_;
  bool replay_;
  Workspace workspace_;
  Ports ports_;
  const Run* run_ = nullptr;              // The current one.
  std::vector<std::int64_t> iterations_;  // The current one, for each Loop step.
  Extents sizes_;                         // Of the current Bind.
  // The addresses of the current launch; kept here so that their capacity is reused.
  std::vector<const std::byte*> operands_;
  std::vector<std::byte*> results_;
};

}  // namespace mxc
