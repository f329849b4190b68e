// A stack to run on, and switching between stacks.
#pragma once

#include <boost/context/detail/fcontext.hpp>
#include <cstddef>
#include <functional>

namespace mxc::emulator {

// It uses Boost.Context's bare switch, since its `fiber` tells AddressSanitizer of a switch only
// in a build of Boost that makes a system call for each.
class Fiber {
 public:
  // Stands for the stack of whichever thread switches away from it.
  Fiber() = default;
  // `body` starts at the first switch to this fiber, and must not return. Destroying the fiber does
  // not unwind it.
  explicit Fiber(std::function<void()> body);
  Fiber(const Fiber&) = delete;
  Fiber& operator=(const Fiber&) = delete;
  ~Fiber();

  // Called on the running fiber. Returns when another switches back to it.
  void switch_to(Fiber& next);

 private:
  static void start(boost::context::detail::transfer_t transfer);
  static Fiber& finish_switch(boost::context::detail::transfer_t transfer, void* fake_stack);

  std::function<void()> body_;
  void* mapping_ = nullptr;
  void* context_ = nullptr;
  Fiber* next_ = nullptr;
  // For AddressSanitizer.
  const void* stack_bottom_ = nullptr;
  std::size_t stack_bytes_ = 0;
};

}  // namespace mxc::emulator
