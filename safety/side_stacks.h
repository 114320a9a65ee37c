#pragma once

// Stacks of our own, so that a sample needs almost none of the thread's. A thread borrows one for a call.

#include <ucontext.h>

#include <array>
#include <atomic>
#include <cstddef>
#include <cstdint>

#include "safety/address.h"
#include "safety/platform/sanitizer.h"

namespace belay {

// While `work` runs, faults are unblocked and every other signal waits, so no other library's handler finds
// its thread on a stack that it does not know. Signal-safe.
class SideStacks {
 public:
  static constexpr size_t kCount = 512;
  // A walk takes about 4 KB. A guarded read's fault adds a signal frame, of up to 11 KB with AMX.
  static constexpr size_t kStackBytes = size_t{sanitizer::kEnabled ? 256 : 64} << 10;
  static constexpr size_t kBytes = kCount * kStackBytes;

  // `memory` has kBytes. The lowest free stack is taken, so few pages are ever touched.
  explicit SideStacks(std::byte* memory) : memory_(memory) {}

  // These return false, without running `work`, when every stack is taken.
  template <typename Work>
  bool run_in_handler(const ucontext_t& context, Work& work) {
    return run_in_handler(context.uc_stack, work);
  }
  // `alternate` describes the thread's alternate stack, and lies on the stack that the handler is using.
  template <typename Work>
  bool run_in_handler(const stack_t& alternate, Work& work) {
    return run(&alternate, [](void* argument) { (*static_cast<Work*>(argument))(); }, &work);
  }
  template <typename Work>
  bool run_in_callback(Work& work) {
    return run(nullptr, [](void* argument) { (*static_cast<Work*>(argument))(); }, &work);
  }

  bool in_use_by_caller() const {
    return AddressRange{Address::of(memory_), Address::of(memory_ + kBytes)}.contains(
        Address::of(__builtin_frame_address(0)));
  }

 private:
  bool run(const stack_t* alternate, void (*work)(void*), void* argument);
  size_t claim();

  std::byte* memory_;
  std::array<std::atomic<uint64_t>, kCount / 64> taken_{};
};

}  // namespace belay
