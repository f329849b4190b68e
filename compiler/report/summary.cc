#include "compiler/report/summary.h"

#include <fmt/format.h>

#include <array>
#include <ranges>

namespace mxc {

void Summary::add(const std::string& label, const Lines& lines) {
  for (std::size_t i = 0; i < lines.size(); ++i) {
    add(i == 0 ? label : "", lines[i]);
  }
}

void Summary::add(const std::string& label, const Table& table) {
  const std::string text = table.text();
  Lines lines;
  for (const auto line : std::views::split(text, '\n')) {
    if (!line.empty()) {
      lines.emplace_back(line.begin(), line.end());
    }
  }
  add(label, lines);
}

std::string bytes_text(std::int64_t bytes) {
  constexpr double kStep = 1024;
  constexpr auto kUnits = std::to_array<std::string_view>({"bytes", "KiB", "MiB", "GiB"});
  auto amount = static_cast<double>(bytes);
  std::size_t unit = 0;
  for (; amount >= kStep && unit + 1 < kUnits.size(); ++unit) {
    amount /= kStep;
  }
  return fmt::format("{:.{}f} {}", amount, unit == 0 ? 0 : 1, kUnits.at(unit));
}

std::string share_text(double share, int decimals) {
  return fmt::format("{:.{}f}%", 100 * share, decimals);
}

std::string time_text(double milliseconds) {
  return fmt::format("{:.{}f} ms", milliseconds, milliseconds < 10 ? 3 : 1);
}

std::string difference_text(double difference) { return fmt::format("{:.2e}", difference); }

}  // namespace mxc
