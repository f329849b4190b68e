// The process's one pool of worker threads, which help the threads that run sessions.
//
// A job is offered to some workers, and taken back from each that has not started on it by the time
// that the caller is done. So a worker that sleeps or has lost its CPU delays nobody. Workers start
// when they are first wanted, sleep when they have had no job for a moment, and end when the
// library is unloaded. A forked child starts with none. If none can be started, callers work alone.
#pragma once

#include "kernels/cpu/support/function_ref.h"

namespace mxc::cpu {

// It is used by one thread at a time.
class PoolClient {
 public:
  using Job = FunctionRef<void(int thread)>;

  // `threads` includes the caller's own.
  explicit PoolClient(int threads);
  PoolClient(const PoolClient&) = delete;
  PoolClient& operator=(const PoolClient&) = delete;
  ~PoolClient() { rest(); }

  int threads() const { return threads_; }

  // Calls `job(0)`, and `job(thread)` on each worker that is ready in time, with different numbers
  // below threads(). Returns once all these calls have. The job must not throw.
  //
  // The client is busy from then until it rests. Busy clients get equal parts of the CPUs.
  void share(Job job);
  void rest();

 private:
  int threads_;
  int cpus_;  // No fewer than threads_.
  bool busy_ = false;
  int first_worker_ = 0;  // Of the last job. The same workers have its data in their caches.
};

}  // namespace mxc::cpu
