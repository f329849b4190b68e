// What only the CPU back end promises.
#include <gtest/gtest.h>
#include <omp.h>
#include <sched.h>
#include <unistd.h>

#include <algorithm>
#include <cfenv>
#include <chrono>
#include <fstream>
#include <limits>
#include <thread>

#include "ir/text/parser.h"
#include "kernels/cpu/backend.h"
#include "kernels/cpu/system/thread_limit.h"
#include "runtime/session.h"
#include "test/support/errors.h"
#include "test/support/temporary_directory.h"
#include "test/support/tensors.h"

namespace mxc::testing {
namespace {

Session session_of(std::string_view text, const SessionOptions& options = {}) {
  return Session(std::make_shared<const Model>(parse(text), cpu::make_backend()), options);
}

TEST(CpuBackend, RefusesAnInstructionSetThatItLacks) {
  EXPECT_TRUE(raises([] { cpu::make_backend({.instruction_set = "MMX"}); },
                     cpu::instruction_sets().front(), ErrorKind::kResource));
}

TEST(CpuBackend, ReportsThatMemoryIsShort) {
  EXPECT_TRUE(raises([] { cpu::make_backend()->allocate(std::int64_t{1} << 60); }, "out of memory",
                     ErrorKind::kResource));
}

bool flushes_subnormals() {
  const volatile float tiny = std::numeric_limits<float>::denorm_min();
  return tiny * 0x1p100F == 0;
}

// Were the weights not flushed, the large image would bring their products into the normal range.
TEST(FloatMode, SubnormalsAreFlushedInEveryThreadAndOnlyWhileRunning) {
  constexpr int kThreads = 3;
  for (const int groups : {1, 2}) {
    Session session = session_of(fmt::format(R"(graph(%x: f32[1, 32, 32, 8]) {{
        %w = constant f32[8, {}, 3, 3] splat(1e-40)
        %y = convolve %x, %w {{strides = [1, 1], dilations = [1, 1], pads_before = [0, 0],
                               pads_after = [0, 0], groups = {}}}
        yield %y }})",
                                             8 / groups, groups),
                                 {.threads = kThreads});
    const Tensors image{f32({}, {1e30}).broadcast_to({1, 32, 32, 8})};
    EXPECT_TRUE(close(session.run(image).front(), Tensor(DType::kF32, {1, 30, 30, 8})));
    EXPECT_FALSE(flushes_subnormals());
  }
}

TEST(Threads, OpenMpKeepsItsSettingAndStartsNone) {
  const int setting = omp_get_max_threads();
  omp_set_num_threads(5);
  const auto count_threads = [] {
    return std::ranges::distance(std::filesystem::directory_iterator("/proc/self/task"));
  };
  const auto before = count_threads();
  session_of(R"(graph(%x: f32[4, 500, 64]) {
      %w = constant f32[64, 32, 9] random(1)
      %y = convolve %x, %w {strides = [1], dilations = [1], pads_before = [0], pads_after = [0],
                            groups = 2}
      yield %y })",
             {.threads = 1})
      .run(Tensors{Tensor(DType::kF32, {4, 500, 64})});
  EXPECT_EQ(count_threads(), before);
  EXPECT_EQ(omp_get_max_threads(), 5);
  omp_set_num_threads(setting);
}

TEST(FloatMode, TheCallersRoundingIsNeitherUsedNorChanged) {
  Session session = session_of("graph(%x: f32[]) { %y = add %x, 1e-10  yield %y }");
  const Tensors one{f32({}, {1})};
  std::fesetround(FE_UPWARD);
  const Tensors sum = session.run(one);
  const volatile float small = 1e-10F;
  const volatile float rounded_up = 1 + small;
  std::fesetround(FE_TONEAREST);
  EXPECT_TRUE(close(sum, one));
  EXPECT_GT(rounded_up, 1);
}

TEST(Threads, ThePoolFitsTheAffinityMask) {
  cpu_set_t all;
  ASSERT_EQ(sched_getaffinity(0, sizeof(all), &all), 0);
  cpu_set_t one;
  CPU_ZERO(&one);
  CPU_SET(sched_getcpu(), &one);
  ASSERT_EQ(sched_setaffinity(0, sizeof(one), &one), 0);
  const int threads = session_of("graph(%x: f32[]) { yield %x }").threads();
  ASSERT_EQ(sched_setaffinity(0, sizeof(all), &all), 0);
  EXPECT_EQ(threads, 1);
}

TEST(Threads, TheTightestQuotaOfAUnifiedCgroupCounts) {
  const TemporaryDirectory root;
  EXPECT_EQ(cpu::cgroup_cpu_limit(root.path()), std::nullopt);
  root.write("proc/self/cgroup", "0::/pod/task\n");
  root.write("sys/fs/cgroup/pod/task/cpu.max", "max 100000\n");
  EXPECT_EQ(cpu::cgroup_cpu_limit(root.path()), std::nullopt);
  root.write("sys/fs/cgroup/cpu.max", "800000 100000\n");
  root.write("sys/fs/cgroup/pod/cpu.max", "250000 100000\n");
  EXPECT_EQ(cpu::cgroup_cpu_limit(root.path()), 2);
  root.write("sys/fs/cgroup/pod/task/cpu.max", "10000 100000\n");
  EXPECT_EQ(cpu::cgroup_cpu_limit(root.path()), 1);
}

TEST(Threads, ALegacyCgroupCountsWhereOnlyItsOwnFolderIsMounted) {
  const TemporaryDirectory root;
  root.write("proc/self/cgroup", "5:cpuset:/other\n4:cpu,cpuacct:/docker/abc\n");
  root.write("sys/fs/cgroup/cpu/cpu.cfs_period_us", "100000\n");
  root.write("sys/fs/cgroup/cpu/cpu.cfs_quota_us", "-1\n");
  EXPECT_EQ(cpu::cgroup_cpu_limit(root.path()), std::nullopt);
  root.write("sys/fs/cgroup/cpu/cpu.cfs_quota_us", "300000\n");
  EXPECT_EQ(cpu::cgroup_cpu_limit(root.path()), 3);
}

std::vector<std::string> states_of_other_threads() {
  std::vector<std::string> states;
  for (const auto& task : std::filesystem::directory_iterator("/proc/self/task")) {
    std::string id;
    std::string name;
    std::string state;
    std::ifstream(task.path() / "stat") >> id >> name >> state;
    if (id != std::to_string(gettid())) {
      states.push_back(state);
    }
  }
  return states;
}

TEST(Threads, ModelsShareOnePoolThatSleepsWhenIdle) {
  const Tensors input{Tensor(DType::kF32, {100000})};
  // Earlier tests in this process may have left more workers than these sessions need.
  const std::vector<std::string> asleep(std::max<std::size_t>(states_of_other_threads().size(), 1),
                                        "S");
  std::vector<Session> sessions;
  for (int model = 0; model < 3; ++model) {
    sessions.push_back(
        session_of("graph(%x: f32[100000]) { %y = exp %x  yield %y }", {.threads = 2}));
    sessions.back().run(input);
  }
  for (int look = 0; look < 1000 && states_of_other_threads() != asleep; ++look) {
    std::this_thread::sleep_for(std::chrono::milliseconds(10));
  }
  EXPECT_EQ(states_of_other_threads(), asleep);
}

}  // namespace
}  // namespace mxc::testing
