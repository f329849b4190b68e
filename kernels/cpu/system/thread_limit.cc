#include "kernels/cpu/system/thread_limit.h"

#include <sched.h>

#include <algorithm>
#include <charconv>
#include <cstdint>
#include <cstdlib>
#include <fstream>
#include <sstream>
#include <string>
#include <string_view>
#include <thread>

#include "runtime/session.h"

namespace mxc::cpu {
namespace {

namespace fs = std::filesystem;

// No quota is written "max" in v2 and -1 in v1.
std::optional<int> quota_in(const fs::path& group) {
  std::int64_t quota = 0;
  std::int64_t period = 0;
  if (std::ifstream unified{group / "cpu.max"}) {
    unified >> quota >> period;
  } else {
    std::ifstream(group / "cpu.cfs_quota_us") >> quota;
    std::ifstream(group / "cpu.cfs_period_us") >> period;
  }
  if (quota <= 0 || period <= 0) {
    return std::nullopt;
  }
  // Rounded down: a throttled thread would stall all the others that wait for its chunk.
  return static_cast<int>(std::clamp<std::int64_t>(quota / period, 1, kMaxThreads));
}

int cpus_in_affinity_mask() {
  cpu_set_t mask;
  return sched_getaffinity(0, sizeof(mask), &mask) == 0
             ? CPU_COUNT(&mask)
             : static_cast<int>(std::thread::hardware_concurrency());
}

}  // namespace

std::optional<int> cgroup_cpu_limit(const fs::path& root) {
  std::optional<int> limit;
  std::ifstream memberships(root / "proc/self/cgroup");
  for (std::string line; std::getline(memberships, line);) {
    std::istringstream fields(line);  // hierarchy:controllers:group
    std::string controllers;
    std::string group;
    std::getline(fields, controllers, ':');
    std::getline(fields, controllers, ':');
    std::getline(fields, group);
    if (!controllers.empty() && ("," + controllers + ",").find(",cpu,") == std::string::npos) {
      continue;
    }
    // A container may see only its own group, as the top of the hierarchy; the walk ends there.
    const fs::path hierarchy = root / "sys/fs/cgroup" / (controllers.empty() ? "" : "cpu");
    for (fs::path folder = fs::path(group).relative_path();; folder = folder.parent_path()) {
      if (const std::optional<int> quota = quota_in(hierarchy / folder)) {
        limit = std::min(*quota, limit.value_or(*quota));
      }
      if (folder.empty()) {
        break;
      }
    }
  }
  return limit;
}

int usable_cpus() {
  return std::clamp(cpus_in_affinity_mask(), 1, cgroup_cpu_limit().value_or(kMaxThreads));
}

// The variable may be a list, whose first number counts.
int available_threads() {
  const char* value = std::getenv("OMP_NUM_THREADS");  // NOLINT(concurrency-mt-unsafe)
  const std::string_view text = value != nullptr ? value : "";
  int asked = 0;
  std::from_chars(text.begin(), text.end(), asked);
  return std::min(usable_cpus(), asked > 0 ? asked : kMaxThreads);
}

}  // namespace mxc::cpu
