#include "runtime/file/temporary_name.h"

#include <fmt/format.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <random>
#include <utility>

namespace mxc {
namespace {

// A signal handler can neither lock nor allocate, hence the fixed slots. A name that finds none
// free is still removed by its destructor.
using NameSlots = std::array<std::atomic<const char*>, 64>;

NameSlots& slots() {
  static constinit NameSlots names{};
  return names;
}

void replace_slot(const char* from, const char* to) {
  for (std::atomic<const char*>& slot : slots()) {
    const char* expected = from;
    if (slot.compare_exchange_strong(expected, to)) {
      return;
    }
  }
}

}  // namespace

TemporaryName::TemporaryName(std::filesystem::path path) : path_(std::move(path)) {
  replace_slot(nullptr, path_.c_str());
}

TemporaryName::~TemporaryName() {
  ::unlink(path_.c_str());
  replace_slot(path_.c_str(), nullptr);
}

std::filesystem::path TemporaryName::unique_in(const std::filesystem::path& folder) {
  std::random_device random;
  return folder / fmt::format(".mxc-{:08x}{:08x}.tmp", random(), random());
}

void TemporaryName::remove_all() noexcept {
  for (const std::atomic<const char*>& slot : slots()) {
    if (const char* name = slot.load()) {
      ::unlink(name);
    }
  }
}

}  // namespace mxc
