#include "kernels/cpu/system/stream.h"

#include <algorithm>

namespace mxc::cpu {

// The client rests when the outermost one ends.
class CpuStream::Scope {
 public:
  explicit Scope(CpuStream& stream) : stream_(&stream) { ++stream_->open_scopes_; }
  Scope(const Scope&) = delete;
  Scope& operator=(const Scope&) = delete;
  ~Scope() {
    if (--stream_->open_scopes_ == 0) {
      stream_->client_.rest();
    }
  }

 private:
  CpuStream* stream_;
};

void CpuStream::batch(const std::function<void()>& work,
                      std::unique_ptr<Recording>* /*recording*/) {
  const Scope scope(*this);
  work();
}

void CpuStream::copy(std::byte* to, const std::byte* from, std::int64_t bytes) {
  std::copy_n(from, bytes, to);
}

void CpuStream::share(PoolClient::Job job) {
  const Scope scope(*this);
  client_.share(job);
}

}  // namespace mxc::cpu
