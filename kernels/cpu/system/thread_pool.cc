#include "kernels/cpu/system/thread_pool.h"

#include <hwy/cache_control.h>
#include <linux/futex.h>
#include <pthread.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <chrono>
#include <csignal>
#include <cstdint>
#include <limits>
#include <memory>
#include <mutex>
#include <span>
#include <thread>
#include <utility>

#include "kernels/cpu/system/thread_limit.h"
#include "runtime/session.h"

namespace mxc::cpu {
namespace {

using Clock = std::chrono::steady_clock;
using namespace std::chrono_literals;

// A worker without a job spins, then lets other threads have its CPU, and then sleeps. The first
// covers the gap between two kernels, and the second that between two runs in a row.
constexpr auto kSpin = 30us;
constexpr auto kLinger = 500us;
// A caller spins for about as long as a chunk takes. After that, the worker probably needs a CPU.
constexpr auto kLeastPatience = 100us;
constexpr auto kPauseAfterRefusal = 1s;

constexpr std::uint32_t kAnyBit = FUTEX_BITSET_MATCH_ANY;

// Returns at once unless the word holds `expected`, and may return for no reason.
template <typename Word>
void futex_wait(std::atomic<Word>& word, Word expected, std::uint32_t bits = kAnyBit) {
  static_assert(sizeof(word) == sizeof(std::uint32_t));
  syscall(SYS_futex, &word, FUTEX_WAIT_BITSET_PRIVATE, static_cast<std::uint32_t>(expected),
          nullptr, nullptr, bits);
}

// Wakes all that wait with one of these bits.
template <typename Word>
void futex_wake(std::atomic<Word>& word, std::uint32_t bits = kAnyBit) {
  syscall(SYS_futex, &word, FUTEX_WAKE_BITSET_PRIVATE, std::numeric_limits<int>::max(), nullptr,
          nullptr, bits);
}

// The worker moves on to kWorking and to kDone. The client that has claimed it makes all other
// changes, and owns the plain fields of a Worker, but for its handle, until it sets kFree.
enum class State : std::uint32_t {  // NOLINT(performance-enum-size): it is a futex.
  kFree,
  kClaimed,
  kOffered,
  kWorking,
  kAwaited,  // Working, while the client sleeps.
  kDone,
};

// It outlives every client, so a worker that comes late never touches a client's memory.
struct alignas(64) Worker {
  bool change(State from, State to) { return state.compare_exchange_strong(from, to); }

  std::atomic<State> state = State::kFree;
  std::atomic<bool> asleep = false;
  int thread = 0;
  const PoolClient::Job* job = nullptr;
  Worker* next = nullptr;  // In the client's team.
  pthread_t handle{};
};

// It has no destructor, since other threads may still be running sessions while the process exits.
class Pool {
 public:
  std::atomic<int>& busy_clients() { return busy_clients_; }

  // Offers the job to up to `wanted` workers, from number `first` on, and returns the list of them.
  // The pool grows to `most` workers if too few are free.
  Worker* offer(const PoolClient::Job& job, int wanted, int most, int& first) {
    Worker* team = nullptr;
    int members = 0;
    std::uint32_t sleepers = 0;
    const auto try_worker = [&](int number) {
      Worker& worker = workers_[number];
      if (worker.state != State::kFree || !worker.change(State::kFree, State::kClaimed)) {
        return;
      }
      first = members == 0 ? number : first;
      worker.thread = ++members;
      worker.job = &job;
      worker.next = std::exchange(team, &worker);
      worker.state = State::kOffered;
      if (worker.asleep && worker.asleep.exchange(false)) {
        sleepers |= bit_of(worker);
      }
    };
    const int size = size_;
    for (int turn = 0, start = first; turn < size && members < wanted; ++turn) {
      try_worker((start + turn) % size);
    }
    if (sleepers != 0) {
      wake(std::exchange(sleepers, 0));
    }
    for (int number = size; number < most && members < wanted && start_worker(number); ++number) {
      try_worker(number);
    }
    if (sleepers != 0) {
      wake(sleepers);
    }
    return team;
  }

  void stop() {
    const std::scoped_lock lock(starting_);
    stopping_ = true;
    wake(kAnyBit);
    for (const Worker& worker : std::span(workers_).first(size_)) {
      pthread_join(worker.handle, nullptr);
    }
  }

 private:
  std::uint32_t bit_of(const Worker& worker) const {
    return 1U << ((&worker - workers_.data()) % 32);
  }

  void wake(std::uint32_t bits) {
    ++wakeups_;
    futex_wake(wakeups_, bits);
  }

  // Whether the worker of this number, which is at most size_, exists afterwards.
  bool start_worker(int number);

