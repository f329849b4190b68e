#include "python/native/gil.h"

#include <unistd.h>

#include <cfenv>

namespace mxc::python {
namespace {

// Only that thread handles signals. It is the process's first, also after a fork, unless Python is
// embedded; its signals then wait for the end of the work.
bool is_main_thread() { return ::gettid() == ::getpid(); }

}  // namespace

bool WithoutGil::is_interrupted() {
  if (interrupted_ || Clock::now() < next_check_) {
    return interrupted_;
  }
  if (!is_main_thread()) {
    next_check_ = Clock::time_point::max();
    return false;
  }
  // A run flushes subnormals to zero, and a handler must not.
  std::fenv_t mode{};
  std::fegetenv(&mode);
  std::fesetenv(FE_DFL_ENV);
  take_gil();
  interrupted_ = PyErr_CheckSignals() != 0;
  state_ = PyEval_SaveThread();
  std::fesetenv(&mode);
  next_check_ = Clock::now() + kInterval;
  return interrupted_;
}

// Before 3.14, an interpreter that is exiting ends a daemon thread here by unwinding its stack,
// which would destroy Python objects without the lock. So the thread waits, as it does from 3.14.
void WithoutGil::take_gil() noexcept {
  try {
    PyEval_RestoreThread(state_);
  } catch (...) {
    for (;;) {
      ::pause();
    }
  }
}

}  // namespace mxc::python
