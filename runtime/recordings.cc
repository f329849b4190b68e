#include "runtime/recordings.h"

#include <algorithm>

namespace mxc {
namespace {

// Double buffering and caching allocators take turns among a few addresses.
constexpr std::size_t kMostRecordings = 4;

}  // namespace

std::unique_ptr<Recording>& Recordings::at(std::span<std::byte* const> ports) {
  auto found = std::ranges::find_if(
      entries_, [&](const Entry& entry) { return std::ranges::equal(entry.ports, ports); });
  if (found == entries_.end()) {
    if (entries_.size() < kMostRecordings) {
      entries_.emplace_back();
    }
    found = std::prev(entries_.end());
    found->recording.reset();
    found->ports.assign(ports.begin(), ports.end());
  }
  std::rotate(entries_.begin(), found, std::next(found));
  return entries_.front().recording;
}

}  // namespace mxc
