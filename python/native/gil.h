// Work without the global interpreter lock, which Ctrl-C can still stop.
#pragma once

#include <nanobind/nanobind.h>

#include <chrono>

namespace mxc::python {

// While it lives, other Python threads run, and this one must touch no Python object.
class WithoutGil {
 public:
  WithoutGil() : state_(PyEval_SaveThread()) {}
  WithoutGil(const WithoutGil&) = delete;
  WithoutGil& operator=(const WithoutGil&) = delete;
  ~WithoutGil() { take_gil(); }

  // Runs Python's handlers for the signals that have arrived. True if one has raised an exception,
  // which is then the thread's pending one. It costs a look at the clock, but ten times a second.
  bool is_interrupted();

 private:
  using Clock = std::chrono::steady_clock;
  // Taking the lock from a busy thread costs its switch interval of 5 ms.
  static constexpr std::chrono::milliseconds kInterval{100};

  void take_gil() noexcept;

  PyThreadState* state_;
  Clock::time_point next_check_ = Clock::now() + kInterval;
  bool interrupted_ = false;
};

template <typename Work>
decltype(auto) without_gil(const Work& work) {
  const WithoutGil released;
  return work();
}

}  // namespace mxc::python
