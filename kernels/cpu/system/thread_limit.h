// How many threads this process can keep busy.
#pragma once

#include <filesystem>
#include <optional>

namespace mxc::cpu {

// The tightest CPU quota of the process's cgroup (v1 or v2) and of those above it, in whole CPUs
// and at least 1. `root` is the folder that holds proc/ and sys/.
std::optional<int> cgroup_cpu_limit(const std::filesystem::path& root = "/");

// The lesser of that quota and the CPUs in this thread's affinity mask.
int usable_cpus();

// That number, or OMP_NUM_THREADS if it is less: job schedulers set it for all libraries.
int available_threads();

}  // namespace mxc::cpu
