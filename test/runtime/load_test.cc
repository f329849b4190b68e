// Many threads on one model. With MXC_FULL_LOAD set, the runs are those that docs/runtime.md cites.
#include <fmt/ranges.h>
#include <gtest/gtest.h>
#include <unistd.h>

#include <atomic>
#include <barrier>
#include <cstdlib>
#include <fstream>
#include <functional>
#include <thread>
#include <vector>

#include "test/runtime/models.h"
#include "test/support/sanitizers.h"

namespace mxc::testing {
namespace {

constexpr int kCallers = 8;
constexpr double kMebibyte = 1 << 20;

double resident_mebibytes() {
  double total = 0;
  double resident = 0;
  std::ifstream("/proc/self/statm") >> total >> resident;
  return resident * getpagesize() / kMebibyte;
}

void on_all_callers(const std::function<void(int caller)>& work) {
  std::vector<std::jthread> callers(kCallers);
  for (int caller = 0; caller < kCallers; ++caller) {
    callers[caller] = std::jthread(work, caller);
  }
}

// A hundred lengths for each size of batch.
Tensors inputs_of(int shape) {
  Random random(shape);
  Tensor ids(DType::kI64, {1 + (shape / 100), 1 + (shape % 100)});
  const std::span elements(reinterpret_cast<std::int64_t*>(ids.mutable_data()), ids.size());
  for (std::int64_t& id : elements) {
    id = static_cast<std::int64_t>(random.bits() % 4);
  }
  return {ids};
}

std::size_t digest_of(const Tensors& outputs) {
  const std::span<const std::byte> bytes = outputs.front().bytes();
  return std::hash<std::string_view>()({reinterpret_cast<const char*>(bytes.data()), bytes.size()});
}

TEST(Load, EveryAnswerIsAsWhenRunAloneAndMemoryLevelsOff) {
  const bool full = std::getenv("MXC_FULL_LOAD") != nullptr;  // NOLINT(concurrency-mt-unsafe)
  const int shapes = full ? 5'000 : 200;
  const int runs = full ? 100'000 : 4'000;
  constexpr int kRounds = 5;

  std::vector<std::size_t> expected(shapes);
  Session alone(model_of(kEncoder), {.threads = 1});
  for (int shape = 0; shape < shapes; ++shape) {
    expected[shape] = digest_of(alone.run(inputs_of(shape)));
  }

  // A model of its own, so that the callers also race to pack its weights.
  const std::shared_ptr<const Model> model = model_of(kEncoder);
  std::vector<double> resident;
  std::barrier round_ended(kCallers, [&]() noexcept { resident.push_back(resident_mebibytes()); });
  std::atomic<int> next_run = 0;
  std::atomic<int> wrong = 0;
  on_all_callers([&](int caller) {
    // Sessions of up to 16 threads get workers even while all callers are busy.
    Session session(model, {.threads = 1 << (caller % 5)});
    const auto run = [&](int shape) {
      wrong += digest_of(session.run(inputs_of(shape))) != expected[shape] ? 1 : 0;
    };
    run(shapes - 1);
    for (int round = 0; round < kRounds; ++round) {
      for (int turn = 0; turn < runs / kRounds / kCallers; ++turn) {
        constexpr int kStep = 1'237;  // A prime, so that all shapes come in a mixed order.
        run(next_run++ * kStep % shapes);
      }
      round_ended.arrive_and_wait();
    }
  });
  EXPECT_EQ(next_run, runs);
  EXPECT_EQ(wrong, 0);
  fmt::print("{} runs over {} shapes; resident MiB after each fifth: {:.1f}\n", runs, shapes,
             fmt::join(resident, ", "));
  if (!kSanitized) {
    constexpr double kHeapSlack = 4;  // Each caller's heap settles by a fraction of a mebibyte.
    EXPECT_LE(resident.back(), resident.front() + kHeapSlack);
  }
}

TEST(Load, EightSessionsHoldOneCopyOfTheWeights) {
  if (kSanitized) {
    GTEST_SKIP() << "a sanitizer's own memory is resident too";
  }
  constexpr double kWeightMebibytes = 32;
  const std::shared_ptr<const Model> model = model_of(R"(graph(%x: f32[1, 2048]) {
    %w = constant f32[2048, 4096] weight(0)  %y = linear %x, %w  yield %y })");
  const Tensors inputs{Tensor(DType::kF32, {1, 2048})};
  std::vector<Session> sessions;
  sessions.reserve(kCallers);
  const double before = resident_mebibytes();
  for (int caller = 0; caller < kCallers; ++caller) {
    sessions.emplace_back(model, SessionOptions{.threads = 2});
  }
  on_all_callers([&](int caller) {
    for (int run = 0; run < 3; ++run) {
      sessions[caller].run(inputs);
    }
  });
  const double growth = resident_mebibytes() - before;
  fmt::print("{} sessions on {} MiB of weights took {:.1f} MiB\n", kCallers, kWeightMebibytes,
             growth);
  EXPECT_NEAR(growth, kWeightMebibytes, kWeightMebibytes / 2);
}

}  // namespace
}  // namespace mxc::testing
