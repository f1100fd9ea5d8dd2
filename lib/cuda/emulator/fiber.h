#pragma once

#include <boost/context/fiber.hpp>
#include <boost/context/protected_fixedsize_stack.hpp>

#ifdef __SANITIZE_ADDRESS__
#include <sanitizer/asan_interface.h>
#include <sanitizer/common_interface_defs.h>
#endif

namespace ctc::gpu::emulator {

// A stack that runs `job` again and again. It tells AddressSanitizer of each switch, which Boost's
// fast contexts do not. It is never destroyed, since Boost would unwind it without telling.
class Fiber {
 public:
  explicit Fiber(void (*job)()) : job_(job), stack_(allocator_.allocate()) {
    own_ = {static_cast<char*>(stack_.sp) - stack_.size, stack_.size};
    restart();
  }
  Fiber(const Fiber&) = delete;
  Fiber& operator=(const Fiber&) = delete;
  ~Fiber() = delete;

  // From outside. What it was doing is dropped, with no unwinding.
  void restart() {
#ifdef __SANITIZE_ADDRESS__
    __asan_unpoison_memory_region(own_.bottom, own_.size);
#endif
    // Stacks whose tops are a whole number of pages apart would compete for the same cache lines.
    static std::size_t count = 0;
    const std::size_t stagger = count++ % 32 * 640;
    const boost::context::preallocated place(static_cast<char*>(stack_.sp) - stagger,
                                             stack_.size - stagger, stack_);
    new (&other_side_)
        boost::context::fiber(std::allocator_arg, place, allocator_,
                              [this](boost::context::fiber&& caller) -> boost::context::fiber {
                                arrive(nullptr, &callers_);
                                other_side_ = std::move(caller);
                                while (true) {
                                  job_();
                                  suspend();
                                }
                              });
  }

  [[nodiscard]] std::uintptr_t stack_bottom() const {
    return reinterpret_cast<std::uintptr_t>(own_.bottom);
  }
  [[nodiscard]] std::size_t stack_bytes() const { return own_.size; }

  void resume() { switch_to(own_, nullptr); }         // From outside.
  void suspend() { switch_to(callers_, &callers_); }  // From inside.

 private:
  static constexpr std::size_t kStackBytes = 256 << 10;

  struct Stack {
    const void* bottom = nullptr;
    std::size_t size = 0;
  };

  void switch_to(const Stack& target, Stack* origin) {
    void* own_frames = nullptr;
    leave(&own_frames, target);
    other_side_ = std::move(other_side_).resume();
    arrive(own_frames, origin);
  }

#ifdef __SANITIZE_ADDRESS__
  static void leave(void** own_frames, const Stack& target) {
    __sanitizer_start_switch_fiber(own_frames, target.bottom, target.size);
  }
  static void arrive(void* own_frames, Stack* origin) {
    Stack from;
    __sanitizer_finish_switch_fiber(own_frames, &from.bottom, &from.size);
    if (origin != nullptr) *origin = from;
  }
#else
  static void leave(void** /*own_frames*/, const Stack& /*target*/) {}
  static void arrive(void* /*own_frames*/, Stack* /*origin*/) {}
#endif

  void (*job_)();
  boost::context::protected_fixedsize_stack allocator_{kStackBytes};
  boost::context::stack_context stack_;
  boost::context::fiber other_side_;
  Stack own_;
  Stack callers_;
};

}  // namespace ctc::gpu::emulator
