#include "kernels/cpu/system/thread_pool.h"

#include <gtest/gtest.h>
#include <pthread.h>
#include <sys/wait.h>
#include <unistd.h>

#include <atomic>
#include <chrono>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <functional>
#include <latch>
#include <thread>
#include <vector>

#include "kernels/cpu/system/thread_limit.h"
#include "test/runtime/models.h"
#include "test/support/sanitizers.h"

namespace mxc::testing {
namespace {

using cpu::PoolClient;

// Returns only once each of the client's threads has taken part.
void gather_all(PoolClient& client, const std::function<void(int thread)>& job = [](int) {}) {
  std::latch all(client.threads());
  client.share([&](int thread) {
    job(thread);
    all.arrive_and_wait();
  });
  client.rest();
}

TEST(ThreadPool, WakesSleepersAndWaitsForSlowWorkers) {
  PoolClient client(40);
  for (int round = 0; round < 3; ++round) {
    std::vector<int> calls(client.threads());
    std::latch all(client.threads());
    client.share([&](int thread) {
      all.arrive_and_wait();
      std::this_thread::sleep_for(std::chrono::milliseconds(thread % 4));
      ++calls.at(thread);
    });
    EXPECT_EQ(calls, std::vector(client.threads(), 1));
    std::this_thread::sleep_for(std::chrono::milliseconds(20));
  }
}

TEST(ThreadPool, BusyClientsDivideTheCpus) {
  const int threads = 2 * cpu::usable_cpus();
  PoolClient first(threads);
  PoolClient second(threads);
  gather_all(first);
  first.share([](int /*thread*/) {});
  std::atomic<int> members = 0;
  std::latch half(threads / 2);
  second.share([&](int /*thread*/) {
    if (++members <= threads / 2) {
      half.arrive_and_wait();
      std::this_thread::sleep_for(std::chrono::milliseconds(20));  // Others would come meanwhile.
    }
  });
  EXPECT_EQ(members, threads / 2);
  first.rest();
  gather_all(second);
}

// A signal handler that does not return stands for a scheduler that withholds the CPU.
TEST(ThreadPool, DoesNotWaitForAWorkerThatHasNotStarted) {
  static std::atomic<bool> held;
  PoolClient client(2);
  pthread_t worker{};
  gather_all(client, [&](int thread) {
    if (thread == 1) {
      worker = pthread_self();
    }
  });
  const auto previous = std::signal(SIGPROF, [](int /*signal*/) {
    for (held = true; held;) {
      sched_yield();
    }
  });
  ASSERT_EQ(pthread_kill(worker, SIGPROF), 0);
  int calls = 0;
  const auto count = [&](int thread) {
    if (thread == 0) {
      ++calls;
    }
  };
  // ThreadSanitizer holds a signal back until its thread wakes.
  while (!held) {
    client.share(count);
  }
  calls = 0;
  for (int job = 0; job < 100; ++job) {
    client.share(count);
  }
  held = false;
  gather_all(client);
  std::signal(SIGPROF, previous);
  EXPECT_EQ(calls, 100);
}

class ForkedChild : public ::testing::Test {
 protected:
  void SetUp() override {
    if (kThreadSanitizer) {
      GTEST_SKIP() << "ThreadSanitizer cannot follow threads that start after a fork";
    }
    Random random(1);
    inputs_ = random_inputs(session_.model().module(), {}, random);
    expected_ = session_.run(inputs_);
    gather_all(client_);
  }

  bool runs_right() { return close(session_.run(inputs_), expected_); }

  // Whether a child does that, runs the parent's session right, and exits.
  bool runs_right_after(const std::function<void(PoolClient&)>& action) {
    std::fflush(nullptr);
    const pid_t child = fork();
    if (child == 0) {
      alarm(60);
      action(client_);
      const int outcome = runs_right() ? 0 : 1;
      // LLVM's OpenMP abandons its memory in a child, which the check at exit would report.
      if (kSanitized) {
        std::_Exit(outcome);
      }
      std::exit(outcome);  // NOLINT(concurrency-mt-unsafe)
    }
    int status = -1;
    return child > 0 && waitpid(child, &status, 0) == child && status == 0;
  }

 private:
  // The grouped convolution is oneDNN's, where that is built in.
  Session session_{model_of(R"(graph(%x: f32[2, 200, 64]) {
    %w = constant f32[64, 16, 9] random(1)
    %0 = convolve %x, %w {strides = [1], dilations = [1], pads_before = [0], pads_after = [0],
                          groups = 4}
    %1 = tanh %0  yield %1 })"),
                   {.threads = 3}};
  PoolClient client_{3};
  Tensors inputs_;
  Tensors expected_;
};

TEST_F(ForkedChild, StartsWorkersOfItsOwn) {
  EXPECT_TRUE(runs_right_after([](PoolClient& client) { gather_all(client); }));
  EXPECT_TRUE(runs_right());
}

TEST_F(ForkedChild, WorksAloneIfNoThreadCanBeStarted) {
  EXPECT_TRUE(runs_right_after([](PoolClient& /*client*/) {
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, std::size_t{1} << 60U);
    if (pthread_setattr_default_np(&attributes) != 0) {
      std::abort();
    }
  }));
}

}  // namespace
}  // namespace mxc::testing
