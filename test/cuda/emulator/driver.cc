#include "test/cuda/emulator/driver.h"

#include <array>
#include <charconv>
#include <cstdlib>
#include <string_view>
#include <utility>

#include "test/cuda/emulator/cublas_state.h"
#include "test/cuda/emulator/kernel_names.h"

namespace mxc::emulator {
namespace {

// In the order of Machine.
constexpr std::array<std::string_view, 5> kMachineNames{"h100", "sm_86", "sm_75", "none",
                                                        "no-driver"};

struct Count {
  const char* name;
  std::int64_t Counters::* total;
};

// In the order of Event.
constexpr std::array<Count, 7> kCounts{{
    {.name = "matmul", .total = &Counters::matmuls},
    {.name = "graph_launch", .total = &Counters::graph_launches},
    {.name = "instantiation", .total = &Counters::instantiations},
    {.name = "heuristic", .total = &Counters::heuristics},
    {.name = "allocation", .total = &Counters::allocations},
    {.name = "copy", .total = &Counters::copies},
    {.name = "synchronization", .total = &Counters::synchronizations},
}};

// A test that asks for what it does not get would pass for the wrong reason.
[[noreturn]] void reject_variable(const char* name) {
  fmt::print(stderr, "the CUDA emulator cannot use this value of {}\n", name);
  std::abort();
}

template <typename Number>
Number number_from_environment(const char* name, Number number) {
  if (const char* value = std::getenv(name)) {
    const std::string_view text = value;
    const auto [end, error] = std::from_chars(text.begin(), text.end(), number);
    if (error != std::errc() || end != text.end()) {
      reject_variable(name);
    }
  }
  return number;
}

Settings settings_from_environment() {
  Settings settings;
  if (const char* name = std::getenv("MXC_EMULATOR_DEVICE")) {
    const auto* found = std::ranges::find(kMachineNames, name);
    if (found == kMachineNames.end()) {
      reject_variable("MXC_EMULATOR_DEVICE");
    }
    settings.machine = static_cast<Machine>(found - kMachineNames.begin());
  }
  settings.memory_bytes = number_from_environment("MXC_EMULATOR_MEMORY", settings.memory_bytes);
  settings.seed = number_from_environment("MXC_EMULATOR_SEED", settings.seed);
  settings.count_traffic = number_from_environment("MXC_EMULATOR_TRAFFIC", 0) != 0;
  return settings;
}

std::string to_json(const Launch& launch) {
  const Traffic traffic = launch.traffic();
  return fmt::format(
      R"({{"event": "launch", "kernel": {:?}, "blocks": {}, "threads": {}, "shared_bytes": {}, )"
      R"("shared_wavefronts": {}, "least_shared_wavefronts": {}, )"
      R"("global_sectors": {}, "least_global_sectors": {}, "worst_lines": {:?}}})",
      launch.kernel, launch.blocks, launch.threads, launch.shared_bytes, traffic.shared_wavefronts,
      traffic.least_shared_wavefronts, traffic.global_sectors, traffic.least_global_sectors,
      Counters{.launches = {launch}}.worst_lines());
}

template <typename Action>
auto with_driver(const Action& action) {
  Driver& driver = Driver::instance();
  const std::scoped_lock lock(driver.mutex);
  return action(driver);
}

}  // namespace

// Never destroyed, since static objects may free their memory after it.
Driver& Driver::instance() {
  static auto* driver = new Driver;
  return *driver;
}

// NOLINTNEXTLINE(bugprone-random-generator-seed): `reset` seeds it, so that a run repeats.
Driver::Driver() { reset(settings_from_environment()); }

void Driver::reset(const Settings& new_settings) {
  settings = new_settings;
  counters = {};
  for (auto& [handle, stream] : streams.all()) {
    stream = {};
  }
  orphans.clear();
  shared_limits.clear();
  planned_failures.clear();
  sticky_error_.reset();
  // Neighbouring seeds would give this generator similar numbers.
  std::seed_seq seeds{settings.seed};
  random_.seed(seeds);
  log_ = std::ofstream();
  if (const char* path = std::getenv("MXC_EMULATOR_LOG")) {
    log_.open(path, std::ios::app);
    if (!log_) {
      reject_variable("MXC_EMULATOR_LOG");
    }
    log_ << std::unitbuf;
  }
}

cudaDeviceProp Driver::properties() const {
  const auto make = [&](int major, int minor, int multiprocessors, std::size_t shared_kibibytes) {
    return cudaDeviceProp{.name = "SIMT emulator",
                          .totalGlobalMem = static_cast<std::size_t>(settings.memory_bytes),
                          .major = major,
                          .minor = minor,
                          .multiProcessorCount = multiprocessors,
                          .sharedMemPerBlockOptin = shared_kibibytes * 1024};
  };
  switch (settings.machine) {
    case Machine::kSm75:
      return make(7, 5, 40, 64);
    case Machine::kSm86:
      return make(8, 6, 28, 99);
    default:
      return make(9, 0, 132, 227);
  }
}

void Driver::require_device() const {
  // Any driver of the runtime's major version will do.
  enforce(settings.machine != Machine::kNoDriver &&
              settings.driver_version / 1000 >= CUDART_VERSION / 1000,
          cudaErrorInsufficientDriver,
          "CUDA driver version is insufficient for CUDA runtime version");
  enforce(settings.machine != Machine::kNoDevice, cudaErrorNoDevice,
          "no CUDA-capable device is detected");
}

void Driver::require_health() const {
  if (sticky_error_) {
    throw CudaViolation(*sticky_error_);
  }
}

void Driver::submit(cudaStream_t stream, Work work) {
  Stream& target = streams.at(stream);
  if (target.capture) {
    enforce(!target.capture->is_invalidated, cudaErrorStreamCaptureInvalidated,
            "an earlier call has spoiled the capture");
    target.capture->work.push_back(std::move(work));
  } else {
    target.queue.push_back(std::move(work));
  }
}

void Driver::finish(std::deque<Work>& queue) {
  try {
    for (; !queue.empty() && !sticky_error_; queue.pop_front()) {
      queue.front()();
    }
  } catch (const CudaViolation& violation) {
    sticky_error_ = violation;
  }
  queue.clear();
}

void Driver::finish_all() {
  finish(orphans);
  for (auto& [handle, stream] : streams.all()) {
    finish(stream.queue);
  }
}

void Driver::forbid_in_capture() {
  for (auto& [handle, stream] : streams.all()) {
    if (stream.capture && stream.capture->thread == std::this_thread::get_id()) {
      forbid_in_capture(stream);
    }
  }
}

void Driver::forbid_in_capture(Stream& stream) {
  if (stream.capture) {
    stream.capture->is_invalidated = true;
    violate(cudaErrorStreamCaptureUnsupported, "the call is not permitted during a capture");
  }
}

void Driver::run(const Grid& grid) {
  std::string& name = kernel_names_[grid.kernel];
  if (name.empty()) {
    name = kernel_name(grid.kernel);
  }
  try {
    counters.launches.push_back({.kernel = name,
                                 .blocks = grid.blocks,
                                 .threads = grid.threads,
                                 .shared_bytes = grid.shared_bytes,
                                 .lines = run_grid(grid, memory, random_, settings.count_traffic)});
  } catch (const CudaViolation& violation) {
    violate(violation.code(), "{} at {}", name, violation.what());
  }
  if (log_.is_open()) {
    log_ << to_json(counters.launches.back()) + '\n';
  }
}

void Driver::count(Event event) {
  const Count& count = kCounts.at(static_cast<std::size_t>(event));
  ++(counters.*count.total);
  if (log_.is_open()) {
    log_ << fmt::format("{{\"event\": \"{}\"}}\n", count.name);
  }
}

void reset(const Settings& settings) {
  with_driver([&](Driver& driver) { driver.reset(settings); });
  cudaGetLastError();
}

void reset() { reset(settings_from_environment()); }

Counters counters() {
  return with_driver([](Driver& driver) { return driver.counters; });
}

void clear_counters() {
  with_driver([](Driver& driver) { driver.counters = {}; });
}

void fail_next(const std::string& function, cudaError_t error) {
  with_driver([&](Driver& driver) { driver.planned_failures[function] = error; });
}

void fail_next(const std::string& function, cublasStatus_t status) {
  with_driver([&](Driver& driver) { driver.planned_failures[function] = status; });
}

std::map<std::string, int> live_resources() {
  return with_driver([](Driver& driver) {
    std::map<std::string, int> counts{{"device allocation", driver.memory.device_allocations()},
                                      {"pinned allocation", driver.memory.pinned_allocations()}};
    const auto add = [&](auto&... handles) {
      (counts.emplace(handles.kind(), handles.all().size()), ...);
    };
    CublasState& cublas = CublasState::instance();
    add(driver.streams, driver.graphs, driver.executables, cublas.handles, cublas.layouts,
        cublas.operations, cublas.preferences);
    std::erase_if(counts, [](const auto& entry) { return entry.second == 0; });
    return counts;
  });
}

}  // namespace mxc::emulator
