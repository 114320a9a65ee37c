#include "safety/side_stacks.h"

#include <sys/syscall.h>
#include <unistd.h>

#include <bit>
#include <cerrno>
#include <csignal>

#include "safety/platform/libc.h"
#include "safety/platform/machine.h"

namespace belay {
namespace {

constexpr uint64_t bit_of(int signal) { return uint64_t{1} << (signal - 1); }
// As a handler of ours finds it. The kernel and the C library keep the last ones for themselves.
uint64_t mask_of_handlers() {
  return ~(bit_of(SIGSEGV) | bit_of(SIGBUS) | bit_of(SIGILL) | bit_of(SIGFPE) | bit_of(SIGKILL) |
           bit_of(SIGSTOP) | libc::reserved_signals());
}

struct Call {
  const stack_t* alternate;
  void (*work)(void*);
  void* argument;
};

void set_mask(const uint64_t& mask, uint64_t* previous) {
  syscall(SYS_rt_sigprocmask, SIG_SETMASK, &mask, previous, sizeof mask);
}

// The kernel tells by the stack pointer alone whether the alternate stack is in use. Now that we have left
// it, a fault would be delivered at its top, over the frame of the signal that we are handling.
void continue_handler(void* argument) {
  const Call& call = *static_cast<Call*>(argument);
  const int saved_errno = errno;
  const stack_t& alternate = *call.alternate;
  const Address begin = Address::of(alternate.ss_sp);
  const bool came_from_alternate =
      AddressRange{begin, begin + static_cast<int64_t>(alternate.ss_size)}.contains(
          Address::of(call.alternate));
  stack_t before{};
  const stack_t none{.ss_flags = SS_DISABLE};
  if (came_from_alternate) syscall(SYS_sigaltstack, &none, &before);
  call.work(call.argument);
  if (came_from_alternate) syscall(SYS_sigaltstack, &before, nullptr);
  errno = saved_errno;
}

}  // namespace

size_t SideStacks::claim() {
  for (size_t word = 0; word < taken_.size(); ++word) {
    uint64_t taken = taken_[word].load(std::memory_order_relaxed);
    for (int tries = 0; tries < 64 && taken != UINT64_MAX; ++tries) {
      const int index = std::countr_one(taken);
      const uint64_t bit = uint64_t{1} << index;
      taken = taken_[word].fetch_or(bit, std::memory_order_acquire);
      if ((taken & bit) == 0) return (word * 64) + index;
    }
  }
  return kCount;
}

bool SideStacks::run(const stack_t* alternate, void (*work)(void*), void* argument) {
  uint64_t mask = 0;
  // In a handler too, since another library's may have called ours under a mask of its own.
  set_mask(mask_of_handlers(), &mask);
  const size_t index = claim();
  if (index != kCount) {
    Call call{alternate, work, argument};
    std::byte* top = memory_ + ((index + 1) * kStackBytes);
    if (alternate != nullptr) {
      machine::belay_call_on_stack(continue_handler, &call, top);
    } else {
      machine::belay_call_on_stack(work, argument, top);
    }
    taken_[index / 64].fetch_and(~(uint64_t{1} << (index % 64)), std::memory_order_release);  // For claim.
  }
  if (mask != mask_of_handlers()) set_mask(mask, nullptr);
  return index != kCount;
}

}  // namespace belay
