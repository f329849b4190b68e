#include "compiler/serving/session_pool.h"

#include <utility>

namespace mxc {

SessionPool::SessionPool(std::shared_ptr<const Model> model, int threads)
    : model_(std::move(model)), threads_(threads) {}

SessionPool::Loan SessionPool::borrow() {
  const std::scoped_lock lock(mutex_);
  if (idle_.empty()) {
    idle_.reserve(sessions_.size() + 1);
    sessions_.push_back(std::make_unique<Session>(model_, SessionOptions{.threads = threads_}));
    idle_.push_back(sessions_.back().get());
  }
  Session* session = idle_.back();
  idle_.pop_back();
  return {session, Return{.pool = this}};
}

void SessionPool::Return::operator()(Session* session) const noexcept {
  const std::scoped_lock lock(pool->mutex_);
  pool->idle_.push_back(session);
}

}  // namespace mxc
