#include "test/cuda/emulator/fiber.h"

#include <sys/mman.h>

#include <utility>

#include "test/cuda/emulator/global_memory.h"
#include "test/cuda/emulator/violation.h"

#ifdef __SANITIZE_ADDRESS__
#include <sanitizer/asan_interface.h>
#endif

namespace mxc::emulator {
namespace {

namespace context = boost::context::detail;

constexpr std::size_t kGuardBytes = 65536;
// With an odd number of pages to each mapping, the stacks' tops fall in different cache sets.
constexpr std::size_t kStackBytes = std::size_t{65} * 4096;

}  // namespace

Fiber::Fiber(std::function<void()> body)
    : body_(std::move(body)),
      mapping_(mmap(nullptr, kGuardBytes + kStackBytes, PROT_READ | PROT_WRITE,
                    MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0)),
      stack_bytes_(kStackBytes) {
  enforce(mapping_ != MAP_FAILED && mprotect(mapping_, kGuardBytes, PROT_NONE) == 0,
          cudaErrorLaunchOutOfResources, "the host has no memory for a thread's stack");
  std::byte* bottom = static_cast<std::byte*>(mapping_) + kGuardBytes;
  stack_bottom_ = bottom;
  const std::size_t stagger = number_of(bottom) / 4096 % 16 * 256;
  context_ = context::make_fcontext(bottom + kStackBytes - stagger, kStackBytes - stagger, start);
}

Fiber::~Fiber() {
  if (mapping_ != nullptr) {
#ifdef __SANITIZE_ADDRESS__
    __asan_unpoison_memory_region(stack_bottom_, stack_bytes_);
#endif
    munmap(mapping_, kGuardBytes + kStackBytes);
  }
}

void Fiber::switch_to(Fiber& next) {
  next_ = &next;
  void* fake_stack = nullptr;
#ifdef __SANITIZE_ADDRESS__
  __sanitizer_start_switch_fiber(&fake_stack, next.stack_bottom_, next.stack_bytes_);
#endif
  finish_switch(context::jump_fcontext(next.context_, this), fake_stack);
}

void Fiber::start(context::transfer_t transfer) { finish_switch(transfer, nullptr).next_->body_(); }

Fiber& Fiber::finish_switch(context::transfer_t transfer, [[maybe_unused]] void* fake_stack) {
  Fiber& previous = *static_cast<Fiber*>(transfer.data);
  previous.context_ = transfer.fctx;
#ifdef __SANITIZE_ADDRESS__
  __sanitizer_finish_switch_fiber(fake_stack, &previous.stack_bottom_, &previous.stack_bytes_);
#endif
  return previous;
}

}  // namespace mxc::emulator
