#include "kernels/cpu/system/parallel.h"

#include <algorithm>
#include <array>
#include <atomic>
#include <exception>
#include <mutex>

#include "kernels/cpu/system/stream.h"

#ifdef __SSE2__
#include <xmmintrin.h>
#endif

namespace mxc::cpu {
namespace {

// A chunk of work is worth several times the cost of handing it to a spinning thread.
constexpr double kLeastChunkCycles = 5'000;
// Cores that share a host differ in speed from moment to moment. Threads finish within a chunk of
// each other.
constexpr std::int64_t kMostChunksInShare = 32;
// A few milliseconds, after which a thread looks whether the run is cancelled.
constexpr double kMostChunkCycles = 20'000'000;
constexpr int kMostShares = 64;

#ifdef __SSE2__
using FloatMode = unsigned;
// MXCSR: flush to zero, subnormals are zero, round to nearest, all traps masked.
constexpr FloatMode kKernelMode = 0x9fc0;
FloatMode exchange_mode(FloatMode mode) {
  const FloatMode old = _mm_getcsr();
  _mm_setcsr(mode);
  return old;
}
#elif defined(__aarch64__)
using FloatMode = std::uint64_t;
// FPCR: flush to zero, round to nearest, no traps.
constexpr FloatMode kKernelMode = FloatMode{1} << 24U;
FloatMode exchange_mode(FloatMode mode) {
  FloatMode old = 0;
  asm volatile("mrs %0, fpcr" : "=r"(old));
  asm volatile("msr fpcr, %0" : : "r"(mode));
  return old;
}
#else
using FloatMode = int;
constexpr FloatMode kKernelMode = 0;
FloatMode exchange_mode(FloatMode mode) { return mode; }
#endif

class KernelModeScope {
 public:
  KernelModeScope() : saved_(exchange_mode(kKernelMode)) {}
  KernelModeScope(const KernelModeScope&) = delete;
  KernelModeScope& operator=(const KernelModeScope&) = delete;
  ~KernelModeScope() { exchange_mode(saved_); }

 private:
  FloatMode saved_;
};

// Hands out the chunks of a job. Every share has a cursor on a cache line of its own.
class Job {
 public:
  Job(const CpuStream& stream, std::int64_t count, std::int64_t chunks,
      FunctionRef<void(Range, int)> body)
      : stream_(&stream),
        count_(count),
        chunks_(chunks),
        shares_(std::min(stream.threads(), kMostShares)),
        body_(body) {
    for (int share = 0; share < shares_; ++share) {
      cursors_[share].next = split(chunks_, shares_, share).begin;
    }
  }

  void work(int thread) {
    const KernelModeScope mode;
    for (int turn = 0; turn < shares_; ++turn) {
      const int share = (thread + turn) % shares_;
      const std::int64_t end = split(chunks_, shares_, share).end;
      const std::atomic_ref cursor(cursors_[share].next);
      while (cursor.load(std::memory_order_relaxed) < end && !stream_->is_cancelled()) {
        if (const std::int64_t chunk = cursor.fetch_add(1, std::memory_order_relaxed);
            chunk < end) {
          run(chunk, thread);
        }
      }
    }
  }

  void rethrow_failure() const {
    stream_->stop_if_cancelled();
    if (failure_) {
      std::rethrow_exception(failure_);
    }
  }

 private:
  struct alignas(64) Cursor {
    std::int64_t next;
  };

  void run(std::int64_t chunk, int thread) {
    try {
      body_(split(count_, chunks_, chunk), thread);
    } catch (...) {
      const std::scoped_lock lock(failure_mutex_);
      if (!failure_ || chunk < failed_chunk_) {
        failure_ = std::current_exception();
        failed_chunk_ = chunk;
      }
    }
  }

  std::array<Cursor, kMostShares> cursors_;
  const CpuStream* stream_;
  std::int64_t count_;
  std::int64_t chunks_;
  int shares_;
  FunctionRef<void(Range, int)> body_;
  std::mutex failure_mutex_;
  std::exception_ptr failure_;
  std::int64_t failed_chunk_ = 0;
};

}  // namespace

void parallel_for(const Launch& launch, std::int64_t count, std::int64_t item_cost,
                  FunctionRef<void(Range, int)> body) {
  auto& stream = static_cast<CpuStream&>(launch.stream);
  const double cycles = static_cast<double>(count) * static_cast<double>(item_cost);
  const auto chunks_of = [&](double chunk_cycles, std::int64_t most) {
    return static_cast<std::int64_t>(std::min(cycles / chunk_cycles, static_cast<double>(most)));
  };
  const std::int64_t least = std::max<std::int64_t>(chunks_of(kMostChunkCycles, count), 1);
  const std::int64_t chunks = std::max(
      least, chunks_of(kLeastChunkCycles, std::min(count, stream.threads() * kMostChunksInShare)));
  if (stream.threads() == 1 || chunks == 1) {
    const KernelModeScope mode;
    for (std::int64_t chunk = 0; chunk < least; ++chunk) {
      stream.stop_if_cancelled();
      body(split(count, least, chunk), 0);
    }
    return;
  }
  Job job(stream, count, chunks, body);
  stream.share([&job](int thread) { job.work(thread); });
  job.rethrow_failure();
}

}  // namespace mxc::cpu
