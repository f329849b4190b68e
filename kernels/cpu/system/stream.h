// A session's share of the OpenMP pool.
#pragma once

#include <atomic>
#include <cstdint>
#include <string_view>
#include <utility>

#include "kernels/cpu/support/function_ref.h"
#include "runtime/backend.h"

namespace mxc::cpu {

// Kernels finish before their launch returns, so there is nothing to queue.
//
// A batch is one OpenMP region, in which the caller launches the kernels and the other threads help
// when they can. With a region for each kernel, every kernel would wait at the barrier for every
// thread, even for one that has lost its core to another process.
class CpuStream final : public Stream {
 public:
  explicit CpuStream(int threads) : threads_(threads) {}

  int threads() const override { return threads_; }
  void batch(const std::function<void()>& work, std::unique_ptr<Recording>* recording) override;
  void copy(std::byte* to, const std::byte* from, std::int64_t bytes) override;
  void synchronize() override {}
  std::string_view take_stand_in() override { return std::exchange(stand_in_, {}); }

  // For a kernel that has several forms: names the one that ran. The name lasts as the model does.
  void stand_in(std::string_view name) { stand_in_ = name; }

  // Calls `job(0)`, and `job(thread)` on each other thread that is ready in time. Returns once all
  // these calls have. The job must not throw, and must bear being called again when it is done.
  using Job = FunctionRef<void(int thread)>;
  void share(Job job);

 private:
  void convene(FunctionRef<void()> work);
  void help(int thread);

  int threads_;
  std::string_view stand_in_;
  bool convened_ = false;
  bool wants_help_ = false;  // Whether a job was shared since the last batch began.
  // What the helpers poll, on a cache line of its own.
  alignas(64) std::atomic<std::uint64_t> announcements_ = 0;
  std::atomic<const Job*> job_ = nullptr;
  std::atomic<bool> dismissed_ = false;
  alignas(64) std::atomic<int> helpers_ = 0;  // Those that may be using job_.
};

}  // namespace mxc::cpu
