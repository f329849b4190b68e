#include "runtime/fork_guard.h"

#include <pthread.h>

#include <memory>

namespace mxc {
namespace {

// glibc lets readers pass a waiting writer, so nested guards cannot deadlock with a fork. The child
// gets a new mutex, since only the thread that has locked one can unlock it.
std::shared_mutex& gate() {
  static std::shared_mutex mutex;
  [[maybe_unused]] static const int status = pthread_atfork(
      [] { mutex.lock(); }, [] { mutex.unlock(); }, [] { std::construct_at(&mutex); });
  return mutex;
}

}  // namespace

ForkGuard::ForkGuard() : lock_(gate()) {}

void ForkGuard::register_handlers() { gate(); }

}  // namespace mxc
