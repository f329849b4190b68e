// Sessions of one model, for any number of threads.
#pragma once

#include <memory>
#include <mutex>
#include <vector>

#include "runtime/session.h"

namespace mxc {

// It grows to the most callers that there have been at once.
class SessionPool {
 public:
  struct Return {
    void operator()(Session* session) const noexcept;

    SessionPool* pool = nullptr;
  };
  using Loan = std::unique_ptr<Session, Return>;

  SessionPool(std::shared_ptr<const Model> model, int threads);

  const std::shared_ptr<const Model>& model() const { return model_; }

  // The session that was returned last, whose arena is the warmest. The pool must outlive the loan.
  Loan borrow();

 private:
  std::shared_ptr<const Model> model_;
  int threads_;

  std::mutex mutex_;
  std::vector<std::unique_ptr<Session>> sessions_;
  std::vector<Session*> idle_;  // It has room for all, so that a return cannot fail.
};

}  // namespace mxc
