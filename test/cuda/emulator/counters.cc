#include <fmt/format.h>

#include <algorithm>
#include <functional>
#include <ranges>

#include "test/cuda/emulator/emulator.h"

namespace mxc::emulator {

Traffic& Traffic::operator+=(const Traffic& other) {
  shared_wavefronts += other.shared_wavefronts;
  least_shared_wavefronts += other.least_shared_wavefronts;
  global_sectors += other.global_sectors;
  least_global_sectors += other.least_global_sectors;
  return *this;
}

Traffic Launch::traffic() const {
  Traffic total;
  for (const auto& [line, traffic] : lines) {
    total += traffic;
  }
  return total;
}

std::map<std::string, int> Counters::launches_by_kernel() const {
  std::map<std::string, int> counts;
  for (const Launch& launch : launches) {
    ++counts[launch.kernel];
  }
  return counts;
}

Traffic Counters::traffic() const {
  Traffic total;
  for (const Launch& launch : launches) {
    total += launch.traffic();
  }
  return total;
}

std::string Counters::worst_lines() const {
  constexpr int kMostLines = 8;
  std::map<std::string, Traffic> totals;
  for (const Launch& launch : launches) {
    for (const auto& [line, traffic] : launch.lines) {
      totals[fmt::format("{} in {}", line, launch.kernel)] += traffic;
    }
  }
  std::multimap<std::int64_t, std::string, std::greater<>> by_waste;
  for (const auto& [place, traffic] : totals) {
    if (const std::int64_t waste = traffic.bank_conflicts() + traffic.wasted_sectors(); waste > 0) {
      by_waste.emplace(waste,
                       fmt::format("{}: {} wavefronts for {}, {} sectors for {}\n", place,
                                   traffic.shared_wavefronts, traffic.least_shared_wavefronts,
                                   traffic.global_sectors, traffic.least_global_sectors));
    }
  }
  std::string text;
  for (const auto& [waste, line] : by_waste | std::views::take(kMostLines)) {
    text += line;
  }
  return text;
}

}  // namespace mxc::emulator
