// A session's stream on the CPU.
#pragma once

#include <cstdint>
#include <string_view>
#include <utility>

#include "kernels/cpu/system/thread_pool.h"
#include "runtime/backend.h"
#include "runtime/cancellation.h"

namespace mxc::cpu {

// Kernels finish before their launch returns, so there is nothing to queue. From the first job that
// a batch shares to its end, the stream counts as one of the pool's busy clients.
class CpuStream final : public Stream {
 public:
  explicit CpuStream(int threads) : client_(threads) {}

  int threads() const override { return client_.threads(); }
  void heed(const Cancellation& cancellation) override { cancellation_ = &cancellation; }
  void batch(const std::function<void()>& work, std::unique_ptr<Recording>* recording) override;
  void copy(std::byte* to, const std::byte* from, std::int64_t bytes) override;
  void synchronize() override {}
  std::string_view take_stand_in() override { return std::exchange(stand_in_, {}); }

  // For a kernel that has several forms: names the one that ran. The name lasts as the model does.
  void stand_in(std::string_view name) { stand_in_ = name; }

  // As PoolClient::share.
  void share(PoolClient::Job job);

  bool is_cancelled() const { return cancellation_ != nullptr && cancellation_->requested(); }
  void stop_if_cancelled() const {
    if (cancellation_ != nullptr) {
      cancellation_->check();
    }
  }

 private:
  class Scope;

  PoolClient client_;
  const Cancellation* cancellation_ = nullptr;
  std::string_view stand_in_;
  int open_scopes_ = 0;
};

}  // namespace mxc::cpu
