// Keeps a child process from inheriting a lock that no thread of its own will release.
#pragma once

#include <shared_mutex>

namespace mxc {

// While any of these lives, `fork` waits. Make one before taking a lock that a child may need too.
// Threads may hold any number at once, but one that holds any must not fork.
class ForkGuard {
 public:
  ForkGuard();

  // Call it well before the first guard, which a fork could otherwise catch in the middle of this.
  static void register_handlers();

 private:
  std::shared_lock<std::shared_mutex> lock_;
};

}  // namespace mxc