  void serve(Worker& worker) {
    while (await_offer(worker)) {
      if (worker.change(State::kOffered, State::kWorking)) {
        (*worker.job)(worker.thread);
        if (worker.state.exchange(State::kDone) == State::kAwaited) {
          futex_wake(worker.state);
        }
      }
    }
  }

  // Returns false once the pool is stopping.
  bool await_offer(Worker& worker) {
    Clock::time_point start = Clock::now();
    while (worker.state != State::kOffered && !stopping_) {
      if (const Clock::duration idle = Clock::now() - start; idle < kSpin) {
        hwy::Pause();
      } else if (idle < kLinger) {
        std::this_thread::yield();
      } else {
        sleep(worker);
        start = Clock::now();
      }
    }
    return !stopping_;
  }

  // A client offers before it reads `asleep`, and this sets `asleep` before it looks for an offer.
  void sleep(Worker& worker) {
    worker.asleep = true;
    for (std::uint32_t seen = wakeups_;
         worker.asleep && worker.state != State::kOffered && !stopping_; seen = wakeups_) {
      futex_wait(wakeups_, seen, bit_of(worker));
    }
    worker.asleep = false;
  }

  std::array<Worker, kMaxThreads - 1> workers_;
  alignas(64) std::atomic<int> size_ = 0;
  std::atomic<bool> stopping_ = false;
  alignas(64) std::atomic<int> busy_clients_ = 0;
  std::atomic<std::uint32_t> wakeups_ =
      0;  // All sleep on it, so that one system call wakes a team.
  std::mutex starting_;
  Clock::time_point next_start_;
};

Pool& pool() {
  static constinit Pool instance;
  return instance;
}

bool Pool::start_worker(int number) {
  const std::scoped_lock lock(starting_);
  if (number < size_) {
    return true;
  }
  if (stopping_ || Clock::now() < next_start_) {
    return false;
  }
  // A worker takes none of the application's signals, but those of its own faults.
  sigset_t blocked;
  sigset_t callers;
  sigfillset(&blocked);
  for (const int signal : {SIGBUS, SIGFPE, SIGILL, SIGPROF, SIGSEGV}) {
    sigdelset(&blocked, signal);
  }
  const auto body = [](void* worker) -> void* {
    pthread_setname_np(pthread_self(), "mxc-worker");
    pool().serve(*static_cast<Worker*>(worker));
    return nullptr;
  };
  pthread_sigmask(SIG_SETMASK, &blocked, &callers);
  const int status = pthread_create(&workers_[number].handle, nullptr, body, &workers_[number]);
  pthread_sigmask(SIG_SETMASK, &callers, nullptr);
  if (status != 0) {
    next_start_ = Clock::now() + kPauseAfterRefusal;
    return false;
  }
  ++size_;
  return true;
}

// Ties the pool to the process, and to the code that its workers run.
struct PoolLifetime {
  PoolLifetime() {
    pthread_atfork(nullptr, nullptr, [] { std::construct_at(&pool()); });
  }
  PoolLifetime(const PoolLifetime&) = delete;
  PoolLifetime& operator=(const PoolLifetime&) = delete;
  ~PoolLifetime() { pool().stop(); }
};

// Takes the offer back, or else waits until the worker is done, and frees it.
void release(Worker& worker, Clock::time_point spin_until) {
  if (worker.change(State::kOffered, State::kFree)) {
    return;
  }
  while (worker.state != State::kDone) {
    if (Clock::now() < spin_until) {
      hwy::Pause();
    } else {
      worker.change(State::kWorking, State::kAwaited);
      futex_wait(worker.state, State::kAwaited);
    }
  }
  worker.state.store(State::kFree, std::memory_order_release);
}

}  // namespace

PoolClient::PoolClient(int threads)
    : threads_(threads), cpus_(threads > 1 ? std::max(threads, usable_cpus()) : 1) {
  static const PoolLifetime lifetime;
}

void PoolClient::share(Job job) {
  if (!std::exchange(busy_, true)) {
    ++pool().busy_clients();
  }
  const int part = std::min(threads_, cpus_ / std::max(pool().busy_clients().load(), 1));
  Worker* team = pool().offer(job, part - 1, cpus_ - 1, first_worker_);
  const Clock::time_point start = Clock::now();
  job(0);
  const Clock::time_point end = Clock::now();
  const Clock::duration patience = std::max<Clock::duration>(kLeastPatience, (end - start) / 4);
  while (team != nullptr) {
    release(*std::exchange(team, team->next), end + patience);
  }
}

void PoolClient::rest() {
  if (std::exchange(busy_, false)) {
    --pool().busy_clients();
  }
}

}  // namespace mxc::cpu
