#include "kernels/cpu/system/stream.h"

#include <hwy/cache_control.h>
#include <omp.h>

#include <algorithm>
#include <chrono>
#include <exception>
#include <thread>
#include <utility>

namespace mxc::cpu {
namespace {

// Spins for about as long as a chunk of work takes. After that, the thread that is waited for
// probably needs a core.
template <typename Ready>
void wait_until(const Ready& ready) {
  using Clock = std::chrono::steady_clock;
  constexpr std::chrono::microseconds kPatience{200};
  const Clock::time_point start = Clock::now();
  while (!ready()) {
    if (Clock::now() - start < kPatience) {
      hwy::Pause();
    } else {
      std::this_thread::yield();
    }
  }
}

}  // namespace

// A model that is too small to share its work leaves the pool asleep. A batch inside another
// has that one's threads.
void CpuStream::batch(const std::function<void()>& work,
                      std::unique_ptr<Recording>* /*recording*/) {
  if (!convened_ && std::exchange(wants_help_, false)) {
    convene(work);
  } else {
    work();
  }
}

void CpuStream::copy(std::byte* to, const std::byte* from, std::int64_t bytes) {
  std::copy_n(from, bytes, to);
}

void CpuStream::share(Job job) {
  wants_help_ = true;
  const auto announce_and_work = [&] {
    job_ = &job;
    ++announcements_;
    job(0);
    // A helper counts itself before it reads job_, so it is either waited for or finds no job.
    job_ = nullptr;
    wait_until([&] { return helpers_ == 0; });
  };
  if (convened_) {
    announce_and_work();
  } else {
    convene(announce_and_work);
  }
}

void CpuStream::convene(FunctionRef<void()> work) {
  std::exception_ptr failure;
  convened_ = true;
  dismissed_ = false;
  // Always the whole team, because OpenMP ends the threads that a smaller one leaves out.
#pragma omp parallel num_threads(threads_)
  if (const int thread = omp_get_thread_num(); thread > 0) {
    help(thread);
  } else {
    try {
      work();
    } catch (...) {
      failure = std::current_exception();  // No exception may leave an OpenMP region.
    }
    dismissed_ = true;
  }
  convened_ = false;
  if (failure) {
    std::rethrow_exception(failure);
  }
}

void CpuStream::help(int thread) {
  while (!dismissed_) {
    const std::uint64_t seen = announcements_;
    ++helpers_;
    if (const Job* job = job_) {
      (*job)(thread);
    }
    --helpers_;
    wait_until([&] { return announcements_ != seen || dismissed_; });
  }
}

}  // namespace mxc::cpu
